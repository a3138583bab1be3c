from torch import Tensor

from t2t_kernels.extension import ragged, run


def forward(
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
    context: Tensor,
    weights: Tensor,
) -> None:
    run(
        "dual_attention_forward",
        text=ragged(text_offsets, text_steps, queries),
        table=ragged(table_offsets, table_steps, keys),
        width=keys.shape[1],
        field_width=0 if field_keys is None else field_keys.shape[1],
        value_width=values.shape[1],
        scale=scale,
        queries=queries,
        keys=keys,
        field_queries=field_queries,
        field_keys=field_keys,
        values=values,
        context=context,
        weights=weights,
    )


def backward(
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
    grad_queries: Tensor,
    grad_keys: Tensor,
    grad_field_queries: Tensor,
    grad_field_keys: Tensor,
    grad_values: Tensor,
) -> None:
    run(
        "dual_attention_backward",
        text=ragged(text_offsets, text_steps, queries),
        table=ragged(table_offsets, table_steps, keys),
        width=keys.shape[1],
        field_width=0 if field_keys is None else field_keys.shape[1],
        value_width=values.shape[1],
        scale=scale,
        queries=queries,
        keys=keys,
        field_queries=field_queries,
        field_keys=field_keys,
        values=values,
        weights=weights,
        grad_context=grad_context,
        grad_weights=grad_weights,
        grad_queries=grad_queries,
        grad_keys=grad_keys,
        grad_field_queries=grad_field_queries,
        grad_field_keys=grad_field_keys,
        grad_values=grad_values,
    )
