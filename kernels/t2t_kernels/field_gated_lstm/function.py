from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.backends import backend_for
from t2t_kernels.bfloat16 import with_products
from t2t_kernels.field_gated_lstm import reference
from t2t_kernels.linear.function import weight_gradient
from t2t_kernels.operators import (
    accumulator_dtype,
    autocast,
    check,
    check_layout,
    check_shape,
    empty_like,
    first_order,
    kernel_op,
)
from t2t_kernels.ragged import Ragged

State = tuple[Tensor, Tensor]

ALIGNED_UNITS = 16  # a GPU loads whole vectors, and uses tensor cores in full, only on rows of a multiple of this


def field_gated_lstm(
    gates: Tensor,
    weight: Tensor,
    layout: Ragged,
    field_gates: Tensor | None = None,
    state: State | None = None,
    *,
    backend: str = "auto",
) -> tuple[Tensor, State]:
    """Run the recurrence over a ragged batch. Returns every token's `h`, and each row's last `(h, c)`.

    gates: [tokens, 4 * hidden], the input's share of the gates with their biases, in the order i, f, g, o.
    weight: [4 * hidden, hidden], the recurrent weight.
    field_gates: [tokens, 2 * hidden] before activation. Without them this is a plain LSTM.
    state: two of [rows, hidden], zeros by default. An empty row returns it unchanged.
    """
    check_shape("weight", weight, None, None)
    hidden = weight.shape[1]
    h, c = state or gates.new_zeros(2, layout.rows, hidden)
    gates, weight, field_gates, h = autocast(gates, weight, field_gates, h)
    c = c.to(accumulator_dtype(c.dtype))
    check("gates", gates, gates, None, 4 * hidden)
    check("weight", weight, gates, 4 * hidden, hidden)
    check("field_gates", field_gates, gates, gates.shape[0], 2 * hidden)
    check_layout("layout", layout, gates)
    check("h", h, gates, layout.rows, hidden)
    check("c", c, gates, layout.rows, hidden, dtype=accumulator_dtype(gates.dtype))
    aligned = hidden + -hidden % ALIGNED_UNITS
    backend = backend_for(backend, gates, "field_gated_lstm", aligned, field_gates is not None)
    if backend == "reference":
        states, h, c = reference.field_gated_lstm(gates, weight, layout, field_gates, h, c)
    elif hidden != aligned and not backend.startswith("cpu"):
        return _with_aligned_units(backend, gates, weight, layout, field_gates, h, c)
    else:
        states, h, c = FieldGatedLSTMFunction.apply(
            with_products(backend), layout.offsets, layout.steps, gates, field_gates, weight, h, c
        )
    return states, (h, c)


def _with_aligned_units(
    backend: str, gates: Tensor, weight: Tensor, layout: Ragged, field_gates: Tensor | None, h: Tensor, c: Tensor
) -> tuple[Tensor, State]:
    """Hidden size 500 runs as 512. The added units have no weights, so they stay zero and change no other."""
    hidden = weight.shape[1]
    added = -hidden % ALIGNED_UNITS

    def widened(parts: Tensor) -> Tensor:
        return F.pad(parts.unflatten(1, (parts.shape[1] // hidden, hidden)), (0, added)).flatten(1)

    weight = F.pad(weight.unflatten(0, (4, hidden)), (0, added, 0, added)).flatten(0, 1)
    field_gates = None if field_gates is None else widened(field_gates)
    states, h, c = FieldGatedLSTMFunction.apply(
        backend, layout.offsets, layout.steps, widened(gates), field_gates, weight, widened(h), widened(c)
    )
    return states[:, :hidden].contiguous(), (h[:, :hidden].contiguous(), c[:, :hidden].contiguous())


@kernel_op
def field_gated_lstm_forward(
    backend: str,
    offsets: Tensor,
    steps: int,
    gates: Tensor,
    field_gates: Tensor | None,
    weight: Tensor,
    h: Tensor,
    c: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Every h, the last h and c, and for backward every c and the activated gates."""
    per_token = gates.shape[0], h.shape[1]
    states, cells = h.new_empty(per_token), c.new_empty(per_token)
    return states, h.new_empty(h.shape), c.new_empty(c.shape), cells, c.new_empty(gates.shape)


@kernel_op
def field_gated_lstm_backward(
    backend: str,
    offsets: Tensor,
    steps: int,
    grad_last_h: Tensor,
    grad_last_c: Tensor,
    field_gates: Tensor | None,
    weight: Tensor,
    h: Tensor,
    c: Tensor,
    states: Tensor,
    cells: Tensor,
    activations: Tensor,
    grad_states: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """The gradients of the gates, the field gates, h and c, and the h that each token started from."""
    grad_gates, previous_states = h.new_empty(activations.shape), h.new_empty(states.shape)
    return grad_gates, empty_like(field_gates, h), h.new_empty(h.shape), c.new_empty(c.shape), previous_states


class FieldGatedLSTMFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        backend: str,
        offsets: Tensor,
        steps: int,
        gates: Tensor,
        field_gates: Tensor | None,
        weight: Tensor,
        h: Tensor,
        c: Tensor,
    ) -> tuple[Tensor, ...]:
        states, last_h, last_c, cells, activations = field_gated_lstm_forward(
            backend, offsets, steps, gates, field_gates, weight, h, c
        )
        ctx.backend = backend
        ctx.steps = steps
        ctx.save_for_backward(offsets, field_gates, weight, h, c, states, cells, activations)
        return states, last_h, last_c

    @staticmethod
    @first_order
    def backward(ctx: Any, grad_states: Tensor, grad_last_h: Tensor, grad_last_c: Tensor) -> tuple[Tensor | None, ...]:
        offsets, field_gates, weight, h, c, states, cells, activations = ctx.saved_tensors
        saved = field_gates, weight, h, c, states, cells, activations
        grad_gates, grad_field_gates, grad_h, grad_c, previous_states = field_gated_lstm_backward(
            ctx.backend, offsets, ctx.steps, grad_last_h, grad_last_c, *saved, grad_states
        )
        grad_weight = weight_gradient(ctx.backend, grad_gates, previous_states)
        return (
            None,
            None,
            None,
            grad_gates,
            None if field_gates is None else grad_field_gates,
            grad_weight,
            grad_h,
            grad_c,
        )
