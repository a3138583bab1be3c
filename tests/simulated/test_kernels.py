"""The Triton kernels in emulated bfloat16 and in shuffled order, and planted faults that those checks must catch."""

from importlib import import_module

import pytest
import torch

from t2t_kernels.parity import Problem, assert_parity
from t2t_kernels.problems import SMALL_SIZES, SMALL_SIZES_WITHOUT_GRADIENTS, Problems
from tests.gpu import GPU_DEVICE

triton = pytest.importorskip("triton")
pytestmark = pytest.mark.skipif(GPU_DEVICE != "cpu", reason="with a GPU, the kernels are not interpreted")

import triton.language as tl  # noqa: E402

from tests.simulated.interpreter import RaceError, ShuffledLaunches, emulate_bfloat16  # noqa: E402

SMALL = SMALL_SIZES | SMALL_SIZES_WITHOUT_GRADIENTS
# Several programs along every axis of every grid.
LARGE = {
    "field_gated_cell": (3, 300),
    "field_gated_lstm": ([3, 0, 2] * 6, 40),
    "dual_attention": ([20, 0, 3], [70, 2, 5], 70),
    "additive_scores": ([20, 0, 3], [18, 2, 5], 70),
    "coarse_to_fine": ([20, 0, 3], [[70, 2], [1], [2, 3, 1]], 70),
    "linear_cross_entropy": (40, 9, 300),
    "sampled_cross_entropy": (40, 9, 900),
    "linear_top_k": (20, 40, 300, 3),
}


@pytest.mark.parametrize("operator", SMALL)
def test_parity_in_bfloat16(monkeypatch, operator):
    emulate_bfloat16(monkeypatch)
    assert_parity(getattr(Problems(dtype=torch.bfloat16, spare=1), operator)(*SMALL[operator]), "triton")


@pytest.mark.parametrize(
    "sizes", [SMALL, pytest.param(LARGE, marks=pytest.mark.slow_simulation)], ids=["small", "large"]
)
@pytest.mark.parametrize("operator", SMALL)
def test_programs_do_not_race_and_their_order_changes_no_bit(monkeypatch, operator, sizes):
    emulate_bfloat16(monkeypatch)
    problem = getattr(Problems(dtype=torch.bfloat16, spare=1), operator)(*sizes[operator])
    expected = problem.solve("triton")
    shuffled = ShuffledLaunches(monkeypatch, seed=0)
    torch.testing.assert_close(problem.solve("triton"), expected, rtol=0, atol=0)
    assert shuffled.launches


def test_the_papers_recurrence_has_a_program_for_nearly_each_of_132_multiprocessors(monkeypatch):
    grids = []
    recurrence = import_module("t2t_kernels.field_gated_lstm.triton")
    monkeypatch.setattr(recurrence, "launch", lambda kernel, grid, *given, **named: grids.append(grid))
    monkeypatch.setattr("t2t_kernels.backends._checking.active", True, raising=False)
    Problems().field_gated_lstm([2] * 32, 500).solve("triton")
    assert [columns * rows for columns, rows in grids] == [128] * 5


@triton.jit
def planted_sum(values, out, ROWS: tl.constexpr, ACCUMULATOR: tl.constexpr):
    column = tl.arange(0, 16)
    total = tl.zeros((16,), ACCUMULATOR)
    for row in range(ROWS):
        total += tl.load(values + row * 16 + column).to(ACCUMULATOR)
    tl.store(out + column, total)


def summing_in(accumulator):
    def call(backend, values):
        if backend == "reference":
            return {"sums": values.sum(0)}
        sums = values.new_empty(16)
        planted_sum[(1,)](values.detach(), sums, len(values), accumulator)
        return {"sums": sums}

    return Problem(call, {"values": Problems(dtype=torch.bfloat16).normal(200, 16)}, 200, differentiable=False)


def test_a_sum_accumulated_in_bfloat16_is_caught(monkeypatch):
    emulate_bfloat16(monkeypatch)
    assert_parity(summing_in(tl.float32), "triton")
    with pytest.raises(AssertionError, match="sums is off by"):
        assert_parity(summing_in(tl.bfloat16), "triton")


@triton.jit
def planted_copy(values, out, READ: tl.constexpr, WRITE: tl.constexpr):
    tl.store(out + tl.program_id(0) // WRITE, tl.load(values + tl.program_id(0) // READ))


@triton.jit
def planted_count(out):
    tl.atomic_add(out, 1.0)


def test_two_programs_at_one_address_are_caught_unless_both_read_or_are_atomic(monkeypatch):
    ShuffledLaunches(monkeypatch, seed=0)
    values, out = torch.arange(4.0), torch.zeros(4)
    planted_copy[(4,)](values, out, 2, 1)
    planted_count[(4,)](out)
    assert out.tolist() == [4, 0, 1, 1]
    with pytest.raises(RaceError):
        planted_copy[(4,)](values, out, 1, 2)
    with pytest.raises(RaceError):
        planted_copy[(4,)](values, values, 2, 1)
