"""cuBLAS's batched products over padding, around the CUDA kernels for the normalised product of the two attentions."""

import torch
from torch import Tensor

from t2t_kernels.cuda_extension import float_product, launch
from t2t_kernels.ragged import Ragged


def forward(
    text_offsets: Tensor, text_steps: int, table_offsets: Tensor, table_steps: int, scale: float,
    queries: Tensor, keys: Tensor, field_queries: Tensor | None, field_keys: Tensor | None, values: Tensor,
    context: Tensor, weights: Tensor,
) -> None:  # fmt: skip
    text = Ragged(text_offsets, text_steps, len(queries))
    table = Ragged(table_offsets, table_steps, len(keys))
    word_scores = float_product(text.pad(queries), table.pad(keys).mT)
    field_scores = None
    if field_queries is not None and field_keys is not None:
        field_scores = float_product(text.pad(field_queries), table.pad(field_keys).mT)
    gamma = weights.new_empty(word_scores.shape)
    launch(
        "dual_product_forward",
        gamma,
        rows=text.rows,
        queries=text_steps,
        steps=table_steps,
        table_offsets=table_offsets,
        scale=scale,
        gamma=gamma,
        word_scores=word_scores,
        field_scores=field_scores,
    )
    weights.copy_(text.unpad(gamma))
    context.copy_(text.unpad(gamma.to(values.dtype) @ table.pad(values)))


def backward(
    text_offsets: Tensor, text_steps: int, table_offsets: Tensor, table_steps: int, scale: float,
    queries: Tensor, keys: Tensor, field_queries: Tensor | None, field_keys: Tensor | None, values: Tensor,
    weights: Tensor, grad_context: Tensor, grad_weights: Tensor, grad_queries: Tensor, grad_keys: Tensor,
    grad_field_queries: Tensor, grad_field_keys: Tensor, grad_values: Tensor,
) -> None:  # fmt: skip
    text = Ragged(text_offsets, text_steps, len(queries))
    table = Ragged(table_offsets, table_steps, len(keys))
    gamma = text.pad(weights)
    upstream = text.pad(grad_context)
    grad_values.copy_(table.unpad(gamma.mT.to(values.dtype) @ upstream))
    grad_gamma = text.pad(grad_weights) + float_product(upstream, table.pad(values).mT)
    grad_scores = torch.empty_like(gamma)
    launch(
        "dual_product_backward",
        gamma,
        rows=text.rows,
        queries=text_steps,
        steps=table_steps,
        table_offsets=table_offsets,
        scale=scale,
        gamma=gamma,
        grad_gamma=grad_gamma,
        grad_scores=grad_scores,
    )
    grad_scores = grad_scores.to(values.dtype)
    pairs = (queries, keys, grad_queries, grad_keys), (field_queries, field_keys, grad_field_queries, grad_field_keys)
    for left, right, grad_left, grad_right in pairs:
        if left is not None and right is not None:
            grad_left.copy_(text.unpad(grad_scores @ table.pad(right)))
            grad_right.copy_(table.unpad(grad_scores.mT @ text.pad(left)))
