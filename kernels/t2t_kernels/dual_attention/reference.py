import torch
from torch import Tensor

from t2t_kernels.operators import accumulator_dtype
from t2t_kernels.ragged import Ragged


def masked_softmax(scores: Tensor, real: Tensor) -> Tensor:
    """Softmax over the real entries of the last dimension. Where there are none, zeros."""
    return scores.masked_fill(~real, torch.finfo(scores.dtype).min).softmax(-1) * real


def dual_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    text: Ragged,
    table: Ragged,
    field_queries: Tensor | None,
    field_keys: Tensor | None,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """γ = αβ / Σαβ (Liu et al. 2018), as one softmax: the normalisers cancel, and the product underflows in float32."""
    scores = text.pad(queries) @ table.pad(keys).mT
    if field_queries is not None and field_keys is not None:
        scores = scores + text.pad(field_queries) @ table.pad(field_keys).mT
    gamma = masked_softmax(scale * scores.to(accumulator_dtype(values.dtype)), table.mask()[:, None])
    context = gamma.to(values.dtype) @ table.pad(values)
    return text.unpad(context, queries.shape[0]), text.unpad(gamma, queries.shape[0])
