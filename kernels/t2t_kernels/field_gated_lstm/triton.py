"""The recurrent product and the cell update in one kernel, launched once per step.

A program owns a block of rows and of hidden units. The launches order the steps, so there is no barrier to hang on,
and a CUDA graph takes their cost away. Rows that have ended are masked.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels.field_gated_cell.triton import load_gates, next_cell, store_gate_gradients, store_gates
from t2t_kernels.triton_support import dot_precision, launch, load_float, sigmoid, tanh, zero

# The smallest tile of a tensor core. At batch 32, hidden size 512 then makes 128 programs for 132 multiprocessors.
ROWS, UNITS = 16, 8


@triton.jit
def block_of_rows(offsets, rows, ROWS: tl.constexpr):
    row = (tl.program_id(1) * ROWS + tl.arange(0, ROWS)).to(tl.int64)[:, None]
    start = tl.load(offsets + row, row < rows, other=0)
    return row, start, tl.load(offsets + row + 1, row < rows, other=0) - start


@triton.jit(do_not_specialize=["rows", "step"])
def lstm_forward_kernel(
    gates, field_gates, weight, previous_h, previous_c, states, last_h, last_c, cells, activations, offsets, rows, step,
    HIDDEN: tl.constexpr, ROWS: tl.constexpr, UNITS: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """previous_h and previous_c are the first state at step 0, and `states` and `cells` after it."""
    row, start, length = block_of_rows(offsets, rows, ROWS)
    token, running = start + step, step < length
    previous = tl.where(step == 0, row, token - 1)

    # The product's columns interleave the four gates of each unit, so one dot serves them all.
    column = tl.program_id(0) * 4 * UNITS + tl.arange(0, 4 * UNITS)[None, :]
    weight_rows = weight + (column % 4 * HIDDEN + column // 4).to(tl.int64) * HIDDEN
    sums = tl.zeros((ROWS, 4 * UNITS), tl.float32)
    for first in range(0, HIDDEN, DEPTH):
        k = first + tl.arange(0, DEPTH)
        h = tl.load(previous_h + previous * HIDDEN + k[None, :], running & (k[None, :] < HIDDEN), other=0)
        w = tl.load(weight_rows + k[:, None], (column < 4 * HIDDEN) & (k[:, None] < HIDDEN), other=0)
        sums = tl.dot(h, w, sums, input_precision=PRECISION)
    even, odd = tl.split(tl.reshape(sums, (ROWS, UNITS, 2, 2)))
    sum_i, sum_g = tl.split(even)
    sum_f, sum_o = tl.split(odd)

    unit = tl.program_id(0) * UNITS + tl.arange(0, UNITS)[None, :]
    mask = running & (unit < HIDDEN)
    i, f, g, o = load_gates(gates + token * 4 * HIDDEN + unit, mask, HIDDEN)
    i, f, g, o = sigmoid(i + sum_i), sigmoid(f + sum_f), tanh(g + sum_g), sigmoid(o + sum_o)
    c = next_cell(
        i, f, g, load_float(previous_c + previous * HIDDEN + unit, mask), field_gates, token, unit, mask, HIDDEN
    )
    new_h = o * tanh(c)
    store_gates(activations + token * 4 * HIDDEN + unit, i, f, g, o, mask, HIDDEN)
    tl.store(states + token * HIDDEN + unit, new_h, mask)
    tl.store(cells + token * HIDDEN + unit, c, mask)
    tl.store(last_h + row * HIDDEN + unit, new_h, mask & (step == length - 1))
    tl.store(last_c + row * HIDDEN + unit, c, mask & (step == length - 1))


@triton.jit(do_not_specialize=["rows", "step"])
def lstm_backward_kernel(
    weight, field_gates, previous_h, previous_c, cells, activations, grad_states, grad_gates, grad_field_gates,
    grad_h, grad_c, previous_states, offsets, rows, step,
    HIDDEN: tl.constexpr, ROWS: tl.constexpr, UNITS: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """grad_h and grad_c start as the last state's gradients. Step -1 has no cell, and only finishes grad_h."""
    row, start, length = block_of_rows(offsets, rows, ROWS)
    step = tl.zeros_like(row) + step  # the interpreter cannot join a scalar condition to a mask
    token, followed = start + step, step + 1 < length
    unit = tl.program_id(0) * UNITS + tl.arange(0, UNITS)[None, :]
    owned, at_row = (row < rows) & (unit < HIDDEN), row * HIDDEN + unit

    # The saved values are asked for first, so that they arrive while the product runs.
    mask, at_token = owned & (step >= 0) & (step < length), token * HIDDEN + unit
    before = tl.where(step == 0, row, token - 1) * HIDDEN + unit
    i, f, g, o = load_gates(activations + token * 4 * HIDDEN + unit, mask, HIDDEN)
    old_c, c = load_float(previous_c + before, mask), load_float(cells + at_token, mask)
    upstream, from_c = load_float(grad_states + at_token, mask), load_float(grad_c + at_row, mask)
    old_h = tl.load(previous_h + before, mask)
    carried = load_float(grad_h + at_row, owned & (step + 1 == length))

    # So small a tile has work for one warp, so each of the four takes one gate's part of the sum.
    gate = tl.arange(0, 4).to(tl.int64)[:, None, None] * HIDDEN
    sums = tl.zeros((4, ROWS, UNITS), tl.float32)
    for first in range(0, HIDDEN, DEPTH):
        k = first + tl.arange(0, DEPTH)
        across, down = k[None, None, :], k[None, :, None]
        later_rows = grad_gates + (token[None, :, :] + 1) * 4 * HIDDEN
        later = tl.load(later_rows + gate + across, followed[None, :, :] & (across < HIDDEN), other=0)
        columns = unit[None, :, :]
        w = tl.load(weight + (gate + down) * HIDDEN + columns, (down < HIDDEN) & (columns < HIDDEN), other=0)
        sums = tl.dot(later, w, sums, input_precision=PRECISION)
    carried += tl.sum(sums, 0)
    tl.store(grad_h + at_row, carried, owned & followed & (step < 0))

    from_h = carried + upstream
    to_c = store_gate_gradients(
        grad_gates, grad_field_gates, field_gates, i, f, g, o, old_c, c, from_h, from_c, token, unit, mask, HIDDEN
    )
    tl.debug_barrier()  # every thread has read grad_c before any overwrites it
    tl.store(grad_c + at_row, to_c, mask)
    tl.store(previous_states + at_token, old_h, mask)


