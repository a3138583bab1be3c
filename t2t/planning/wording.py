"""Which of a field's values the words around a mention state: yes or no, cheap or dear.

It is a logistic regression on those words, each weighed by its distance. Equal values of different fields share weights,
so a negation that was learned for one column is read in another.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from t2t.planning.descent import descend

BEFORE, AFTER = 14, 3  # words that count on each side
FADING = 0.85
MOST_MENTIONS, MOST_FEATURES = 2500, 600


class Worded(NamedTuple):
    field: str
    value: str
    context: dict[str, float]


def context_of(sentence: Sequence[str], place: int) -> dict[str, float]:
    context = {"": 1.0, sentence[place]: 1.0}
    for distance, word in enumerate(reversed(sentence[max(place - BEFORE, 0) : place])):
        context.setdefault("<" + word, FADING**distance)
        if distance < 2:
            context.setdefault("<<" + word, 1.0)
    for distance, word in enumerate(sentence[place + 1 : place + 1 + AFTER]):
        context.setdefault(">" + word, 0.5**distance)
    return context


@dataclass
class Wording:
    weights: dict[str, dict[str, dict[str, float]]]  # field -> value -> feature -> weight

    def doubts(self, mention: Worded) -> bool:
        """Whether the value is less likely than blind chance would make it."""
        values = self.weights.get(mention.field, {})
        if mention.value not in values:
            return False
        odds = {
            value: np.exp(sum(weights.get(feature, 0) * size for feature, size in mention.context.items()))
            for value, weights in values.items()
        }
        return bool(odds[mention.value] * (len(odds) - 1) * 2 < sum(odds.values()))


def learn_wording(mentions: Sequence[Worded]) -> Wording:
    mentions = mentions[:MOST_MENTIONS]
    classes = [pair for pair, count in Counter((m.field, m.value) for m in mentions).items() if count > 1]
    rivals = Counter(field for field, _ in classes)
    classes = [(field, value) for field, value in classes if rivals[field] > 1]
    columns = {pair: column for column, pair in enumerate(classes)}
    mentions = [mention for mention in mentions if (mention.field, mention.value) in columns]
    if not mentions:
        return Wording({})
    counts = Counter(feature for mention in mentions for feature in mention.context)
    features = {name: row for row, (name, count) in enumerate(counts.most_common(MOST_FEATURES)) if count > 1}
    inputs = np.zeros((len(mentions), len(features)), np.float32)
    for row, mention in zip(inputs, mentions, strict=True):
        for feature in mention.context.keys() & features.keys():
            row[features[feature]] = mention.context[feature]

    fields, values = (np.array(side) for side in zip(*classes, strict=True))
    targets = np.array([columns[mention.field, mention.value] for mention in mentions])
    is_rival = fields[targets, None] == fields
    # A weight is its own part plus the parts of the classes with the same value.
    sharing = (values[:, None] == values) + 0.7 * np.eye(len(classes), dtype=np.float32)

    def gradient(parts: np.ndarray) -> np.ndarray:
        scores = np.where(is_rival, inputs @ (parts @ sharing), -np.inf)
        errors = np.exp(scores - scores.max(1, keepdims=True))
        errors /= errors.sum(1, keepdims=True)
        errors[np.arange(len(targets)), targets] -= 1
        return inputs.T @ errors @ sharing + 0.5 * parts

    learned = descend(gradient, np.zeros((len(features), len(classes)), np.float32)) @ sharing
    weights: dict[str, dict[str, dict[str, float]]] = {}
    for (field, value), column in zip(classes, learned.T.tolist(), strict=True):
        kept = {name: round(weight, 3) for name, weight in zip(features, column, strict=True) if abs(weight) > 0.05}
        weights.setdefault(field, {})[value] = kept
    return Wording(weights)
