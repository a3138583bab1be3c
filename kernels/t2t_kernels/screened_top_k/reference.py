import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.linear_top_k.reference import TopK, best_of, scores_of_chosen

GROUP = 64  # words
MOST_ESTIMATED = 0.05  # of a group's mass, over that of a word at the floor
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
    sizes = beams.ids.unique_consecutive(return_counts=True)[1].tolist()
    extensions = (best + shifts).nan_to_num(-torch.inf, torch.inf, -torch.inf).split(sizes)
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

    One estimate serves for a light group in which no preview can come within its margin of the floor. It is the mass at
    the group's centre, raised by half the previews' variance. Any other group has its previews' mass.
    """
    projected = F.linear(hidden, screen.projection, screen.projection_bias)
    previews, tops = screen.previews(hidden).masked_fill(picked, -torch.inf), screen.preview_bias + screen.margins
    groups = groups_of(torch.column_stack([screen.preview, tops]), torch.arange(len(tops), device=tops.device))
    offsets = [screen.preview[words] - screen.preview[words].mean(0) for words in groups]
    variances = torch.cat(offsets).double().square().mean(0) + 1e-20
    scales = variances**0.25  # which make the bounds tightest
    reaches, mean_squares = (projected * scales).norm(dim=1), projected.square().double() @ variances / variances.sum()
    is_reaching = word_bounds(projected, screen, scales) >= floors
    found = []
    for words, own in zip(groups, offsets, strict=True):
        centre = projected @ screen.preview[words].mean(0)
        slack = (own / scales).norm(dim=1).max() * reaches  # by the Cauchy-Schwarz inequality
        variance = own.square().sum(1).mean() * mean_squares
        estimate = centre + screen.preview_bias[words].logsumexp(0) + torch.minimum(variance / 2, slack)
        may_reach = (centre + tops[words].max() + slack >= floors[:, 0]) & is_reaching[:, words].any(1)
        is_heavy = (estimate - floors[:, 0]).exp() >= MOST_ESTIMATED
        found.append(previews[:, words].logsumexp(1).where(may_reach | is_heavy, estimate.to(previews.dtype)))
    return torch.stack(found, 1)


def word_bounds(projected: Tensor, screen: Screen, scales: Tensor) -> Tensor:
    """`[rows, tail]`: above each preview plus its margin, from its strong half and the norms of its weak one."""
    half = len(scales) // 2
    strong_parts = F.linear(projected[:, half:], screen.preview[:, half:], screen.preview_bias)
    radii = (screen.preview[:, :half] / scales[:half]).norm(dim=1)
    return strong_parts + screen.margins + radii * (projected[:, :half] * scales[:half]).norm(dim=1, keepdim=True)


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
