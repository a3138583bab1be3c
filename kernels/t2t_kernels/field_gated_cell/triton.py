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
    gate = field_gates + token * 2 * HIDDEN + unit
    return sigmoid(load_float(gate, mask)), tanh(load_float(gate + HIDDEN, mask))


@triton.jit
def next_cell(i, f, g, cell, field_gates, token, unit, mask, HIDDEN: tl.constexpr):
    cell = f * cell + i * g
    if field_gates is not None:
        gate, value = activate_field(field_gates, token, unit, mask, HIDDEN)
        cell += gate * value
    return cell


@triton.jit
def store_gate_gradients(
    grad_gates, grad_field_gates, field_gates, i, f, g, o, previous_cell, cell, grad_h, grad_c, token, unit, mask,
    HIDDEN: tl.constexpr,
):  # fmt: skip
    """Takes activated gates, and returns the previous cell's gradient."""
    squashed = tanh(cell)
    total = grad_c + grad_h * o * (1 - squashed * squashed)
    grad_i, grad_f = total * g * i * (1 - i), total * previous_cell * f * (1 - f)
    grad_g, grad_o = total * i * (1 - g * g), grad_h * squashed * o * (1 - o)
    store_gates(grad_gates + token * 4 * HIDDEN + unit, grad_i, grad_f, grad_g, grad_o, mask, HIDDEN)
    if field_gates is not None:
        gate, value = activate_field(field_gates, token, unit, mask, HIDDEN)
        grad_gate = grad_field_gates + token * 2 * HIDDEN + unit
        tl.store(grad_gate, total * value * gate * (1 - gate), mask)
        tl.store(grad_gate + HIDDEN, total * gate * (1 - value * value), mask)
    return total * f


@triton.jit
def cell_forward_kernel(gates, field_gates, cell, new_hidden, new_cell, HIDDEN: tl.constexpr, BLOCK: tl.constexpr):
    row, unit = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask, at = unit < HIDDEN, row * HIDDEN + unit
    i, f, g, o = load_gates(gates + row * 4 * HIDDEN + unit, mask, HIDDEN)
    c = next_cell(sigmoid(i), sigmoid(f), tanh(g), load_float(cell + at, mask), field_gates, row, unit, mask, HIDDEN)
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
    c = next_cell(i, f, g, previous, field_gates, row, unit, mask, HIDDEN)
    grad_h, grad_c = load_float(grad_new_hidden + at, mask), load_float(grad_new_cell + at, mask)
    grad_previous = store_gate_gradients(
        grad_gates, grad_field_gates, field_gates, i, f, g, o, previous, c, grad_h, grad_c, row, unit, mask, HIDDEN
    )
    tl.store(grad_cell + at, grad_previous, mask)


def forward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *outputs: Tensor) -> None:
    rows, hidden = cell.shape
    launch(cell_forward_kernel, (rows, triton.cdiv(hidden, BLOCK)), gates, field_gates, cell, *outputs, hidden, BLOCK)


def backward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *gradients: Tensor) -> None:
    rows, hidden = cell.shape
    launch(
        cell_backward_kernel, (rows, triton.cdiv(hidden, BLOCK)), gates, field_gates, cell, *gradients, hidden, BLOCK
    )
