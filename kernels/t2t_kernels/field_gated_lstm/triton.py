"""The recurrent product and the cell update in one kernel, which takes a range of steps.

A program owns a block of rows and of hidden units, and masks the rows that have ended. It is launched in two ways:

- Once for each step. The launches order the steps, and a CUDA graph takes their cost away.
- Persistently, once for all steps. The program keeps its weights on chip, and meets the other programs of its rows
  at one barrier a step. If that wait runs out, the results are NaN, and persistence.py says what follows.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels import persistence, triton_barrier
from t2t_kernels.field_gated_cell.triton import (
    activate_field,
    gate_gradients,
    load_gates,
    next_cell,
    store_field_gradients,
    store_gates,
)
from t2t_kernels.triton_barrier import arrive, count_timeout, wait
from t2t_kernels.triton_support import dot_precision, kernel, launch, load_float, multiprocessors, sigmoid, tanh, zero

# A program takes the smallest tile of a tensor core, or twice its units where that makes too many programs to persist.
# At batch 32, hidden size 512 makes 128 programs for 132 multiprocessors, and 608 makes 76.
ROWS, UNITS = 16, (8, 16)


@triton.jit
def block_of_rows(offsets, rows, ROWS: tl.constexpr):
    row = (tl.program_id(1) * ROWS + tl.arange(0, ROWS)).to(tl.int64)[:, None]
    start = tl.load(offsets + row, row < rows, other=0)
    return row, start, tl.load(offsets + row + 1, row < rows, other=0) - start


@triton.jit
def rows_before(first, per_token, row, start, step, HIDDEN: tl.constexpr):
    """Pointers to the state that a step starts from."""
    base = first
    if step != 0:  # a choice between whole blocks of pointers would hide their alignment from the compiler
        base = per_token
    return base + tl.where(step == 0, row, start + step - 1) * HIDDEN


@triton.jit
def load_block(operand, first, HIDDEN: tl.constexpr):
    """An operand is its pointers at depth 0, its mask, a block's range of depths, and the stride along them."""
    pointers, mask, k, stride = operand
    return tl.load(pointers + (first + k) * stride, mask & (first + k < HIDDEN), other=0)


@triton.jit
def load_blocks(operand, HIDDEN: tl.constexpr, DEPTH: tl.constexpr):
    blocks = ()  # type: tuple[Any, ...]
    for first in tl.static_range(0, HIDDEN, DEPTH):
        blocks = blocks + (load_block(operand, first, HIDDEN),)  # noqa: RUF005, since Triton cannot unpack here
    return blocks


@triton.jit
def add_product(
    sums, left, weights, RESIDENT: tl.constexpr, HIDDEN: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr
):
    """`weights` is an operand, or its blocks if they are resident."""
    if RESIDENT:
        blocks = load_blocks(left, HIDDEN, DEPTH)  # all at once, so that the step waits for memory once
        for index in tl.static_range(len(blocks)):
            sums = tl.dot(blocks[index], weights[index], sums, input_precision=PRECISION)
    else:
        for first in range(0, HIDDEN, DEPTH):
            block, weight = load_block(left, first, HIDDEN), load_block(weights, first, HIDDEN)
            sums = tl.dot(block, weight, sums, input_precision=PRECISION)
    return sums


