from typing import Any

import torch
from torch import Tensor

from t2t_kernels.additive_scores import reference
from t2t_kernels.backends import backend_for
from t2t_kernels.operators import autocast, check, check_layout, first_order, kernel_op
from t2t_kernels.ragged import Ragged


def additive_scores(
    queries: Tensor, keys: Tensor, vector: Tensor, query_layout: Ragged, key_layout: Ragged, *, backend: str = "auto"
) -> Tensor:
    """`vector · tanh(query + key)` for each row's queries and keys.

    queries: [queries, width], keys: [tokens, width], vector: [width].
    Returns [queries, key_layout.steps] in at least float32, zero past a row's end.
    """
    queries, keys, vector = autocast(queries, keys, vector)
    check("queries", queries, queries, None, None)
    check("keys", keys, queries, None, queries.shape[1])
    check("vector", vector, queries, queries.shape[1])
    check_layout("query_layout", query_layout, queries)
    check_layout("key_layout", key_layout, keys, query_layout.rows)
    backend = backend_for(backend, queries, "additive_scores", queries.shape[1])
    if backend in ("reference", "cuda"):  # the cuda back end has kernels for paper 1 only
        return reference.additive_scores(queries, keys, vector, query_layout, key_layout)
    layouts = query_layout.offsets, query_layout.steps, key_layout.offsets, key_layout.steps
    return AdditiveScoresFunction.apply(backend, *layouts, queries, keys, vector)


@kernel_op
def additive_scores_forward(
    backend: str, text: Tensor, text_steps: int, table: Tensor, table_steps: int,
    queries: Tensor, keys: Tensor, vector: Tensor,
) -> Tensor:  # fmt: skip
    return queries.new_empty(queries.shape[0], table_steps, dtype=torch.float32)


@kernel_op
def additive_scores_backward(
    backend: str, text: Tensor, text_steps: int, table: Tensor, table_steps: int,
    queries: Tensor, keys: Tensor, vector: Tensor, grad_scores: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    return queries.new_empty(queries.shape), keys.new_empty(keys.shape), vector.new_empty(vector.shape)


class AdditiveScoresFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, backend: str, text: Tensor, text_steps: int, table: Tensor, table_steps: int,
        queries: Tensor, keys: Tensor, vector: Tensor,
    ) -> Tensor:  # fmt: skip
        ctx.backend = backend
        ctx.text_steps = text_steps
        ctx.save_for_backward(text, table, queries, keys, vector)
        return additive_scores_forward(backend, text, text_steps, table, table_steps, queries, keys, vector)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad_scores: Tensor) -> tuple[Tensor | None, ...]:
        text, table, queries, keys, vector = ctx.saved_tensors
        layouts = text, ctx.text_steps, table, grad_scores.shape[1]
        return (None,) * 5 + additive_scores_backward(ctx.backend, *layouts, queries, keys, vector, grad_scores)
