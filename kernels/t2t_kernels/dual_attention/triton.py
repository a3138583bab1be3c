"""A program takes a block of one row's queries through both scores and the softmax.

The products with the weights run as kernels of their own, split over the width too, since a batch has few rows.
"""

import torch
import triton.language as tl
from torch import Tensor

from t2t_kernels.triton_attention import (
    KEYS,
    QUERIES,
    add_dot_products,
    block_of,
    blocks,
    mix,
    normalisers,
    store_weight_gradients,
    weighted_sum,
)
from t2t_kernels.triton_support import dot_precision, exp, kernel, launch, load_float, span


@kernel("text_offsets", "table_offsets", "steps")
def dual_weights_kernel(
    queries, keys, field_queries, field_keys, weights, text_offsets, table_offsets, steps, scale,
    WIDTH: tl.constexpr, FIELD_WIDTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    query, real = block_of(text_offsets)
    start, length = span(table_offsets, tl.program_id(0))
    rows, first = weights + query * steps, length * 0
    while first < length:
        column = first + tl.arange(0, KEYS)[None, :]
        key, present, scores = start + column, column < length, tl.zeros((QUERIES, KEYS), tl.float32)
        scores = add_dot_products(scores, queries, query, real, keys, key, present, WIDTH, PRECISION)
        if field_keys is not None:
            scores = add_dot_products(
                scores, field_queries, query, real, field_keys, key, present, FIELD_WIDTH, PRECISION
            )
        tl.store(rows + column, scale * scores, real & present)
        first += KEYS
    tl.debug_barrier()  # a thread may read back scores that another stored

    peak, total = normalisers(rows, real, length * 0, length)
    first = length * 0
    while first < length:
        column = first + tl.arange(0, KEYS)[None, :]
        mask = real & (column < length)
        gamma = exp(load_float(rows + column, mask) - peak) / total
        tl.debug_barrier()
        tl.store(rows + column, gamma, mask)
        first += KEYS


@kernel("text_offsets", "table_offsets", "steps")
def dual_score_gradients_kernel(
    values, weights, grad_context, grad_weights, grad_scores, text_offsets, table_offsets, steps, scale,
    WIDTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    query, real = block_of(text_offsets)
    start, length = span(table_offsets, tl.program_id(0))
    gamma, grad, upstream = weights + query * steps, grad_scores + query * steps, grad_weights + query * steps
    store_weight_gradients(grad, upstream, grad_context, query, real, values, start, length, WIDTH, PRECISION)
    tl.debug_barrier()

    mean, first = weighted_sum(gamma, grad, real, length * 0, length), length * 0
    while first < length:
        column = first + tl.arange(0, KEYS)[None, :]
        mask = real & (column < length)
        result = scale * load_float(gamma + column, mask) * (load_float(grad + column, mask) - mean)
        tl.debug_barrier()
        tl.store(grad + column, result, mask)
        first += KEYS


def forward(
    text: Tensor, text_steps: int, table: Tensor, table_steps: int, scale: float, queries: Tensor, keys: Tensor,
    field_queries: Tensor | None, field_keys: Tensor | None, values: Tensor, context: Tensor, weights: Tensor,
) -> None:  # fmt: skip
    tensors = queries, keys, field_queries, field_keys, weights.zero_(), text, table
    widths = keys.shape[1], 0 if field_keys is None else field_keys.shape[1]
    launch(dual_weights_kernel, blocks(text, text_steps), *tensors, table_steps, scale, *widths, dot_precision())
    mix(weights, values, table, context, text, text_steps)


def backward(
    text: Tensor, text_steps: int, table: Tensor, table_steps: int, scale: float, queries: Tensor, keys: Tensor,
    field_queries: Tensor | None, field_keys: Tensor | None, values: Tensor, weights: Tensor,
    grad_context: Tensor, grad_weights: Tensor, grad_queries: Tensor, grad_keys: Tensor,
    grad_field_queries: Tensor, grad_field_keys: Tensor, grad_values: Tensor,
) -> None:  # fmt: skip
    grad_scores = torch.empty_like(weights)
    arguments = values, weights, grad_context, grad_weights, grad_scores, text, table, table_steps, scale
    launch(dual_score_gradients_kernel, blocks(text, text_steps), *arguments, values.shape[1], dot_precision())
    mix(weights, grad_context, text, grad_values, table, table_steps, transposed=True)
    mix(grad_scores, keys, table, grad_queries, text, text_steps)
    mix(grad_scores, queries, text, grad_keys, table, table_steps, transposed=True)
    if field_queries is not None and field_keys is not None:
        mix(grad_scores, field_keys, table, grad_field_queries, text, text_steps)
        mix(grad_scores, field_queries, text, grad_field_keys, table, table_steps, transposed=True)
