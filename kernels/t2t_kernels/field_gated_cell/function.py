from typing import Any

import torch
from torch import Tensor

from t2t_kernels.backends import backend_for
from t2t_kernels.field_gated_cell import reference
from t2t_kernels.operators import accumulator_dtype, autocast, check, check_shape, empty_like, first_order, kernel_op


def field_gated_cell(
    gates: Tensor, cell: Tensor, field_gates: Tensor | None = None, *, backend: str = "auto"
) -> tuple[Tensor, Tensor]:
    """One step of the field-gated LSTM. Returns the new `(h, c)`, with `c` in at least float32.

    gates: [batch, 4 * hidden] in the order i, f, g, o, and field_gates: [batch, 2 * hidden], both before activation.
    cell: [batch, hidden].
    """
    gates, field_gates = autocast(gates, field_gates)
    check_shape("cell", cell, None, None)
    batch, hidden = cell.shape
    check("gates", gates, gates, batch, 4 * hidden)
    check("field_gates", field_gates, gates, batch, 2 * hidden)
    cell = cell.to(accumulator_dtype(cell.dtype))
    check("cell", cell, gates, batch, hidden, dtype=accumulator_dtype(gates.dtype))
    backend = backend_for(backend, gates, "field_gated_cell", cell.shape[1], field_gates is not None)
    if backend == "reference":
        return reference.field_gated_cell(gates, cell, field_gates)
    return FieldGatedCellFunction.apply(backend, gates, field_gates, cell)


@kernel_op
def field_gated_cell_forward(
    backend: str, gates: Tensor, field_gates: Tensor | None, cell: Tensor
) -> tuple[Tensor, Tensor]:
    return gates.new_empty(cell.shape), cell.new_empty(cell.shape)


@kernel_op
def field_gated_cell_backward(
    backend: str, gates: Tensor, field_gates: Tensor | None, cell: Tensor, grad_hidden: Tensor, grad_cell: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    return gates.new_empty(gates.shape), empty_like(field_gates, gates), cell.new_empty(cell.shape)


class FieldGatedCellFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, backend: str, gates: Tensor, field_gates: Tensor | None, cell: Tensor) -> tuple[Tensor, ...]:
        ctx.backend = backend
        ctx.save_for_backward(gates, field_gates, cell)
        return field_gated_cell_forward(backend, gates, field_gates, cell)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad_hidden: Tensor, grad_cell: Tensor) -> tuple[Tensor | None, ...]:
        gates, field_gates, cell = ctx.saved_tensors
        grad_gates, grad_field_gates, grad_cell = field_gated_cell_backward(
            ctx.backend, gates, field_gates, cell, grad_hidden, grad_cell
        )
        return None, grad_gates, None if field_gates is None else grad_field_gates, grad_cell
