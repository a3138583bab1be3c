"""Whole training steps: python -m bench.steps PRESET CONTENDER [DATA] prints one's peak memory, in a fresh process."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bench.baselines import EagerStructureAware, StockHierarchical, StockStructureAware
from bench.memory import peak_megabytes
from bench.workload import Workload
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.model.batch import Batch
from t2t.model.graphs import Recorder
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import to_device
from t2t.training.graphed_step import GraphedStep
from t2t.training.step import TrainingStep

MEAN_TEXT_LENGTH = 27.0
GRAPHED_STOCK = "stock, compiled and graphed"
STOCK_ON_NN_LSTM = "stock, nn.LSTM"
# Paper 2 has no public code, and so no port for an eager version to stand for.
MODELS = {
    "structure-aware": {"eager": EagerStructureAware, "stock": StockStructureAware, GRAPHED_STOCK: StockStructureAware},
    "default": {"stock": StockStructureAware, STOCK_ON_NN_LSTM: StockStructureAware},
    "hierarchical": {"stock": StockHierarchical},
}


def model_of(workload: Workload, preset: str, contender: str) -> TableToText:
    if contender == "fused":
        return workload.model(preset)
    model = workload.model(preset, MODELS[preset][contender], "reference")
    if isinstance(model, StockStructureAware) and (
        model.device.type == "cuda" or contender in (GRAPHED_STOCK, STOCK_ON_NN_LSTM)
    ):
        model.use_nn_lstm()
    if contender == GRAPHED_STOCK:
        model.cell = torch.compile(model.cell, dynamic=True, backend="aot_eager" if workload.toy else "inductor")
    return model


def step_of(
    workload: Workload, model: TableToText, contender: str, batches: list[Batch], autocast: torch.autocast | None = None
) -> Callable[[int], object]:
    """A function that trains on the batch with a given index."""
    placement, on_gpu = workload.placement, model.device.type == "cuda"
    if contender == "fused":
        step = TrainingStep(model, MEAN_TEXT_LENGTH, placement)
        run = GraphedStep(step, workload.ladder(model.settings)) if on_gpu else step
        return lambda index: run(batches[index])

    # The baselines get their batches ready on the device, for free.
    batches = [to_device(batch, model.device) for batch in batches]
    adam = torch.optim.Adam(model.parameters(), 5e-4, fused=contender != "eager" or None, capturable=on_gpu)

    def plain(index: int) -> Tensor:
        adam.zero_grad()
        with autocast or placement.autocast():
            losses = model(batches[index])
        loss = sum(weight * losses[name] for name, weight in model.loss_weights.items())
        (loss / (MEAN_TEXT_LENGTH * model.settings.batch_size)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        adam.step()
        return loss.detach()

    if contender != GRAPHED_STOCK or not on_gpu:
        return plain
    plain(0)  # which makes Adam's state
    moments = [[state[name] for state in adam.state.values()] for name in ("exp_avg", "exp_avg_sq", "step")]
    changed = [list(model.parameters()), *moments]
    recorder = Recorder(model.device, model.backend)
    replays = [recorder.record(functools.partial(plain, index), changed)[1] for index in range(len(batches))]
    return lambda index: replays[index]()


def weights_of(*parts: Any) -> int:
    """Those that are multiplied, each once for a row of input."""
    return sum(each.numel() for part in parts for each in part.parameters() if each.dim() == 2)


def multiply_adds(model: TableToText) -> list[int]:
    """Of paper 1's model, for a table's token and for a text's, without attention's own products."""
    attention = model.attention
    return [
        weights_of(model.encoder, attention.word_key, attention.field_key),
        weights_of(model.decoder, attention.word_query, attention.field_query, model.mix, model.output),
    ]


def _paper_1s_forward(model: TableToText, batch: Batch) -> Tensor:
    tokens, steps = batch.tables.layout.lengths, batch.texts.layout.lengths
    per_token, per_step = multiply_adds(model)
    return tokens * per_token + steps * per_step + tokens * steps * 3 * model.settings.hidden_size


def _paper_2s_forward(model: TableToText, batch: Batch) -> Tensor:
    """Additive attention's tanh is not counted."""
    tokens, records, steps = batch.tables.layout.lengths, batch.tables.records.lengths, batch.texts.layout.lengths
    word, record, hidden = model.attention.word, model.attention.record, model.settings.hidden_size
    per_step = weights_of(model.decoder, word.query, model.mix, model.output)
    encoder = tokens * weights_of(model.encoder.lstm, word.key) + records * weights_of(
        model.encoder.records, record.key
    )
    decoder = steps * (per_step + weights_of(record.query) + (2 * tokens + records) * hidden)
    autoencoder = steps * (per_step + weights_of(model.text_encoder, word.key) + 2 * steps * hidden)
    return encoder + decoder + autoencoder + records * weights_of(model.labeller) + weights_of(model.multilabel)


def training_flops(model: TableToText, batch: Batch) -> int:
    """Over real tokens, with no sharing between equal words. Backward takes twice as many as forward."""
    forward = _paper_2s_forward if model.settings.encoder == "two-level" else _paper_1s_forward
    return 6 * int(forward(model, batch).sum())


def print_peak_megabytes(preset: str, contender: str, data: str | None = None) -> None:
    prepare_to_train(Hardware())
    workload = Workload(Path(data) if data else None, Placement(Hardware(device="cpu")))
    batches = workload.batches(preset)
    step = step_of(workload, model_of(workload, preset, contender), contender, batches)
    for index in range(len(batches)):
        step(index)
    print(peak_megabytes())


if __name__ == "__main__":
    print_peak_megabytes(*sys.argv[1:])