def _plan(h: Tensor) -> tuple[tuple[int, int], dict[str, Any]]:
    rows, hidden = h.shape
    constants = {"HIDDEN": hidden, "ROWS": ROWS, "UNITS": UNITS, "DEPTH": 128 // h.element_size()}
    return (triton.cdiv(hidden, UNITS), triton.cdiv(rows, ROWS)), constants | {"PRECISION": dot_precision()}


def forward(
    offsets: Tensor, steps: int, gates: Tensor, field_gates: Tensor | None, weight: Tensor, h: Tensor, c: Tensor,
    states: Tensor, last_h: Tensor, last_c: Tensor, cells: Tensor, activations: Tensor,
) -> None:  # fmt: skip
    zero(states, cells, activations)
    grid, constants = _plan(h)
    outputs = states, last_h.copy_(h), last_c.copy_(c), cells, activations
    for step in range(steps):
        previous = (states, cells) if step else (h, c)
        launch(
            lstm_forward_kernel,
            grid,
            gates,
            field_gates,
            weight,
            *previous,
            *outputs,
            offsets,
            len(h),
            step,
            **constants,
        )


def backward(
    offsets: Tensor, steps: int, grad_last_h: Tensor, grad_last_c: Tensor, field_gates: Tensor | None, weight: Tensor,
    h: Tensor, c: Tensor, states: Tensor, cells: Tensor, activations: Tensor, grad_states: Tensor,
    grad_gates: Tensor, grad_field_gates: Tensor, grad_h: Tensor, grad_c: Tensor, previous_states: Tensor,
) -> None:  # fmt: skip
    zero(grad_gates, grad_field_gates, previous_states)
    grid, constants = _plan(h)
    outputs = grad_gates, grad_field_gates, grad_h.copy_(grad_last_h), grad_c.copy_(grad_last_c), previous_states
    for step in reversed(range(-1, steps)):
        inputs = weight, field_gates, *((states, cells) if step else (h, c)), cells, activations, grad_states
        launch(lstm_backward_kernel, grid, *inputs, *outputs, offsets, len(h), step, **constants)
