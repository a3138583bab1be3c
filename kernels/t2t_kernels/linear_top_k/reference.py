from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.operators import accumulator_dtype


class TopK(NamedTuple):
    scores: Tensor  # [rows, k] log-probabilities, best first; -inf where no more words are allowed
    words: Tensor  # [rows, k]; -1 there
    chosen_scores: Tensor  # [rows, width]


def best_of(scores: Tensor, k: int, banned: Tensor | None) -> tuple[Tensor, Tensor]:
    """The k best of each row's `[words]` scores that are not banned, and their words."""
    if banned is not None:
        word = torch.arange(scores.shape[1], device=scores.device)
        scores = scores.masked_fill((banned[:, word // 8] >> word % 8 & 1).bool(), -torch.inf)
    best, words = F.pad(scores, (0, k), value=-torch.inf).topk(k)
    return best, words.masked_fill(best == -torch.inf, -1)


def scores_of_chosen(scores: Tensor, chosen: Tensor) -> Tensor:
    known = (chosen >= 0) & (chosen < scores.shape[1])
    return scores.gather(1, chosen * known).masked_fill(~known, -torch.inf)


def linear_top_k(hidden: Tensor, weight: Tensor, bias: Tensor, k: int, banned: Tensor | None, chosen: Tensor) -> TopK:
    scores = (F.linear(hidden, weight).to(accumulator_dtype(hidden.dtype)) + bias).log_softmax(1)
    return TopK(*best_of(scores, k, banned), scores_of_chosen(scores, chosen))
