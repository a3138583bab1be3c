"""A program takes one record for a block of queries, so it owns that record's columns and needs no atomics."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels.triton_attention import KEYS, block_of, blocks, mix, normalisers, store_weight_gradients, weighted_sum
from t2t_kernels.triton_support import dot_precision, exp, kernel, launch, load_float, span, zero


@triton.jit
def attend_to_record(word_rows, record_rows, real, records, record_tokens, WITHIN: tl.constexpr):
    """This program's record: its columns, the table's length, its γ, and the normalisers of its words' β."""
    first_record, count = span(records, tl.program_id(0))
    table_start = tl.load(record_tokens + first_record)
    length = tl.load(record_tokens + first_record + count) - table_start
    start, size = span(record_tokens, first_record + tl.program_id(2))
    begin, end = start - table_start, start - table_start + size
    peak, total = normalisers(record_rows, real, count * 0, count)
    gamma = exp(load_float(record_rows + tl.program_id(2), real) - peak) / total
    if WITHIN:
        peak, total = normalisers(word_rows, real, begin, end)
    else:
        peak, total = normalisers(word_rows, real, length * 0, length)
    return begin, end, length, gamma, peak, total


@kernel("text", "records", "record_tokens", "steps", "record_steps")
def coarse_to_fine_forward_kernel(
    word_scores, record_scores, weights, text, records, record_tokens, steps, record_steps, WITHIN: tl.constexpr
):
    if tl.program_id(2) < span(records, tl.program_id(0))[1]:
        query, real = block_of(text)
        words = word_scores + query * steps
        first, end, _, gamma, peak, total = attend_to_record(
            words, record_scores + query * record_steps, real, records, record_tokens, WITHIN
        )
        while first < end:
            column = first + tl.arange(0, KEYS)[None, :]
            mask = real & (column < end)
            tl.store(
                weights + query * steps + column, exp(load_float(words + column, mask) - peak) / total * gamma, mask
            )
            first += KEYS


@kernel("text", "table", "steps")
def weight_gradients_kernel(
    values, grad_context, grad_weights, grad_alphas, text, table, steps, WIDTH: tl.constexpr, PRECISION: tl.constexpr
):
    query, real = block_of(text)
    start, length = span(table, tl.program_id(0))
    grad, upstream = grad_alphas + query * steps, grad_weights + query * steps
    store_weight_gradients(grad, upstream, grad_context, query, real, values, start, length, WIDTH, PRECISION)


@kernel("text", "records", "record_tokens", "steps", "record_steps")
def coarse_to_fine_backward_kernel(
    word_scores, record_scores, weights, grad_alphas, grad_word_scores, grad_record_scores, text, records,
    record_tokens, steps, record_steps, WITHIN: tl.constexpr,
):  # fmt: skip
    """With `part` the sum of α grad over the record and `whole` that over the table, the record's score gets
    part - γ whole, and a word's gets α grad - β (part within records, or else whole).
    """
    if tl.program_id(2) < span(records, tl.program_id(0))[1]:
        query, real = block_of(text)
        words, alpha, grad = word_scores + query * steps, weights + query * steps, grad_alphas + query * steps
        first, end, length, gamma, peak, total = attend_to_record(
            words, record_scores + query * record_steps, real, records, record_tokens, WITHIN
        )
        part, whole = weighted_sum(alpha, grad, real, first, end), weighted_sum(alpha, grad, real, length * 0, length)
        tl.store(grad_record_scores + query * record_steps + tl.program_id(2), part - gamma * whole, real)
        mean = part if WITHIN else whole
        while first < end:
            column = first + tl.arange(0, KEYS)[None, :]
            mask = real & (column < end)
            beta = exp(load_float(words + column, mask) - peak) / total
            result = load_float(alpha + column, mask) * load_float(grad + column, mask) - beta * mean
            tl.store(grad_word_scores + query * steps + column, result, mask)
            first += KEYS


def forward(
    text: Tensor, text_steps: int, records: Tensor, record_tokens: Tensor, within_records: bool,
    word_scores: Tensor, record_scores: Tensor, values: Tensor, context: Tensor, weights: Tensor,
) -> None:  # fmt: skip
    structure = text, records, record_tokens, word_scores.shape[1], record_scores.shape[1], within_records
    grid = *blocks(text, text_steps), record_scores.shape[1]
    launch(coarse_to_fine_forward_kernel, grid, word_scores, record_scores, weights.zero_(), *structure)
    mix(weights, values, record_tokens[records], context, text, text_steps)


def backward(
    text: Tensor, text_steps: int, records: Tensor, record_tokens: Tensor, within_records: bool,
    word_scores: Tensor, record_scores: Tensor, values: Tensor, weights: Tensor, grad_context: Tensor,
    grad_weights: Tensor, grad_word_scores: Tensor, grad_record_scores: Tensor, grad_values: Tensor,
) -> None:  # fmt: skip
    zero(grad_word_scores, grad_record_scores)
    table, steps, grad_alphas = record_tokens[records], weights.shape[1], torch.empty_like(weights)
    mix(weights, grad_context, text, grad_values, table, steps, transposed=True)
    arguments = values, grad_context, grad_weights, grad_alphas, text, table, steps, values.shape[1], dot_precision()
    launch(weight_gradients_kernel, blocks(text, text_steps), *arguments)
    tensors = word_scores, record_scores, weights, grad_alphas, grad_word_scores, grad_record_scores
    structure = text, records, record_tokens, steps, record_scores.shape[1], within_records
    launch(coarse_to_fine_backward_kernel, (*blocks(text, text_steps), record_scores.shape[1]), *tensors, *structure)
