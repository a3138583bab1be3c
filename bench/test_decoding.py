"""Encoding a table and decoding 26 steps with paper 1's model, on random weights, so that only the machine is timed."""

import functools
import importlib.util

import pytest
import torch
from t2t_kernels.search import Rules

from bench import stock_decoding as stock
from bench.steps import multiply_adds
from t2t.config.hardware import Hardware
from t2t.data.arrays import similar_length_batches
from t2t.data.vocabulary import FIRST_WORD
from t2t.inference.pytorch.loading import engine_of
from t2t.model.batch import TensorBatcher
from t2t.model.placement import Placement

STEPS = 26


def rivals(model, size, beam):
    """Stock's weights take whichever layout is faster, so it races in both."""
    ways = {
        "stock, transposed": stock.transposed,
        "stock, oneDNN": functools.partial(stock.prepacked, rows=size * beam),
        "PyTorch dynamic int8": stock.dynamic_int8,
    }
    if importlib.util.find_spec("onnxruntime") and importlib.util.find_spec("onnx"):
        ways["ONNX Placement"] = functools.partial(stock.OnnxPart, int8=False)
        ways["ONNX Placement int8"] = functools.partial(stock.OnnxPart, int8=True)
    return {name: list(map(way, stock.parts_of(model, beam))) for name, way in ways.items()}


def fused(engine, tables, beam):
    rules = Rules(beam, STEPS - 1, STEPS - 1, 0, engine.model.vocabulary.word_count, False, None)
    return engine.searcher(tables, engine.cells_of(tables), rules)


def check_agreement(model, engine, contenders, tables, beam):
    found = [max(hypotheses, key=lambda h: h.log_probability) for hypotheses in fused(engine, tables, beam)]
    expected = torch.tensor([h.ids[-1] if beam == 1 else h.log_probability for h in found])
    for name, parts in contenders.items():
        if "int8" not in name:
            result = stock.decode(model, parts, tables, beam, STEPS - (beam == 1))
            assert torch.isclose(result, expected, rtol=1e-3).float().mean() >= 0.9, name  # the rest are ties


@pytest.mark.parametrize(("size", "beam"), [(1, 1), (1, 5), (64, 1), (64, 5)])
@torch.no_grad()
def test_decoding(race, workload, size, beam):
    if workload.runtime.device.type != "cpu":
        pytest.skip("these contenders run on a CPU")
    model = workload.model("structure-aware").eval()
    model.output.bias[:FIRST_WORD] = -30  # so that stock, which bans no word, takes the same path
    batcher, rounds = TensorBatcher(*workload.source, model.settings), 16 if size == 1 else 4
    lengths = batcher.table_lengths[: rounds * size]
    batches = [batcher.tables(batcher.corpus.select(batch)) for batch in similar_length_batches(lengths, size)]
    engines = {"fused": engine_of(model), "fused int8": engine_of(model, Placement(Hardware("cpu", "cpu", "int8")))}
    others = rivals(model, size, beam)
    check_agreement(model, engines["fused"], others, batches[0], beam)

    def run(work, *arguments):
        return lambda index: work(batches[index % len(batches)], *arguments)

    contenders = {
        name: run(functools.partial(stock.decode, model, parts), beam, STEPS) for name, parts in others.items()
    }
    contenders |= {name: run(functools.partial(fused, engine), beam) for name, engine in engines.items()}
    per_table_token, per_text_token = multiply_adds(model)
    tokens, rows = lengths.mean(), 1 + (STEPS - 1) * beam
    attention = 3 * model.settings.hidden_size * tokens
    facts = {
        "examples": size,
        "flops": 2 * size * (tokens * per_table_token + rows * (per_text_token + attention)),
        "streamed_bytes": 4 * STEPS * per_text_token,
    }
    title = f"Decoding, {size} table{'s' * (size > 1)}, {'greedy' if beam == 1 else f'beam {beam}'}"
    race(title, contenders, 2 * rounds, [0], **facts)
