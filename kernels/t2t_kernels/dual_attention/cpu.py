import functools

from torch import Tensor

from t2t_kernels.extension import ragged, run


def _call(
    kernel: str,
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
    *rest: Tensor | None,
) -> None:
    layouts = ragged(text_offsets, text_steps, queries), ragged(table_offsets, table_steps, keys)
    widths = keys.shape[1], 0 if field_keys is None else field_keys.shape[1], values.shape[1]
    run(kernel, *layouts, *widths, scale, queries, keys, field_queries, field_keys, values, *rest)


forward = functools.partial(_call, "dual_attention_forward")
backward = functools.partial(_call, "dual_attention_backward")
