"""PARENT (Dhingra et al. 2019), with word overlap and λ = 0.5."""

import math
from collections.abc import Sequence

from t2t.metrics.ngrams import ngrams

Tokens = Sequence[str]

SMOOTHING = 1e-5
ORDERS = range(1, 5)


def parent(prediction: Tokens, references: Sequence[Tokens], values: Sequence[Tokens]) -> tuple[float, float, float]:
    """F, precision and recall from 0 to 1, each against its best reference. `values` are the records' tokens."""
    in_table = {token for value in values for token in value}.__contains__

    def weighed(tokens: Tokens) -> list[dict[tuple[str, ...], tuple[int, float]]]:
        """For each order, each n-gram's count and the share of its tokens that the table has."""
        return [
            {gram: (count, sum(map(in_table, gram)) / n) for gram, count in ngrams(tokens, n).items()} for n in ORDERS
        ]

    predicted, table_recall, scores = weighed(prediction), _table_recall(prediction, values), []
    for reference in references:
        precisions, recalls = [], []
        for own, wanted in zip(predicted, weighed(reference), strict=True):
            shared = [(min(own[gram][0], wanted[gram][0]), own[gram][1]) for gram in own if gram in wanted]
            entailed = sum(count * w for count, w in own.values()) + sum(m * (1 - w) for m, w in shared)
            expected = sum(count * w for count, w in wanted.values())
            precisions.append(entailed / sum(count for count, _ in own.values()) if own else 0)
            recalls.append(sum(m * w for m, w in shared) / expected if expected else 1)
        precision = _geometric_mean(precisions) if precisions[0] else 0
        recall = math.sqrt((_geometric_mean(recalls) if recalls[0] else SMOOTHING) * table_recall)
        scores.append((2 * precision * recall / (precision + recall + 1e-8), precision, recall))
    f, precision, recall = map(max, zip(*scores, strict=True))
    return f, precision, recall


def _geometric_mean(scores: list[float]) -> float:
    return math.prod(score or SMOOTHING for score in scores) ** (1 / len(scores))


def _table_recall(prediction: Tokens, values: Sequence[Tokens]) -> float:
    places: dict[str, int] = {}
    for place, token in enumerate(prediction):
        places[token] = places.get(token, 0) | 1 << place
    full, total = (1 << len(prediction)) - 1, 0.0
    for value in values:
        # The longest common subsequence, with a row of its table as the bits of one integer. Each zero is a match.
        row = full
        for token in value:
            matched = row & places.get(token, 0)
            row = ((row + matched) | (row - matched)) & full
        total += (len(prediction) - row.bit_count()) / len(value)
    return total / len(values) or SMOOTHING
