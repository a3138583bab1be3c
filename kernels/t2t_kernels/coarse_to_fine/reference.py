import torch
from torch import Tensor

from t2t_kernels.dual_attention.reference import masked_softmax
from t2t_kernels.ragged import Ragged


def coarse_to_fine(
    word_scores: Tensor, record_scores: Tensor, values: Tensor, text: Ragged, table: Ragged, records: Ragged,
    record_tokens: Ragged, within_records: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """α_i = β_i γ_r(i) (Liu et al. 2019, equation 4)."""
    record_of_token = table.pad(record_tokens.locate(values.shape[0])[0]) - records.offsets[:-1, None]
    slots = torch.arange(records.steps, device=values.device)[:, None]
    member = ((record_of_token[:, None] == slots) & table.mask()[:, None])[:, None]  # [rows, 1, records, tokens]
    beta = masked_softmax(text.pad(word_scores)[:, :, None], member if within_records else table.mask()[:, None, None])
    gamma = masked_softmax(text.pad(record_scores), records.mask()[:, None])
    alpha = (beta * gamma[..., None] * member).sum(2)
    context = alpha.to(values.dtype) @ table.pad(values)
    return text.unpad(context, word_scores.shape[0]), text.unpad(alpha, word_scores.shape[0])
