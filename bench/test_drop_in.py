"""The kernels in place of torch's own modules."""

import importlib.util
import io
import subprocess
import sys
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from bench import cross_entropy
from examples import language_model
from t2t_kernels import LSTM, PackedLSTM, bfloat16_instructions


def modules(hidden):
    stock, fused = nn.LSTM(hidden, hidden), LSTM(hidden, hidden)
    fused.load_state_dict(stock.state_dict())
    return stock, fused


def forward_and_backward(module, batches, lengths=None):
    def work(number):
        inputs = batches[number % len(batches)]
        if lengths:
            states = module(pack_padded_sequence(inputs, lengths[number % len(batches)], enforce_sorted=False))[0].data
        else:
            states = module(inputs)[0]
        torch.autograd.grad(states, [inputs, *module.parameters()], torch.ones_like(states))

    return work


@pytest.mark.parametrize("hidden", [128, 256, 512])
def test_lstm(race, workload, hidden):
    hidden = 8 if workload.toy else hidden
    stock, fused = modules(hidden)
    lengths = torch.cat([batch.tables.layout.lengths for batch in workload.batches("structure-aware")])
    lengths = lengths[torch.randperm(len(lengths), generator=torch.Generator().manual_seed(0))].split(32)[:4]
    padded = [torch.randn(int(each.max()), len(each), hidden, requires_grad=True) for each in lengths]
    contenders = {
        "nn.LSTM, padded": forward_and_backward(stock, padded),
        "nn.LSTM, packed": forward_and_backward(stock, padded, lengths),
        "fused": forward_and_backward(fused, padded, lengths),
    }
    race(f"LSTM on unsorted tables, hidden size {hidden}", contenders, 8, [0])


@pytest.mark.parametrize("hidden", [128, 256, 512])
def test_lstm_on_full_rows(race, workload, hidden):
    hidden = 8 if workload.toy else hidden
    stock, fused = modules(hidden)
    full = [torch.randn(50, 32, hidden, requires_grad=True)]
    race(
        f"LSTM on full rows, hidden size {hidden}",
        {"nn.LSTM": forward_and_backward(stock, full), "fused": forward_and_backward(fused, full)},
        41,
        flops=3 * 2 * 50 * 32 * 8 * hidden**2,
    )


@pytest.mark.parametrize("hidden", [128, 256, 512])
def test_lstm_under_autocast(race, workload, hidden):
    if not bfloat16_instructions():
        pytest.skip("it needs AVX512-BF16 or AMX")
    hidden = 8 if workload.toy else hidden
    full = [torch.randn(50, 32, hidden, requires_grad=True)]
    steps = (torch.autocast("cpu")(forward_and_backward(module, full)) for module in modules(hidden))
    race(f"LSTM in bfloat16, hidden size {hidden}", dict(zip(("nn.LSTM", "fused"), steps, strict=True)), 41)


def onnx_sessions(stock, inputs, state):
    """On every core and on one. Their threads would spin through the others' turns, and so sleep between calls."""
    if not (importlib.util.find_spec("onnxruntime") and importlib.util.find_spec("onnx")):
        return
    import onnxruntime

    graph = io.BytesIO()
    torch.onnx.export(stock, (inputs, state), graph, input_names=["x", "h", "c"], dynamo=False)
    for name, threads in (("ONNX Runtime", torch.get_num_threads()), ("ONNX Runtime, one thread", 1)):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        yield name, onnxruntime.InferenceSession(graph.getvalue(), options)


@pytest.mark.filterwarnings("ignore")  # torch has deprecated its quantisation and this exporter
@pytest.mark.parametrize("hidden", [128, 256, 512])
@pytest.mark.parametrize("int8", [False, True], ids=["float32", "int8"])
@pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])
@torch.no_grad()
def test_lstm_on_one_row(race, hidden, int8, streams):
    """A round is ten rows of 50 steps, each given whole or a step at a time."""
    stock, fused = modules(hidden)
    packed, zeros = PackedLSTM(stock, int8=int8), (torch.zeros(1, 1, hidden),) * 2
    pieces = torch.randn(500, 1, hidden).split(1 if streams else 50)
    arrays, steps = [piece.numpy() for piece in pieces], [piece[0] for piece in pieces]

    def by_module(module, number):
        state = zeros
        for piece in pieces:
            _, state = module(piece, state)

    def by_session(session, number):
        h, c = (part.numpy() for part in zeros)
        for piece in arrays:
            _, h, c = session.run(None, {"x": piece, "h": h, "c": c})

    if int8:
        quantised = torch.ao.quantization.quantize_dynamic(nn.Sequential(stock), {nn.LSTM})[0]
        contenders = {"quantize_dynamic": partial(by_module, quantised)}
    else:
        contenders = {"nn.LSTM": partial(by_module, stock), "LSTM": partial(by_module, fused)}
        contenders |= {name: partial(by_session, each) for name, each in onnx_sessions(stock, pieces[0], zeros)}
    contenders["fused"] = (lambda number: list(map(packed.stream(), steps))) if streams else partial(by_module, packed)
    manner = f"{'a step at a time' if streams else 'whole'}, {'int8' if int8 else 'float32'}"
    race(f"PackedLSTM on one row, {manner}, hidden size {hidden}", contenders, 5 if streams else 21)


def test_cross_entropy_of_a_large_vocabulary(race, workload):
    sizes = (64, 8, 100) if workload.toy else (8192, 256, 50_000)
    command = [sys.executable, "-m", "bench.cross_entropy", *map(str, sizes)]
    megabytes = {name: int(subprocess.check_output([*command, name])) for name in cross_entropy.LOSSES}
    contenders = {name: cross_entropy.step_of(name, *sizes) for name in cross_entropy.LOSSES}
    race("Mean cross-entropy, {} tokens of size {} and {} words".format(*sizes), contenders, 2, [], megabytes=megabytes)


def test_language_model_example(race):
    runs = {"stock": language_model.losses(fused=False), "fused": language_model.losses(fused=True)}
    contenders = {name: lambda number, run=run: next(run) for name, run in runs.items()}
    race("A step of examples/language_model.py", contenders, 15)
