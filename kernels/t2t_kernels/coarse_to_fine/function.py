from typing import Any

import torch
from torch import Tensor

from t2t_kernels.backends import backend_for
from t2t_kernels.coarse_to_fine import reference
from t2t_kernels.operators import accumulator_dtype, autocast, check, check_layout, first_order, kernel_op
from t2t_kernels.ragged import Ragged


def coarse_to_fine(
    word_scores: Tensor,
    record_scores: Tensor,
    values: Tensor,
    query_layout: Ragged,
    records: Ragged,
    record_tokens: Ragged,
    *,
    within_records: bool = True,
    backend: str = "auto",
) -> tuple[Tensor, Tensor]:
    """Weigh each token by its word attention β times its record's attention γ. Returns the context and α = βγ.

    word_scores: [queries, steps], at least as wide as the longest table, and record_scores: [queries, records.steps],
    as `additive_scores` gives them. values: [tokens, width].
    `records` splits the records among the rows, and `record_tokens` the tokens among the records.
    β is a softmax within each record, or else over the whole table, and then α does not sum to 1.
    """
    (values,) = autocast(values)
    score_dtype = accumulator_dtype(values.dtype)
    word_scores, record_scores = (x.to(accumulator_dtype(x.dtype)) for x in (word_scores, record_scores))
    check("values", values, values, None, None)
    check("word_scores", word_scores, values, None, None, dtype=score_dtype)
    check("record_scores", record_scores, values, word_scores.shape[0], records.steps, dtype=score_dtype)
    check_layout("query_layout", query_layout, word_scores)
    check_layout("record_tokens", record_tokens, values)
    check_layout("records", records, record_tokens.offsets[1:], query_layout.rows)
    backend = backend_for(backend, values, "coarse_to_fine", values.shape[1], bool(within_records))
    if backend in ("reference", "cuda"):  # the cuda back end has kernels for paper 1 only
        table = Ragged(record_tokens.offsets[records.offsets], word_scores.shape[1], values.shape[0])
        layouts = query_layout, table, records, record_tokens
        return reference.coarse_to_fine(word_scores, record_scores, values, *layouts, within_records)
    structure = query_layout.offsets, query_layout.steps, records.offsets, record_tokens.offsets, within_records
    return CoarseToFineFunction.apply(backend, *structure, word_scores, record_scores, values)


@kernel_op
def coarse_to_fine_forward(
    backend: str, text: Tensor, text_steps: int, records: Tensor, record_tokens: Tensor, within_records: bool,
    word_scores: Tensor, record_scores: Tensor, values: Tensor,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    return values.new_empty(word_scores.shape[0], values.shape[1]), word_scores.new_empty(word_scores.shape)


@kernel_op
def coarse_to_fine_backward(
    backend: str, text: Tensor, text_steps: int, records: Tensor, record_tokens: Tensor, within_records: bool,
    word_scores: Tensor, record_scores: Tensor, values: Tensor, weights: Tensor,
    grad_context: Tensor, grad_weights: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    return weights.new_empty(weights.shape), weights.new_empty(record_scores.shape), values.new_empty(values.shape)


class CoarseToFineFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, backend: str, text: Tensor, text_steps: int, records: Tensor, record_tokens: Tensor,
        within_records: bool, word_scores: Tensor, record_scores: Tensor, values: Tensor,
    ) -> tuple[Tensor, Tensor]:  # fmt: skip
        context, weights = coarse_to_fine_forward(
            backend, text, text_steps, records, record_tokens, within_records, word_scores, record_scores, values
        )
        ctx.backend = backend
        ctx.text_steps = text_steps
        ctx.within_records = within_records
        ctx.save_for_backward(text, records, record_tokens, word_scores, record_scores, values, weights)
        return context, weights

    @staticmethod
    @first_order
    def backward(ctx: Any, grad_context: Tensor, grad_weights: Tensor) -> tuple[Tensor | None, ...]:
        text, records, record_tokens, word_scores, record_scores, values, weights = ctx.saved_tensors
        structure = text, ctx.text_steps, records, record_tokens, ctx.within_records
        saved = word_scores, record_scores, values, weights
        return (None,) * 6 + coarse_to_fine_backward(ctx.backend, *structure, *saved, grad_context, grad_weights)
