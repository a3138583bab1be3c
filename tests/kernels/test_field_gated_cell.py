import math

import pytest
import torch

from t2t_kernels import field_gated_cell
from t2t_kernels.parity import assert_parity


@pytest.mark.parametrize("fields", [True, False])
@pytest.mark.parametrize(("batch", "hidden"), [(1, 1), (3, 7), (0, 7), (32, 500), (7, 600)])
def test_parity(target, batch, hidden, fields):
    assert_parity(target.problems().field_gated_cell(batch, hidden, fields), target.backend)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_one_unit_follows_the_papers_equations(backend):
    def sigmoid(x):
        return 1 / (1 + math.exp(-x))

    gates, cell, field = torch.tensor([[0.1, 0.2, 0.3, 0.4]]), torch.tensor([[0.5]]), torch.tensor([[0.6, 0.7]])
    c = sigmoid(0.2) * 0.5 + sigmoid(0.1) * math.tanh(0.3) + sigmoid(0.6) * math.tanh(0.7)
    result = field_gated_cell(gates, cell, field, backend=backend)
    assert [x.item() for x in result] == pytest.approx([sigmoid(0.4) * math.tanh(c), c])


@pytest.mark.parametrize("extreme", [50.0, 6e4, math.inf])
def test_gates_saturate_cleanly(target, extreme):
    gates = extreme * torch.tensor([[1, -1, -1, 1], [-1, 1, 1, -1]], device=target.device, dtype=target.dtype)
    h, c = field_gated_cell(gates, torch.full((2, 1), 3.0, device=target.device), backend=target.backend)
    assert c.flatten().tolist() == [-1, 3]
    torch.testing.assert_close(h.flatten(), h.new_tensor([math.tanh(-1), 0]))


def test_flush_to_zero_is_restored():
    field_gated_cell(torch.zeros(64, 400), torch.zeros(64, 100))
    assert (torch.full((100_000,), 1e-30) * 1e-10).count_nonzero() == 100_000
