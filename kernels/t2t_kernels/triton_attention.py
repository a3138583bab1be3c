"""What the Triton attention kernels share. Scores and weights are float32 arrays of [queries, steps].

Loops with a bound that is known only at run time use `while`, which is all that Triton 3.6's interpreter runs.
"""

import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels.triton_support import dot_precision, exp, kernel, launch, load_float, span

QUERIES, KEYS, DEPTH = tl.constexpr(16), tl.constexpr(64), tl.constexpr(64)
LOWEST = tl.constexpr(-3e38)  # -inf would give NaN when subtracted from itself


@triton.jit
def block_of(offsets):
    """The tokens of row program_id(0) in block program_id(1), as a column, and which of them are real."""
    start, length = span(offsets, tl.program_id(0))
    step = tl.program_id(1) * QUERIES + tl.arange(0, QUERIES)[:, None]
    return start + step, step < length


@triton.jit
def add_dot_products(sums, left, query, real, right, key, present, WIDTH: tl.constexpr, PRECISION: tl.constexpr):
    """sums[i, j] += left[query[i]] . right[key[j]], for a column of queries and a row of keys."""
    STEP: tl.constexpr = 16 if left.dtype.element_ty == tl.float32 else DEPTH  # a deeper float32 block spills
    for first in range(0, WIDTH, STEP):
        k = first + tl.arange(0, STEP)
        a = tl.load(left + query * WIDTH + k[None, :], real & (k[None, :] < WIDTH), other=0)
        b = tl.load(right + key * WIDTH + k[:, None], present & (k[:, None] < WIDTH), other=0)
        sums = tl.dot(a, b, sums, input_precision=PRECISION)
    return sums


@triton.jit
def normalisers(score_rows, real, begin, end):
    """Each row's largest score between two columns, and its sum of exp(score - largest)."""
    peak, total = tl.full((QUERIES, 1), LOWEST, tl.float32), tl.zeros((QUERIES, 1), tl.float32)
    while begin < end:
        column = begin + tl.arange(0, KEYS)[None, :]
        scores = tl.where(column < end, load_float(score_rows + column, real & (column < end)), -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1, keep_dims=True))
        total = total * exp(peak - new_peak) + tl.sum(exp(scores - new_peak), 1, keep_dims=True)
        peak = new_peak
        begin += KEYS
    return peak, total


@triton.jit
def weighted_sum(weight_rows, grad_rows, real, begin, end):
    total = tl.zeros((QUERIES, 1), tl.float32)
    while begin < end:
        column = begin + tl.arange(0, KEYS)[None, :]
        mask = real & (column < end)
        total += tl.sum(
            load_float(weight_rows + column, mask) * load_float(grad_rows + column, mask), 1, keep_dims=True
        )
        begin += KEYS
    return total


@triton.jit
def store_weight_gradients(
    grad_rows, upstream_rows, grad_context, query, real, values, start, length,
    WIDTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """The weights' whole gradient: their own upstream one, and that through the context."""
    first = length * 0
    while first < length:
        column = first + tl.arange(0, KEYS)[None, :]
        grad = load_float(upstream_rows + column, real & (column < length))
        grad = add_dot_products(
            grad, grad_context, query, real, values, start + column, column < length, WIDTH, PRECISION
        )
        tl.store(grad_rows + column, grad, real & (column < length))
        first += KEYS


@kernel("value_offsets", "out_offsets", "steps")
def mix_kernel(
    weights, values, out, value_offsets, out_offsets, steps,
    WIDTH: tl.constexpr, TRANSPOSED: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    token, real = block_of(out_offsets)
    start, length = span(value_offsets, tl.program_id(0))
    step, unit = (
        token - tl.load(out_offsets + tl.program_id(0)),
        tl.program_id(2) * DEPTH + tl.arange(0, DEPTH)[None, :],
    )
    sums, first = tl.zeros((QUERIES, DEPTH), tl.float32), length * 0
    while first < length:
        j = first + tl.arange(0, KEYS)
        at = (start + j[None, :]) * steps + step if TRANSPOSED else token * steps + j[None, :]
        w = tl.load(weights + at, real & (j[None, :] < length), other=0)
        v = tl.load(values + (start + j[:, None]) * WIDTH + unit, (j[:, None] < length) & (unit < WIDTH), other=0)
        sums = tl.dot(w.to(v.dtype), v, sums, input_precision=PRECISION)
        first += KEYS
    tl.store(out + token * WIDTH + unit, sums, real & (unit < WIDTH))


def blocks(offsets: Tensor, steps: int) -> tuple[int, int]:
    """The grid that `block_of` expects."""
    return len(offsets) - 1, triton.cdiv(steps, QUERIES.value)


def mix(
    weights: Tensor, values: Tensor, value_offsets: Tensor, out: Tensor, out_offsets: Tensor, out_steps: int,
    transposed: bool = False,
) -> None:  # fmt: skip
    """Row by row, out = weights @ values. With `transposed`, the values belong to queries and the result to keys."""
    width = values.shape[1]
    grid = *blocks(out_offsets, out_steps), triton.cdiv(width, DEPTH.value)
    arguments = weights, values, out.zero_(), value_offsets, out_offsets, weights.shape[1]
    launch(mix_kernel, grid, *arguments, width, transposed, dot_precision())
