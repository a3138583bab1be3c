"""The layers around the other operators. On a GPU they are torch's."""

from typing import Any

import torch
from torch import Tensor

from t2t_kernels.backends import choose_backend
from t2t_kernels.bfloat16 import with_products
from t2t_kernels.linear import reference
from t2t_kernels.operators import autocast, check, first_order, kernel_op

FEWEST_ROWS = 32  # fewer do not repay packing the weight
FEWEST_SUMS = 16  # fewer can all cancel, which leaves float32's rounding large beside every one of them


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, tanh: bool = False, *, backend: str = "auto") -> Tensor:
    """`F.linear`, and then tanh if asked."""
    if inputs.shape[-1:] != weight.shape[1:]:
        raise ValueError(
            f"inputs has the shape {list(inputs.shape)}, which a weight of {list(weight.shape)} cannot take"
        )
    plain = inputs.dim() != 2 or inputs.shape[0] < FEWEST_ROWS or not inputs.is_cpu or inputs.dtype != torch.float32
    if plain or weight.numel() < FEWEST_SUMS or choose_backend(backend, inputs.device, inputs.dtype) != "cpu":
        return reference.linear(inputs, weight, bias, tanh)
    inputs, weight, bias = autocast(inputs, weight, bias)
    check("inputs", inputs, inputs, None, None)
    check("weight", weight, inputs, None, inputs.shape[1])
    check("bias", bias, inputs, weight.shape[0])
    return LinearFunction.apply(with_products("cpu"), inputs, weight, bias, tanh)


@kernel_op
def linear_forward(
    backend: str, left: Tensor, flip_left: bool, right: Tensor, flip_right: bool, bias: Tensor | None, tanh: bool
) -> Tensor:
    """`left @ right + bias`, with a flipped side transposed. So it serves other operators too."""
    return left.new_empty(left.shape[1 if flip_left else 0], right.shape[0 if flip_right else 1])


@kernel_op
def linear_backward(
    backend: str,
    inputs: Tensor,
    weight: Tensor,
    squashed: Tensor | None,
    upstream: Tensor,
    for_inputs: bool,
    for_weight: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    grad_inputs = inputs.new_empty(inputs.shape if for_inputs else 0)
    grad_weight = weight.new_empty(weight.shape if for_weight else 0)
    return grad_inputs, grad_weight, weight.new_empty(weight.shape[0])


def weight_gradient(backend: str, grad_outputs: Tensor, inputs: Tensor) -> Tensor:
    if not backend.startswith("cpu"):
        return grad_outputs.T @ inputs
    if grad_outputs.shape[1] * inputs.shape[1] < FEWEST_SUMS:
        return (grad_outputs.T.double() @ inputs.double()).float()
    return linear_forward(backend, grad_outputs, True, inputs, False, None, False)


class LinearFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, backend: str, inputs: Tensor, weight: Tensor, bias: Tensor | None, tanh: bool) -> Tensor:
        ctx.backend = backend
        outputs = linear_forward(backend, inputs, False, weight, True, bias, tanh)
        ctx.save_for_backward(inputs, weight, outputs if tanh else None)
        return outputs

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight, squashed = ctx.saved_tensors
        _, for_inputs, for_weight, for_bias, _ = ctx.needs_input_grad
        gradients = linear_backward(ctx.backend, inputs, weight, squashed, grad, for_inputs, for_weight)
        wanted = zip(gradients, (for_inputs, for_weight, for_bias), strict=True)
        return None, *(gradient if is_wanted else None for gradient, is_wanted in wanted), None
