"""PARENT (Dhingra et al. 2019), with word overlap and λ = 0.5."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

from t2t.metrics.ngrams import ngrams

Tokens = Sequence[str]

SMOOTHING = 1e-5
ORDERS = range(1, 5)


def parent(prediction: Tokens, references: Sequence[Tokens], values: Sequence[Tokens]) -> tuple[float, float, float]:
    """F, precision and recall from 0 to 1, against the reference with the best F. `values` are the records' tokens."""
    in_table = {token for value in values for token in value}.__contains__

    def summarise(tokens: Tokens) -> list[tuple[Counter[tuple[str, ...]], float]]:
        """For each order, the n-grams and their total weight. One's weight is its share of tokens in the table."""
        flags = list(map(in_table, tokens))
        windows = [max(len(tokens) - n + 1, 0) for n in ORDERS]
        return [
            (ngrams(tokens, n), sum(sum(flags[k : k + count]) for k in range(n)) / n)
            for n, count in zip(ORDERS, windows, strict=True)
        ]

    predicted = summarise(prediction)
    table_recall = _table_recall(prediction, values)
    scores = []
    for reference in references:
        precisions, recalls = [], []
        for n, (own, own_weight), (wanted, wanted_weight) in zip(ORDERS, predicted, summarise(reference), strict=True):
            shared = list(own.keys() & wanted.keys())
            if len(own) < own.total():  # some n-gram repeats, so it may match more than once
                shared = [gram for gram in shared for _ in range(min(own[gram], wanted[gram]))]
            shared_weight = sum(map(in_table, itertools.chain.from_iterable(shared))) / n
            precisions.append((own_weight + len(shared) - shared_weight) / own.total() if own else 0)
            recalls.append(shared_weight / wanted_weight if wanted_weight else 1)
        precision = _geometric_mean(precisions) if precisions[0] else 0
        recall = math.sqrt((_geometric_mean(recalls) if recalls[0] else SMOOTHING) * table_recall)
        scores.append((2 * precision * recall / (precision + recall + 1e-8), precision, recall))
    return max(scores, key=lambda score: score[0])


def _geometric_mean(scores: list[float]) -> float:
    return math.prod(score or SMOOTHING for score in scores) ** (1 / len(scores))


def _table_recall(prediction: Tokens, values: Sequence[Tokens]) -> float:
    places: dict[str, int] = {}
    for place, token in enumerate(prediction):
        places[token] = places.get(token, 0) | 1 << place
    full = (1 << len(prediction)) - 1
    total = 0.0
    for value in values:
        # The longest common subsequence, with a row of its table as the bits of one integer. Each zero is a match.
        row = full
        for token in value:
            matched = row & places.get(token, 0)
            row = ((row + matched) | (row - matched)) & full
        total += (len(prediction) - row.bit_count()) / len(value)
    return total / len(values) or SMOOTHING
