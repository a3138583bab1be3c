from typing import Any

import torch
from torch import Tensor

from t2t_kernels.backends import backend_for
from t2t_kernels.dual_attention import reference
from t2t_kernels.operators import autocast, check, check_layout, empty_like, first_order, kernel_op
from t2t_kernels.ragged import Ragged


def dual_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    query_layout: Ragged,
    key_layout: Ragged,
    field_queries: Tensor | None = None,
    field_keys: Tensor | None = None,
    *,
    scale: float = 1.0,
    backend: str = "auto",
) -> tuple[Tensor, Tensor]:
    """Attend from each row's queries to that row's keys. Returns the context and γ, both differentiable.

    γ = softmax(scale * (query · key + field_query · field_key)). Without the field pair this is word attention.
    queries: [queries, width], keys: [tokens, width], values: [tokens, value_width].
    The context is [queries, value_width]. γ is [queries, key_layout.steps] in at least float32, zero past a row's end.
    """
    queries, keys, values, field_queries, field_keys = autocast(queries, keys, values, field_queries, field_keys)
    check("queries", queries, queries, None, None)
    check("keys", keys, queries, None, queries.shape[1])
    check("values", values, queries, keys.shape[0], None)
    if (field_queries is None) != (field_keys is None):
        raise ValueError("field_queries and field_keys go together")
    if field_queries is not None:
        check("field_queries", field_queries, queries, queries.shape[0], None)
        check("field_keys", field_keys, queries, keys.shape[0], field_queries.shape[1])
    check_layout("query_layout", query_layout, queries)
    check_layout("key_layout", key_layout, keys, query_layout.rows)
    widths = keys.shape[1], field_keys is not None, values.shape[1], 0 if field_keys is None else field_keys.shape[1]
    backend = backend_for(backend, queries, "dual_attention", *widths)
    if backend == "reference":
        return reference.dual_attention(
            queries, keys, values, query_layout, key_layout, field_queries, field_keys, scale
        )
    layouts = query_layout.offsets, query_layout.steps, key_layout.offsets, key_layout.steps
    return DualAttentionFunction.apply(
        backend, *layouts, float(scale), queries, keys, field_queries, field_keys, values
    )


@kernel_op
def dual_attention_forward(
    backend: str,
    text_offsets: Tensor,
    text_steps: int,
    table_offsets: Tensor,
    table_steps: int,
    scale: float,
    queries: Tensor,
    keys: Tensor,
    field_queries: Tensor | None,
    field_keys: Tensor | None,
    values: Tensor,
) -> tuple[Tensor, Tensor]:
    count = queries.shape[0]
    return values.new_empty(count, values.shape[1]), values.new_empty(count, table_steps, dtype=torch.float32)


@kernel_op
def dual_attention_backward(
    backend: str,
    text_offsets: Tensor,
    text_steps: int,
    table_offsets: Tensor,
    table_steps: int,
    scale: float,
    queries: Tensor,
    keys: Tensor,
    field_queries: Tensor | None,
    field_keys: Tensor | None,
    values: Tensor,
    weights: Tensor,
    grad_context: Tensor,
    grad_weights: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    grad_fields = empty_like(field_queries, keys), empty_like(field_keys, keys)
    return queries.new_empty(queries.shape), keys.new_empty(keys.shape), *grad_fields, values.new_empty(values.shape)


class DualAttentionFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        backend: str,
        text_offsets: Tensor,
        text_steps: int,
        table_offsets: Tensor,
        table_steps: int,
        scale: float,
        queries: Tensor,
        keys: Tensor,
        field_queries: Tensor | None,
        field_keys: Tensor | None,
        values: Tensor,
    ) -> tuple[Tensor, Tensor]:
        inputs = queries, keys, field_queries, field_keys, values
        context, weights = dual_attention_forward(
            backend, text_offsets, text_steps, table_offsets, table_steps, scale, *inputs
        )
        ctx.backend = backend
        ctx.text_steps = text_steps
        ctx.scale = scale
        ctx.save_for_backward(text_offsets, table_offsets, *inputs, weights)
        return context, weights

    @staticmethod
    @first_order
    def backward(ctx: Any, grad_context: Tensor, grad_weights: Tensor) -> tuple[Tensor | None, ...]:
        text_offsets, table_offsets, queries, keys, field_queries, field_keys, values, weights = ctx.saved_tensors
        inputs = queries, keys, field_queries, field_keys, values
        layouts = text_offsets, ctx.text_steps, table_offsets, weights.shape[1]
        gradients = dual_attention_backward(
            ctx.backend, *layouts, ctx.scale, *inputs, weights, grad_context, grad_weights
        )
        return (None,) * 6 + tuple(None if x is None else grad for x, grad in zip(inputs, gradients, strict=True))