@kernel("offsets", "rows", "first_step", "last_step", "patience")
def lstm_forward_kernel(
    gates, field_gates, weight, first_h, first_c, states, last_h, last_c, cells, activations, offsets, rows,
    first_step, last_step, arrivals, timeouts, patience,
    HIDDEN: tl.constexpr, ROWS: tl.constexpr, UNITS: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    PERSISTENT: tl.constexpr = arrivals is not None
    row, start, length = block_of_rows(offsets, rows, ROWS)
    unit = tl.program_id(0) * UNITS + tl.arange(0, UNITS)[None, :]
    k = tl.arange(0, DEPTH)

    # The product's columns interleave the four gates of each unit, so one dot serves them all.
    column = tl.program_id(0) * 4 * UNITS + tl.arange(0, 4 * UNITS)[None, :]
    operand = weight + (column % 4 * HIDDEN + column // 4).to(tl.int64) * HIDDEN, column < 4 * HIDDEN, k[:, None], 1
    weights = load_blocks(operand, HIDDEN, DEPTH) if PERSISTENT else operand

    step, last_step = first_step, tl.minimum(last_step, tl.max(length).to(tl.int32) - 1)
    while step <= last_step:
        # What does not depend on other programs is asked for first, so that it arrives during the wait.
        token, running = start + step, step < length
        mask = running & (unit < HIDDEN)
        i, f, g, o = load_gates(gates + token * 4 * HIDDEN + unit, mask, HIDDEN)
        c = load_float(rows_before(first_c, cells, row, start, step, HIDDEN) + unit, mask)
        field = activate_field(field_gates, token, unit, mask, HIDDEN)
        if PERSISTENT:
            patience = tl.where(wait(arrivals + tl.program_id(1), step * tl.num_programs(0), patience), patience, 0)
            c = tl.where(patience > 0, c, float("nan"))

        h = rows_before(first_h, states, row, start, step, HIDDEN), running, k[None, :], 1
        sums = add_product(tl.zeros((ROWS, 4 * UNITS), tl.float32), h, weights, PERSISTENT, HIDDEN, DEPTH, PRECISION)
        even, odd = tl.split(tl.reshape(sums, (ROWS, UNITS, 2, 2)))
        sum_i, sum_g = tl.split(even)
        sum_f, sum_o = tl.split(odd)

        i, f, g, o = sigmoid(i + sum_i), sigmoid(f + sum_f), tanh(g + sum_g), sigmoid(o + sum_o)
        c = next_cell(i, f, g, c, field)
        new_h = o * tanh(c)
        tl.store(states + token * HIDDEN + unit, new_h, mask)
        tl.store(cells + token * HIDDEN + unit, c, mask)
        if PERSISTENT:
            arrive(arrivals + tl.program_id(1))
        store_gates(activations + token * 4 * HIDDEN + unit, i, f, g, o, mask, HIDDEN)
        tl.store(last_h + row * HIDDEN + unit, new_h, mask & (step == length - 1))
        tl.store(last_c + row * HIDDEN + unit, c, mask & (step == length - 1))
        step += 1
    if PERSISTENT:
        count_timeout(timeouts, patience)


@kernel("offsets", "rows", "first_step", "last_step", "patience")
def lstm_backward_kernel(
    weight, field_gates, first_h, first_c, states, cells, activations, grad_states, grad_gates, grad_field_gates,
    grad_h, grad_c, previous_states, offsets, rows, first_step, last_step, arrivals, timeouts, patience,
    HIDDEN: tl.constexpr, ROWS: tl.constexpr, UNITS: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """grad_h and grad_c start as the last state's gradients. Step -1 has no cell, and only finishes grad_h."""
    PERSISTENT: tl.constexpr = arrivals is not None
    row, start, length = block_of_rows(offsets, rows, ROWS)
    unit = tl.program_id(0) * UNITS + tl.arange(0, UNITS)[None, :]
    owned, at_row = (row < rows) & (unit < HIDDEN), row * HIDDEN + unit
    k = tl.arange(0, DEPTH)

    # So small a tile has work for one warp, so each of the four takes one gate's part of the sum.
    gate = tl.arange(0, 4).to(tl.int64)[:, None, None] * HIDDEN
    operand = weight + gate * HIDDEN + unit[None, :, :], unit[None, :, :] < HIDDEN, k[None, :, None], HIDDEN
    weights = load_blocks(operand, HIDDEN, DEPTH) if PERSISTENT else operand

    last_step = tl.minimum(last_step, tl.max(length).to(tl.int32) - 1)
    done = last_step * 0
    while last_step - done >= first_step:
        step = tl.zeros_like(row) + last_step - done  # the interpreter cannot join a scalar condition to a mask
        token, followed = start + step, step + 1 < length
        mask, at_token = owned & (step >= 0) & (step < length), token * HIDDEN + unit
        i, f, g, o = load_gates(activations + token * 4 * HIDDEN + unit, mask, HIDDEN)
        old_c = load_float(rows_before(first_c, cells, row, start, last_step - done, HIDDEN) + unit, mask)
        old_h = tl.load(rows_before(first_h, states, row, start, last_step - done, HIDDEN) + unit, mask)
        squashed, upstream = tanh(load_float(cells + at_token, mask)), load_float(grad_states + at_token, mask)
        from_c, carried = load_float(grad_c + at_row, mask), load_float(grad_h + at_row, owned & (step + 1 == length))
        field = activate_field(field_gates, token, unit, mask, HIDDEN)
        if PERSISTENT:
            patience = tl.where(wait(arrivals + tl.program_id(1), done * tl.num_programs(0), patience), patience, 0)
            carried = tl.where(patience > 0, carried, float("nan"))

        later = grad_gates + (token[None, :, :] + 1) * 4 * HIDDEN + gate, followed[None, :, :], k[None, None, :], 1
        sums = add_product(tl.zeros((4, ROWS, UNITS), tl.float32), later, weights, PERSISTENT, HIDDEN, DEPTH, PRECISION)
        carried += tl.sum(sums, 0)
        tl.store(grad_h + at_row, carried, owned & followed & (step < 0))

        total, grad_i, grad_f, grad_g, grad_o = gate_gradients(i, f, g, o, old_c, squashed, carried + upstream, from_c)
        store_gates(grad_gates + token * 4 * HIDDEN + unit, grad_i, grad_f, grad_g, grad_o, mask, HIDDEN)
        tl.debug_barrier()  # every thread has read grad_c before any overwrites it
        tl.store(grad_c + at_row, total * f, mask)
        if PERSISTENT:
            arrive(arrivals + tl.program_id(1))
        if field_gates is not None:
            store_field_gradients(grad_field_gates + token * 2 * HIDDEN + unit, field, total, mask, HIDDEN)
        tl.store(previous_states + at_token, old_h, mask)
        done += 1
    if PERSISTENT:
        count_timeout(timeouts, patience)


def grid_of(rows: int, hidden: int, units: int) -> tuple[int, int]:
    return triton.cdiv(hidden, units), triton.cdiv(rows, ROWS)


def fits_at_once(rows: int, hidden: int, units: int, device: torch.device) -> bool:
    """A program that has not started would keep the others at their barrier."""
    return math.prod(grid_of(rows, hidden, units)) <= multiprocessors(device)


def _units_to_persist(variant: str | None, h: Tensor) -> int | None:
    """`persistent,8,16` names the tiles that passed their trial on this card. `persistent` allows any."""
    if not variant or persistence.given_up.is_set():
        return None
    allowed = [int(units) for units in variant.split(",")[1:]] or UNITS
    return next((units for units in allowed if fits_at_once(len(h), h.shape[1], units, h.device)), None)


def _run(recurrence: Any, tensors: tuple[Any, ...], h: Tensor, steps: range, variant: str | None) -> None:
    rows, hidden = h.shape
    constants: dict[str, Any] = {
        "HIDDEN": hidden,
        "ROWS": ROWS,
        "DEPTH": 128 // h.element_size(),
        "PRECISION": dot_precision(),
    }
    if steps and (units := _units_to_persist(variant, h)):
        grid = grid_of(rows, hidden, units)
        counters = h.new_zeros(grid[1], dtype=torch.int32), persistence.barrier_timeouts(h.device)
        arguments: tuple[Any, ...] = *tensors, rows, min(steps), max(steps), *counters, triton_barrier.PATIENCE
        launch(recurrence, grid, *arguments, UNITS=units, **constants, launch_cooperative_grid=True)
    else:
        for step in steps:
            arguments = *tensors, rows, step, step, None, None, 0
            launch(recurrence, grid_of(rows, hidden, UNITS[0]), *arguments, UNITS=UNITS[0], **constants)


def forward(
    offsets: Tensor, steps: int, gates: Tensor, field_gates: Tensor | None, weight: Tensor, h: Tensor, c: Tensor,
    states: Tensor, last_h: Tensor, last_c: Tensor, cells: Tensor, activations: Tensor, variant: str | None = None,
) -> None:  # fmt: skip
    zero(states, cells, activations)
    outputs = states, last_h.copy_(h), last_c.copy_(c), cells, activations
    _run(lstm_forward_kernel, (gates, field_gates, weight, h, c, *outputs, offsets), h, range(steps), variant)


def backward(
    offsets: Tensor, steps: int, grad_last_h: Tensor, grad_last_c: Tensor, field_gates: Tensor | None, weight: Tensor,
    h: Tensor, c: Tensor, states: Tensor, cells: Tensor, activations: Tensor, grad_states: Tensor,
    grad_gates: Tensor, grad_field_gates: Tensor, grad_h: Tensor, grad_c: Tensor, previous_states: Tensor,
    variant: str | None = None,
) -> None:  # fmt: skip
    zero(grad_gates, grad_field_gates, previous_states)
    inputs = weight, field_gates, h, c, states, cells, activations, grad_states
    outputs = grad_gates, grad_field_gates, grad_h.copy_(grad_last_h), grad_c.copy_(grad_last_c), previous_states
    _run(lstm_backward_kernel, (*inputs, *outputs, offsets), h, range(-1, steps)[::-1], variant)
