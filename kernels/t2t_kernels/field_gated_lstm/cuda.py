"""Each step is cuBLAS's product over all the rows, and one kernel for the cells of those that are still running."""

import torch
from torch import Tensor

from t2t_kernels.cuda_extension import float_product, launch


def forward(
    offsets: Tensor, steps: int, gates: Tensor, field_gates: Tensor | None, weight: Tensor, h: Tensor, c: Tensor,
    states: Tensor, last_h: Tensor, last_c: Tensor, cells: Tensor, activations: Tensor,
) -> None:  # fmt: skip
    inputs = {"rows": len(h), "hidden": h.shape[1], "offsets": offsets, "gates": gates, "field_gates": field_gates}
    state = {"h": last_h.copy_(h), "c": last_c.copy_(c)}
    outputs = {"states": states.zero_(), "cells": cells.zero_(), "activations": activations.zero_()}
    for step in range(steps):
        sums = float_product(last_h, weight.T)
        launch("lstm_step_forward", gates, step=step, sums=sums, **inputs, **state, **outputs)


def backward(
    offsets: Tensor, steps: int, grad_last_h: Tensor, grad_last_c: Tensor, field_gates: Tensor | None, weight: Tensor,
    h: Tensor, c: Tensor, states: Tensor, cells: Tensor, activations: Tensor, grad_states: Tensor,
    grad_gates: Tensor, grad_field_gates: Tensor, grad_h: Tensor, grad_c: Tensor, previous_states: Tensor,
) -> None:  # fmt: skip
    step_grad_gates, sums = h.new_zeros(len(h), len(weight)), torch.zeros_like(c)
    inputs = {"rows": len(h), "hidden": h.shape[1], "offsets": offsets, "field_gates": field_gates}
    saved = {"first_h": h, "first_c": c, "states": states, "cells": cells, "activations": activations}
    upstream = {"grad_states": grad_states, "grad_h": grad_last_h, "grad_c": grad_c.copy_(grad_last_c)}
    outputs = {
        "step_grad_gates": step_grad_gates,
        "grad_gates": grad_gates.zero_(),
        "grad_field_gates": grad_field_gates.zero_(),
        "previous_states": previous_states.zero_(),
    }
    for step in reversed(range(steps)):
        launch("lstm_step_backward", h, step=step, sums=sums, **inputs, **saved, **upstream, **outputs)
        sums = float_product(step_grad_gates, weight)
    grad_h.copy_(sums.where(offsets.diff()[:, None] > 0, grad_last_h))
