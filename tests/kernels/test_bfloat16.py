"""bfloat16 products, on each kind of instructions that this machine has, and everywhere on the emulation."""

import pytest
import torch

from t2t_kernels import BackendError, bfloat16_products, extension
from t2t_kernels.linear.function import linear
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems, with_bfloat16_products


@pytest.fixture(params=["amx", "avx512-bf16", "emulated", "emulated-amx"])
def instructions(request, cpu, monkeypatch):
    if request.param not in extension.library().bfloat16_instructions():
        pytest.skip("this processor or instruction set lacks them")
    monkeypatch.setenv("T2T_BF16", request.param)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("operator", "sizes"),
    [
        ("linear", (33, 7, 600)),
        ("linear", (70, 1100, 130, False, False)),
        ("linear", (1100, 33, 7)),
        ("field_gated_lstm", ([3, 0, 5, 1], 21)),
        ("field_gated_lstm", ([4] * 17 + [2] * 18, 500)),
        ("linear_cross_entropy", (6, 21, 37)),
        ("linear_cross_entropy", (0, 7, 7)),
        ("linear_cross_entropy", (600, 100, 301)),
        ("sampled_cross_entropy", (50, 500, 2003)),
    ],
)
def test_parity(instructions, set_threads, threads, operator, sizes):
    set_threads(threads)
    problem = getattr(Problems(dtype=torch.bfloat16, spare=2), operator)(*sizes)
    assert_parity(with_bfloat16_products(problem), "cpu")


def test_operands_are_rounded_to_nearest_even_and_sums_are_not(instructions):
    problems = Problems()
    inputs, weight, upstream = problems.normal(40, 77), problems.normal(50, 77), problems.normal(40, 50)
    inputs[0, :2] = torch.tensor([1 + 2**-8, 1 + 3 * 2**-8])  # ties
    with bfloat16_products():
        outputs = linear(inputs.requires_grad_(), weight.requires_grad_(), None)
    outputs.backward(upstream)
    x, w, g = (tensor.detach().bfloat16().double() for tensor in (inputs, weight, upstream))
    for result, exact in ((outputs, x @ w.T), (inputs.grad, g @ w), (weight.grad, g.T @ x)):
        assert (result - exact).abs().max() <= 77**0.5 * torch.finfo(torch.float32).eps * exact.abs().max()


def test_nan_in_gives_nan_out_in_its_own_row(instructions):
    inputs = torch.ones(40, 33)
    inputs.view(torch.int32)[3, 32] = 0x7FFFFFFF  # the one that rounding would carry into the sign
    with bfloat16_products():
        outputs = linear(inputs, torch.ones(5, 33), None)
    assert outputs.isnan().all(1).tolist() == [row == 3 for row in range(40)]


def test_a_processor_without_the_instructions_gets_a_message(monkeypatch):
    monkeypatch.delenv("T2T_BF16", raising=False)
    monkeypatch.setattr(extension.library(), "bfloat16_choice", lambda: "emulated")
    with pytest.raises(BackendError, match="needs AVX512-BF16 or AMX"), bfloat16_products():
        pass
