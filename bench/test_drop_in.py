"""The kernels in place of torch's own modules."""

import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from bench import cross_entropy
from examples import language_model
from t2t_kernels import LSTM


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
    )


@pytest.mark.parametrize("hidden", [128, 256, 512])
@torch.no_grad()
def test_lstm_on_one_row(race, hidden):
    stock, fused = modules(hidden)
    row = torch.randn(50, 1, hidden)
    contenders = {"nn.LSTM": lambda number: stock(row), "fused": lambda number: fused(row)}
    race(f"LSTM on one row without gradients, hidden size {hidden}", contenders, 51)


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
