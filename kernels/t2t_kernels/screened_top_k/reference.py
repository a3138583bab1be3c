from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.linear_top_k.reference import TopK, best_of, scores_of_chosen


class Screen(NamedTuple):
    """A preview of low rank for the last words of an output layer, its tail. The words before them are its head."""

    projection: Tensor  # [rank, size]
    projection_bias: Tensor  # [rank]
    preview: Tensor  # [tail, rank]
    preview_bias: Tensor  # [tail]
    margins: Tensor  # [tail]: how far a logit may lie above its preview

    def previews(self, hidden: Tensor) -> Tensor:
        return F.linear(F.linear(hidden, self.projection, self.projection_bias), self.preview, self.preview_bias)


def is_among(chosen: Tensor, words: int) -> Tensor:
    """`[rows, words]`, true at each row's chosen words."""
    places = chosen.masked_fill((chosen < 0) | (chosen >= words), words)
    return chosen.new_zeros(len(chosen), words + 1, dtype=torch.bool).scatter_(1, places, True)[:, :words]


def screened_top_k(
    hidden: Tensor, weight: Tensor, bias: Tensor, screen: Screen, k: int, banned: Tensor | None, chosen: Tensor
) -> TopK:
    head = len(weight) - len(screen.preview)
    logits, previews = F.linear(hidden, weight, bias), screen.previews(hidden)
    floors = best_of(logits[:, :head], k, banned)[0][:, -1:]
    picked = (previews + screen.margins >= floors) | is_among(chosen, len(weight))[:, head:]
    scores = torch.cat([logits[:, :head], logits[:, head:].where(picked, previews)], 1).log_softmax(1)
    return TopK(*best_of(scores, k, banned), scores_of_chosen(scores, chosen))
