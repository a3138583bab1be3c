"""The cell's mathematics on a block of units, and the one-step kernels. The recurrence uses the same functions."""

import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels.triton_support import launch, load_float, sigmoid, tanh

BLOCK = 256


@triton.jit
def load_gates(first_gate, mask, HIDDEN: tl.constexpr):
    i, f = load_float(first_gate, mask), load_float(first_gate + HIDDEN, mask)
    return i, f, load_float(first_gate + 2 * HIDDEN, mask), load_float(first_gate + 3 * HIDDEN, mask)


@triton.jit
def store_gates(first_gate, i, f, g, o, mask, HIDDEN: tl.constexpr):
    tl.store(first_gate, i, mask)
    tl.store(first_gate + HIDDEN, f, mask)
    tl.store(first_gate + 2 * HIDDEN, g, mask)
    tl.store(first_gate + 3 * HIDDEN, o, mask)


@triton.jit
def activate_field(field_gates, token, unit, mask, HIDDEN: tl.constexpr):
    """The field's gate and value, which are zero for a plain LSTM."""
    if field_gates is None:
        return 0.0, 0.0
    else:
        gate = field_gates + token * 2 * HIDDEN + unit
        return sigmoid(load_float(gate, mask)), tanh(load_float(gate + HIDDEN, mask))


@triton.jit
def next_cell(i, f, g, cell, field):
    gate, value = field
    return f * cell + i * g + gate * value


@triton.jit
def gate_gradients(i, f, g, o, previous_cell, squashed_cell, grad_h, grad_c):
    """Takes activated gates. It returns the cell's whole gradient, and then the gates' before activation."""
    total = grad_c + grad_h * o * (1 - squashed_cell * squashed_cell)
    grad_i, grad_f = total * g * i * (1 - i), total * previous_cell * f * (1 - f)
    return total, grad_i, grad_f, total * i * (1 - g * g), grad_h * squashed_cell * o * (1 - o)


@triton.jit
def store_field_gradients(first_gate, field, grad_cell, mask, HIDDEN: tl.constexpr):
    gate, value = field
    tl.store(first_gate, grad_cell * value * gate * (1 - gate), mask)
    tl.store(first_gate + HIDDEN, grad_cell * gate * (1 - value * value), mask)


@triton.jit
def cell_forward_kernel(gates, field_gates, cell, new_hidden, new_cell, HIDDEN: tl.constexpr, BLOCK: tl.constexpr):
    row, unit = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask, at = unit < HIDDEN, row * HIDDEN + unit
    i, f, g, o = load_gates(gates + row * 4 * HIDDEN + unit, mask, HIDDEN)
    field = activate_field(field_gates, row, unit, mask, HIDDEN)
    c = next_cell(sigmoid(i), sigmoid(f), tanh(g), load_float(cell + at, mask), field)
    tl.store(new_cell + at, c, mask)
    tl.store(new_hidden + at, sigmoid(o) * tanh(c), mask)


@triton.jit
def cell_backward_kernel(
    gates, field_gates, cell, grad_new_hidden, grad_new_cell, grad_gates, grad_field_gates, grad_cell,
    HIDDEN: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    row, unit = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask, at = unit < HIDDEN, row * HIDDEN + unit
    i, f, g, o = load_gates(gates + row * 4 * HIDDEN + unit, mask, HIDDEN)
    i, f, g, o = sigmoid(i), sigmoid(f), tanh(g), sigmoid(o)
    previous = load_float(cell + at, mask)
    field = activate_field(field_gates, row, unit, mask, HIDDEN)
    squashed = tanh(next_cell(i, f, g, previous, field))
    grad_h, grad_c = load_float(grad_new_hidden + at, mask), load_float(grad_new_cell + at, mask)
    total, grad_i, grad_f, grad_g, grad_o = gate_gradients(i, f, g, o, previous, squashed, grad_h, grad_c)
    store_gates(grad_gates + row * 4 * HIDDEN + unit, grad_i, grad_f, grad_g, grad_o, mask, HIDDEN)
    if field_gates is not None:
        store_field_gradients(grad_field_gates + row * 2 * HIDDEN + unit, field, total, mask, HIDDEN)
    tl.store(grad_cell + at, total * f, mask)


def forward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *outputs: Tensor) -> None:
    rows, hidden = cell.shape
    launch(cell_forward_kernel, (rows, triton.cdiv(hidden, BLOCK)), gates, field_gates, cell, *outputs, hidden, BLOCK)


def backward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *gradients: Tensor) -> None:
    rows, hidden = cell.shape
    launch(
        cell_backward_kernel, (rows, triton.cdiv(hidden, BLOCK)), gates, field_gates, cell, *gradients, hidden, BLOCK
    )
