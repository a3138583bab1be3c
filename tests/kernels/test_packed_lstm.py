import math
import pickle

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.testing import assert_close

from t2t_kernels import PackedLSTM

pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("hidden", [19, 260])
@pytest.mark.parametrize("options", [{}, {"bidirectional": True, "batch_first": True}, {"proj_size": 7, "bias": False}])
def test_it_equals_nn_lstm(options, hidden, int8):
    torch.manual_seed(0)
    plain = nn.LSTM(21, hidden, 2, **options).requires_grad_(False)
    packed, inputs = PackedLSTM(plain, int8=int8), torch.randn(9, 9, 21)
    state = plain(inputs)[1]
    ragged = pack_padded_sequence(inputs, [3, 9, 1, 4, 9, 2, 2, 8, 5], plain.batch_first, enforce_sorted=False)
    for given in (inputs,), (inputs, state), (ragged, state), (inputs[0],):
        (states, last), (expected, expected_last) = packed(*given), plain(*given)
        assert_close((states.data, last), (expected.data, expected_last), rtol=0, atol=0.03 if int8 else 2e-6)


@pytest.mark.parametrize("int8", [False, True])
def test_a_stream_gives_the_whole_calls_bits(int8):
    lstm, inputs = PackedLSTM(nn.LSTM(21, 40, 2, proj_size=9), int8=int8), torch.randn(7, 2, 21)
    expected, last = lstm(inputs)
    stream = lstm.stream(2, lstm(inputs[:3])[1])
    assert_close(
        (torch.stack([stream(step) for step in inputs[3:]]), stream.state), (expected[3:], last), rtol=0, atol=0
    )


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("value", [torch.inf, -torch.inf, torch.nan])
def test_a_value_that_is_not_finite_does_what_it_does_in_nn_lstm(value, int8):
    torch.manual_seed(0)
    plain, inputs = nn.LSTM(21, 70, 2).requires_grad_(False), torch.randn(5, 3, 21)
    hx = plain(inputs)[1]
    inputs[1, 0, 20] = hx[0][1, 1, 3] = value
    expected = plain(inputs, hx)
    assert expected[0].isnan().any() == math.isnan(value)
    stream = PackedLSTM(plain, int8=int8).stream(3, hx)  # which outlives its module
    for got in PackedLSTM(plain, int8=int8)(inputs, hx), (torch.stack(list(map(stream, inputs))), stream.state):
        assert_close(got, expected, rtol=0, atol=0.03 if int8 else 2e-6, equal_nan=True)


def test_it_is_a_snapshot_that_can_be_pickled():
    plain, inputs = nn.LSTM(5, 9).requires_grad_(False), torch.randn(4, 2, 5)
    packed, expected = PackedLSTM(plain), plain(inputs)
    plain.weight_hh_l0.zero_()
    assert_close(pickle.loads(pickle.dumps(packed))(inputs), expected)


def test_mistakes_are_named():
    packed, broken = PackedLSTM(nn.LSTM(5, 9)), nn.LSTM(5, 9)
    broken.weight_hh_l0.data[0, 0] = torch.nan
    for mistake, message in (
        (lambda: packed(torch.randn(4, 2, 6)), "shape"),
        (lambda: packed(torch.randn(4, 2, 5).double()), "float32"),
        (lambda: packed.stream()(torch.randn(2, 5)), r"\[1, 5\]"),
        (lambda: PackedLSTM(nn.LSTM(5, 9, bidirectional=True)).stream(), "whole sequence"),
        (lambda: packed.stream(0), "at least one row"),
        (lambda: packed.stream(2, tuple(torch.zeros(2, 1, 3, 9))), r"\(1, 2, 9\), got \[1, 3, 9\]"),
        (lambda: PackedLSTM(nn.GRU(5, 9)), "must be an LSTM"),
        (lambda: PackedLSTM(nn.LSTM(5, 9).double()), "float32"),
        (lambda: torch.jit.trace(packed, torch.randn(4, 2, 5)), "cannot be traced"),
        (lambda: PackedLSTM(broken, int8=True), "not finite"),
    ):
        with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
            mistake()
