"""The [queries, keys, width] tensor exists one tile at a time, in registers."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels.triton_attention import QUERIES, block_of, blocks
from t2t_kernels.triton_support import kernel, launch, load_float, span, tanh, zero

OTHERS, UNITS = tl.constexpr(8), tl.constexpr(64)


@triton.jit
def load_units(array, token, real, unit, WIDTH: tl.constexpr):
    return load_float(array + token * WIDTH + unit, real & (unit < WIDTH))


@kernel("text_offsets", "table_offsets", "steps")
def additive_forward_kernel(queries, keys, vector, scores, text_offsets, table_offsets, steps, WIDTH: tl.constexpr):
    query, real = block_of(text_offsets)
    start, length = span(table_offsets, tl.program_id(0))
    column = tl.program_id(2) * OTHERS + tl.arange(0, OTHERS)
    sums = tl.zeros((QUERIES, OTHERS), tl.float32)
    for first in range(0, WIDTH, UNITS):
        unit = first + tl.arange(0, UNITS)[None, :]
        q = load_units(queries, query, real, unit, WIDTH)
        k = load_units(keys, start + column[:, None], column[:, None] < length, unit, WIDTH)
        sums += tl.sum(tanh(q[:, None, :] + k[None, :, :]) * load_float(vector + unit, unit < WIDTH)[None, :, :], 2)
    tl.store(scores + query * steps + column[None, :], sums, real & (column[None, :] < length))


@kernel("own_offsets", "other_offsets", "steps")
def additive_backward_kernel(
    own, others, vector, grad_scores, grad_own, vector_shares, own_offsets, other_offsets, steps, WIDTH: tl.constexpr
):
    """The gradient of one side, summed over the other, which needs no atomics.

    The queries' launch also gives each query's share of the vector's gradient. The keys' passes None for that.
    """
    token, real = block_of(own_offsets)
    step = token - tl.load(own_offsets + tl.program_id(0))
    start, length = span(other_offsets, tl.program_id(0))
    unit = tl.program_id(2) * UNITS + tl.arange(0, UNITS)[None, :]
    x = load_units(own, token, real, unit, WIDTH)
    grad, share, first = tl.zeros((QUERIES, UNITS), tl.float32), tl.zeros((QUERIES, UNITS), tl.float32), length * 0
    while first < length:
        j = first + tl.arange(0, OTHERS)
        at = (start + j[None, :]) * steps + step if vector_shares is None else token * steps + j[None, :]
        upstream = load_float(grad_scores + at, real & (j[None, :] < length))[:, :, None]
        t = tanh(x[:, None, :] + load_units(others, start + j[:, None], j[:, None] < length, unit, WIDTH)[None, :, :])
        grad += tl.sum(upstream * (1 - t * t), 1)
        share += tl.sum(upstream * t, 1)
        first += OTHERS
    tl.store(grad_own + token * WIDTH + unit, grad * load_float(vector + unit, unit < WIDTH), real & (unit < WIDTH))
    if vector_shares is not None:
        tl.store(vector_shares + token * WIDTH + unit, share, real & (unit < WIDTH))


def forward(
    text: Tensor, text_steps: int, table: Tensor, table_steps: int, queries: Tensor, keys: Tensor, vector: Tensor,
    scores: Tensor,
) -> None:  # fmt: skip
    grid = *blocks(text, text_steps), triton.cdiv(table_steps, OTHERS.value)
    launch(additive_forward_kernel, grid, queries, keys, vector, scores.zero_(), text, table, table_steps, len(vector))


def backward(
    text: Tensor, text_steps: int, table: Tensor, table_steps: int, queries: Tensor, keys: Tensor, vector: Tensor,
    grad_scores: Tensor, grad_queries: Tensor, grad_keys: Tensor, grad_vector: Tensor,
) -> None:  # fmt: skip
    zero(grad_queries, grad_keys)
    shares, slices = torch.zeros_like(queries, dtype=torch.float32), triton.cdiv(len(vector), UNITS.value)
    for_queries = queries, keys, vector, grad_scores, grad_queries, shares, text, table
    for_keys = keys, queries, vector, grad_scores, grad_keys, None, table, text
    launch(additive_backward_kernel, (*blocks(text, text_steps), slices), *for_queries, table_steps, len(vector))
    launch(additive_backward_kernel, (*blocks(table, table_steps), slices), *for_keys, table_steps, len(vector))
    grad_vector.copy_(shares.sum(0))
