"""Fitting a screen to the hidden states that an output layer really gets."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.screened_top_k.reference import Screen, is_among

HEAD, RANKS = 512, (32, 64, 96, 128)
BEAMS = (1, 5)
MISSED = 0.001  # best words a row that may lie outside their margins
LEAST_SPREADS = 3.0  # in a margin
PICK_COST = 64  # a multiply-add with a row that is fetched alone, in those of a packed product
CHUNK = 256  # rows of logits at a time


class _Contenders(NamedTuple):
    """The tail's words that are among a row's best, and are not its own."""

    rows: Tensor
    words: Tensor
    floors: Tensor  # of every row


@torch.no_grad()
def fit_screen(weight: Tensor, bias: Tensor, hidden: Tensor, chosen: Tensor) -> Screen | None:
    """The cheapest screen that hardly ever misses a best word of these rows, or None if none halves the work.

    The vocabulary starts with its commonest words. hidden: [rows, size], some thousands of them.
    chosen: [rows, width], each row's own words, which are always scored.
    """
    words, size = weight.shape
    if words <= 2 * HEAD or len(hidden) < 2:
        return None
    contenders = list(_contenders(weight, bias, hidden, chosen))
    own = float(((chosen >= HEAD) & (chosen < words)).sum()) / len(hidden)
    best, least = None, words * size / 2
    for screen in _previews(weight[HEAD:], bias[HEAD:], hidden):
        screen = screen._replace(margins=screen.margins * max(_spreads_needed(screen, hidden, c) for c in contenders))
        ceilings = screen.previews(hidden[:CHUNK]) + screen.margins
        picks = own + float((ceilings >= contenders[-1].floors[:CHUNK, None]).sum()) / len(ceilings)
        cost = (HEAD + PICK_COST * picks) * size + screen.projection.numel() + screen.preview.numel()
        if cost < least:
            best, least = screen, cost
    return best


def _previews(weight: Tensor, bias: Tensor, hidden: Tensor) -> Iterator[Screen]:
    """For each rank, the one with the least squared error on these states. A margin is its word's error's spread."""
    mean = hidden.mean(0)
    variances, axes = torch.linalg.eigh(hidden.T.double().cov())
    spreads = (variances.clamp(min=0) + 1e-6 * variances[-1] + 1e-30).sqrt()
    whitened = weight @ (axes * spreads).float()  # the same layer, for states of unit variance in every direction
    _, directions = torch.linalg.eigh((whitened.T @ whitened).double())
    for rank in (rank for rank in RANKS if rank < len(mean)):
        kept = directions[:, -rank:]
        projection, preview = ((axes / spreads) @ kept).T.float().contiguous(), whitened @ kept.float()
        errors = (whitened.norm(dim=1).square() - preview.norm(dim=1).square()).clamp(min=1e-6)
        # Half the error's variance makes exp(preview) an unbiased estimate of exp(logit).
        yield Screen(projection, -projection @ mean, preview, bias + weight @ mean + errors / 2, errors.sqrt())


def _contenders(weight: Tensor, bias: Tensor, hidden: Tensor, chosen: Tensor) -> Iterator[_Contenders]:
    """For each of the beams."""
    of_head, of_tail = [], []
    for part, own in zip(hidden.split(CHUNK), chosen.split(CHUNK), strict=True):
        logits = F.linear(part, weight, bias)
        of_head.append(logits[:, :HEAD].topk(max(BEAMS)).values)
        best = logits.topk(max(BEAMS)).indices
        of_tail.append(best.masked_fill(is_among(own, len(weight)).gather(1, best), 0) - HEAD)
    floors, words = torch.cat(of_head), torch.cat(of_tail)
    for beam in BEAMS:
        rows, places = (words[:, :beam] >= 0).nonzero(as_tuple=True)
        yield _Contenders(rows, words[rows, places], floors[:, beam - 1])


def _spreads_needed(screen: Screen, hidden: Tensor, contenders: _Contenders) -> float:
    """The errors have long tails, just where a rare word is wanted, so the margin is measured and not derived."""
    rows, words, floors = contenders
    projected = F.linear(hidden[rows], screen.projection, screen.projection_bias)
    previews = (projected * screen.preview[words]).sum(1) + screen.preview_bias[words]
    needed = ((floors[rows] - previews) / screen.margins[words]).sort(descending=True).values
    return max(needed[int(MISSED * len(hidden)) :][:1].sum().item(), LEAST_SPREADS)
