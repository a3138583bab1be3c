import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.linear_top_k.reference import TopK, best_of, scores_of_chosen

GROUP = 64  # words
ALLOWANCE = 1  # for the log of the tail's mass, which the head's softmax lacks


class Screen(NamedTuple):
    """A preview of low rank for the last words of an output layer, its tail. The words before them are its head.

    The preview's first `rank // 2` columns are its weak half.
    """

    projection: Tensor  # [rank, size]
    projection_bias: Tensor  # [rank]
    preview: Tensor  # [tail, rank]
    preview_bias: Tensor  # [tail]
    margins: Tensor  # [tail]: how far a logit may lie above its preview

    def previews(self, hidden: Tensor) -> Tensor:
        return F.linear(F.linear(hidden, self.projection, self.projection_bias), self.preview, self.preview_bias)


class Beams(NamedTuple):
    """Rows as a search's hypotheses. Neighbouring rows with one id form a beam, which keeps its k best extensions."""

    ids: Tensor  # [rows] of int64
    scores: Tensor  # [rows]: log-probabilities so far


def floors_of(head_logits: Tensor, k: int, banned: Tensor | None, beams: Beams | None) -> Tensor:
    """`[rows, 1]`: the k-th best logit of the head.

    In a beam it rises to the logit that would make one of the k best extensions, though never past the row's best.
    """
    best = best_of(head_logits, k, banned)[0]
    if beams is None or not len(best):
        return best[:, -1:]
    shifts = beams.scores[:, None] - head_logits.logsumexp(1, keepdim=True)
    extensions = (best + shifts).split(beams.ids.unique_consecutive(return_counts=True)[1].tolist())
    last_kept = torch.cat([own.flatten().topk(k).values[-1].expand(len(own), 1) for own in extensions])
    return (last_kept - shifts - ALLOWANCE).minimum(best[:, :1]).fmax(best[:, -1:])


def is_among(chosen: Tensor, words: int) -> Tensor:
    """`[rows, words]`, true at each row's chosen words."""
    places = chosen.masked_fill((chosen < 0) | (chosen >= words), words)
    return chosen.new_zeros(len(chosen), words + 1, dtype=torch.bool).scatter_(1, places, True)[:, :words]


def groups_of(points: Tensor, words: Tensor) -> list[Tensor]:
    """The leaves of a k-d tree. All but the last are full."""
    if len(words) <= GROUP:
        return [words]
    words = words.sort().values
    words = words[points[words, points[words].var(0).argmax()].argsort(stable=True)]
    middle = math.ceil(len(words) / GROUP) // 2 * GROUP
    return groups_of(points, words[:middle]) + groups_of(points, words[middle:])


def stand_ins(hidden: Tensor, screen: Screen, floors: Tensor, picked: Tensor) -> Tensor:
    """`[rows, groups]`: the log of the mass that stands in for the words that are not picked.

    It is one estimate for a group in which no preview can come within its margin of the floor. Both here and in
    `word_stand_ins`, the bound is Cauchy and Schwarz's, and an estimate adds half the variance of what it leaves out.
    """
    projected = F.linear(hidden, screen.projection, screen.projection_bias)
    tops = screen.preview_bias + screen.margins
    groups = groups_of(torch.column_stack([screen.preview, tops]), torch.arange(len(tops), device=tops.device))
    offsets = [screen.preview[words] - screen.preview[words].mean(0) for words in groups]
    scales = (torch.cat(offsets).double().square().mean(0) + 1e-20) ** 0.25  # which make the bounds tightest
    reaches, mean_squares = (projected * scales).norm(dim=1), mean_square(projected, scales)
    found = []
    for words, own in zip(groups, offsets, strict=True):
        centre = projected @ screen.preview[words].mean(0)
        slack = (own / scales).norm(dim=1).max() * reaches
        variance = own.square().sum(1).mean() * mean_squares
        estimate = centre + screen.preview_bias[words].logsumexp(0) + torch.minimum(variance / 2, slack)
        is_open = centre + tops[words].max() + slack >= floors[:, 0]
        logits = word_stand_ins(projected, screen, words, floors, scales).masked_fill(picked[:, words], -torch.inf)
        found.append(logits.logsumexp(1).where(is_open, estimate.to(logits.dtype)))
    return torch.stack(found, 1)


def word_stand_ins(projected: Tensor, screen: Screen, words: Tensor, floors: Tensor, scales: Tensor) -> Tensor:
    """One group's previews, or estimates from their strong half where the weak one cannot reach the floor."""
    half = len(scales) // 2
    weak, weak_states = screen.preview[words, :half], projected[:, :half]
    strong_parts = F.linear(projected[:, half:], screen.preview[words, half:], screen.preview_bias[words])
    slack = (weak / scales[:half]).norm(dim=1) * (weak_states * scales[:half]).norm(dim=1, keepdim=True)
    bounds = strong_parts + screen.margins[words] + slack
    variance = weak.square().sum(1).mean() * mean_square(weak_states, scales[:half])
    estimates = torch.minimum(strong_parts + variance[:, None] / 2, bounds).to(projected.dtype)
    return (strong_parts + weak_states @ weak.T).where(bounds >= floors, estimates)


def mean_square(projected: Tensor, scales: Tensor) -> Tensor:
    """Of each row, with each dimension weighted by the words' variance within a group."""
    return (projected.square() * (scales**4 / (scales**4).sum())).sum(1)


def screened_top_k(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor,
    screen: Screen,
    k: int,
    banned: Tensor | None,
    chosen: Tensor,
    beams: Beams | None,
) -> TopK:
    head = len(weight) - len(screen.preview)
    logits = F.linear(hidden, weight, bias)
    floors = floors_of(logits[:, :head], k, banned, beams)
    picked = (screen.previews(hidden) + screen.margins >= floors) | is_among(chosen, len(weight))[:, head:]
    scored = [logits[:, :head], logits[:, head:].masked_fill(~picked, -torch.inf)]
    scores = torch.cat([*scored, stand_ins(hidden, screen, floors, picked)], 1).log_softmax(1)[:, : len(weight)]
    return TopK(*best_of(scores, k, banned), scores_of_chosen(scores, chosen))
