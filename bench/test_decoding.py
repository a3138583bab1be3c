"""Encoding a table and decoding 26 steps with paper 1's model. `fused` is the path that `generate` takes by default."""

import functools
import importlib.util
from typing import NamedTuple

import pytest
import torch

from bench import stock_decoding as stock
from bench.steps import multiply_adds
from t2t.config.hardware import Hardware
from t2t.data.arrays import Batcher, TableArrays, similar_length_batches
from t2t.data.vocabulary import FIRST_WORD
from t2t.inference.folder import Description
from t2t.inference.loading import load_engine
from t2t.inference.pytorch.loading import load_model
from t2t.inference.runtime import RuntimeEngine
from t2t.inference.search import Search
from t2t.model.batch import Tables
from t2t_kernels import bfloat16_instructions

STEPS = 26


class Batch(NamedTuple):
    arrays: TableArrays
    tensors: Tables


def rivals(model, size, beam):
    """Stock's weights take whichever layout is faster, so it races in both."""
    ways = {
        "stock, transposed": stock.transposed,
        "stock, oneDNN": functools.partial(stock.prepacked, rows=size * beam),
        "PyTorch dynamic int8": stock.dynamic_int8,
    }
    if importlib.util.find_spec("onnxruntime") and importlib.util.find_spec("onnx"):
        ways["ONNX Runtime"] = functools.partial(stock.OnnxPart, int8=False)
        ways["ONNX Runtime int8"] = functools.partial(stock.OnnxPart, int8=True)
        ways["ONNX Runtime int8, one scale"] = functools.partial(stock.OnnxPart, int8=True, per_channel=False)
        if size == 1:
            ways["ONNX Runtime int8, one thread"] = functools.partial(stock.OnnxPart, int8=True, threads=1)
    return {name: list(map(way, stock.parts_of(model, beam))) for name, way in ways.items()}


def engines_of(model, trained):
    """The default path, and each precision without a screen."""
    description = Description(model.settings, model.vocabulary)
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    default = load_engine(trained, Hardware("cpu", "cpu")) if trained else None
    paths = {"fused": (default.precision, default.screen) if default else ("fp32", None)}
    paths |= {f"fused {name}": (name, None) for name in ["fp32", "int8", *["bf16"] * bool(bfloat16_instructions())]}
    return {
        name: RuntimeEngine(description, weights, Hardware("cpu", "cpu", precision), screen)
        for name, (precision, screen) in paths.items()
    }


def fused(engine, tables, beam):
    search = Search(beam, min_length=STEPS - 1, max_length=STEPS - 1)
    return engine.search_tables(tables.arrays, engine.rules(search), search)


def check_agreement(model, engine, contenders, tables, beam):
    found = [best for [best] in fused(engine, tables, beam)]
    expected = torch.tensor([best["ids"][-1] if beam == 1 else best["log_probability"] for best in found])
    for name, parts in contenders.items():
        if "int8" not in name:
            result = stock.decode(model, parts, tables.tensors, beam, STEPS - 1 if beam == 1 else STEPS)
            assert torch.isclose(result, expected, rtol=1e-3).float().mean() >= 0.9, name  # the rest are ties


@pytest.mark.parametrize(("size", "beam"), [(1, 1), (1, 5), (64, 1), (64, 5)])
@torch.no_grad()
def test_decoding(race, workload, pytestconfig, size, beam):
    if workload.placement.device.type != "cpu":
        pytest.skip("these contenders run on a CPU")
    trained = pytestconfig.option.trained
    model = load_model(trained) if trained else workload.model("structure-aware").eval()
    model.output.bias[:FIRST_WORD] = -30  # so that stock, which bans no word, takes the same path
    batcher = Batcher(workload.source[0], model.vocabulary, model.settings)
    rounds = 16 if size == 1 else 4
    lengths = batcher.table_lengths[: rounds * size]
    arrays = [batcher.tables(batcher.corpus.select(batch)) for batch in similar_length_batches(lengths, size)]
    batches = [Batch(tables, Tables.of(tables)) for tables in arrays]
    engines = engines_of(model, trained)
    others = rivals(model, size, beam)
    check_agreement(model, engines["fused fp32"], others, batches[0], beam)

    def run_stock(parts, index):
        return stock.decode(model, parts, batches[index % len(batches)].tensors, beam, STEPS)

    def run_fused(engine, index):
        return fused(engine, batches[index % len(batches)], beam)

    contenders = {name: functools.partial(run_stock, parts) for name, parts in others.items()}
    contenders |= {name: functools.partial(run_fused, engine) for name, engine in engines.items()}
    per_table_token, per_text_token = multiply_adds(model)
    tokens, rows = lengths.mean(), 1 + (STEPS - 1) * beam
    attention = 3 * model.settings.hidden_size * tokens
    facts = {
        "examples": size,
        "note": engines["fused"].describe(),
        "flops": 2 * size * (tokens * per_table_token + rows * (per_text_token + attention)),
        "streamed_bytes": 4 * STEPS * per_text_token,
    }
    title = f"Decoding, {size} {'table' if size == 1 else 'tables'}, {'greedy' if beam == 1 else f'beam {beam}'}"
    race(title, contenders, 2 * rounds, [0], **facts)


@pytest.mark.parametrize(("size", "beam"), [(1, 1), (1, 5), (64, 1), (64, 5)])
def test_paper_2s_decoding(race, workload, size, beam):
    """It has no public code to race. Its weights are random, so there is no screen, and `fused` is exact."""
    if workload.placement.device.type != "cpu":
        pytest.skip("the runtime runs on a CPU")
    model = workload.model("hierarchical")
    batcher = Batcher(workload.source[0], model.vocabulary, model.settings)
    rounds = 16 if size == 1 else 2
    examples = similar_length_batches(batcher.table_lengths[: rounds * size], size)
    batches = [Batch(tables, None) for tables in map(batcher.tables, map(batcher.corpus.select, examples))]

    def run(engine, index):
        return fused(engine, batches[index % len(batches)], beam)

    engines = engines_of(model, None)
    contenders = {name: functools.partial(run, engines[name]) for name in ("fused int8", "fused")}
    race(f"Paper 2's decoding, batch {size}, beam {beam}", contenders, rounds, [0], examples=size)
