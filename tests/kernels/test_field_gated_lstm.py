from importlib import import_module

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from t2t_kernels import FieldGatedLSTM, Ragged, extension, field_gated_lstm
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems

SHAPES = [
    ([1], 1),
    ([1, 1, 1], 7),
    ([2, 13, 1, 0, 2], 7),
    ([0, 0], 7),
    ([], 7),
    ([1, 2] * 9, 35),
    ([3, 1], 500),
    ([2], 600),
]


@pytest.mark.parametrize("fields", [True, False])
@pytest.mark.parametrize(("lengths", "hidden"), SHAPES)
def test_parity(target, lengths, hidden, fields, monkeypatch):
    if (target.backend, target.device) == ("triton", "cpu") and hidden > 100:
        # The interpreter takes a tenth of a second for each program. Smaller sizes run the real tile.
        monkeypatch.setattr(import_module("t2t_kernels.field_gated_lstm.triton"), "UNITS", (256,))
    assert_parity(target.problems().field_gated_lstm(lengths, hidden, fields), target.backend)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_parity_at_the_papers_size(threads, set_threads):
    set_threads(threads)
    assert_parity(Problems().field_gated_lstm(range(8, 40), 500), "cpu")


@pytest.mark.parametrize("lengths", [[3], [2] * 65], ids=["one row", "many rows"])
@pytest.mark.parametrize("hidden", [24, 130, 200])
def test_parity_however_threads_share_the_work(cpu, set_threads, lengths, hidden):
    set_threads(2)
    assert_parity(cpu.problems().field_gated_lstm(lengths, hidden), "cpu")


@pytest.mark.parametrize("hidden", [32, 256], ids=["by rows", "by units"])
def test_another_thread_takes_its_share_on_a_cpu(set_threads, monkeypatch, hidden):
    set_threads(2)
    run, counted = extension.run, []
    monkeypatch.setattr(extension, "run", lambda *names, **arguments: counted.append(run(*names, **arguments)))
    layout = Ragged.from_lengths([16] * 8)
    field_gated_lstm(torch.zeros(128, 4 * hidden), torch.zeros(4 * hidden, hidden), layout, backend="cpu")
    [(first, second)] = counted
    assert first == second > 0


def test_parity_when_every_sum_of_the_weights_gradient_cancels(cpu):
    assert_parity(cpu.problems().field_gated_lstm([10, 1, 4, 9, 9, 0, 2, 20], 1, fields=False), "cpu")


def test_it_loads_and_matches_nn_lstm():
    torch.manual_seed(0)
    stock, fused = nn.LSTM(5, 9, batch_first=True), FieldGatedLSTM(5, 9)
    fused.load_state_dict(stock.state_dict())
    inputs, lengths, (h, c) = torch.randn(3, 6, 5), [2, 5, 1], torch.randn(2, 3, 9)
    packed, last = stock(pack_padded_sequence(inputs, lengths, True, False), (h[None], c[None]))
    states, state = fused(inputs, lengths=lengths, state=(h, c))
    torch.testing.assert_close(states, pad_packed_sequence(packed, True, total_length=6)[0])
    torch.testing.assert_close(torch.stack(state), torch.cat(last))


def test_padded_ragged_and_stepwise_calls_agree():
    torch.manual_seed(0)
    lstm, inputs, fields = FieldGatedLSTM(5, 9, 3), torch.randn(2, 4, 5), torch.randn(2, 4, 3)
    padded, last = lstm(inputs, fields)
    ragged, _ = lstm(inputs.flatten(0, 1), fields.flatten(0, 1), Ragged.from_lengths([4, 4]))
    state = torch.zeros(2, 9), torch.zeros(2, 9)
    for step in range(4):
        state = lstm.step(inputs[:, step], state, fields[:, step])
    torch.testing.assert_close(padded.flatten(0, 1), ragged)
    torch.testing.assert_close(state, last)


@pytest.mark.parametrize("offsets", [[0, 9, 4], [-2, 1, 4], [0, 2, 5], [0, 0, 4]])
def test_offsets_changed_after_validation_are_refused(offsets):
    layout = Ragged.from_lengths([2, 2])
    layout.offsets.copy_(torch.tensor(offsets))
    with pytest.raises(ValueError, match="do not fit"):
        field_gated_lstm(torch.zeros(4, 8), torch.zeros(8, 2), layout)
