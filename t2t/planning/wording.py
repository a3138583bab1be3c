"""Which of a field's values the words around a mention state: yes or no, cheap or dear.

It is a logistic regression on those words, each weighed by its distance. Equal values of different fields share
weights, so a negation that was learned for one column is read in another.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

BEFORE, AFTER = 14, 3  # words that count on each side
FADING = 0.9
MOST_SIGNS = 3
STEPS, RATE = 80, 0.5
MOST_MENTIONS, MOST_FEATURES = 2500, 600


class Worded(NamedTuple):
    field: str
    value: str
    before: list[str]  # back to the sentence's start, or to its last such mention
    word: str
    after: list[str]
    earlier_value: str  # that mention's, which may carry on to this one

    @property
    def gap(self) -> str | None:
        return " ".join(self.before) if self.earlier_value else None

    def context(self) -> dict[str, float]:
        context = {"": 1.0, self.word: 1.0, f"={self.earlier_value}": 1.0}
        for distance, other in enumerate(reversed(self.before[-BEFORE:])):
            context.setdefault(f"<{other}", FADING**distance)
            if self.earlier_value:
                context.setdefault(f"={self.earlier_value} {other}", 1.0)
        for distance, other in enumerate(self.after[:AFTER], 1):
            context.setdefault(f">{other}", 0.5**distance)
        return context


@dataclass
class Wording:
    weights: dict[str, dict[str, dict[str, float]]]  # field -> value -> feature -> weight
    links: list[str]  # the gaps over which a value carries on, as in "not on Linux or Mac"

    def doubts(self, mention: Worded) -> bool:
        return self._confidence(mention) < 0.5

    def _confidence(self, mention: Worded) -> float:
        """That the words state this value. Where there are two values, it is a probability."""
        values = self.weights.get(mention.field, {})
        if mention.value not in values:
            return 1
        if mention.gap in self.links and mention.earlier_value in values:
            return 1 if mention.value == mention.earlier_value else 0
        context = mention.context()
        odds = {
            value: math.exp(sum(weights.get(feature, 0) * size for feature, size in context.items()))
            for value, weights in values.items()
        }
        # Many values may mean much the same, so the more there are, the less one needs.
        return odds[mention.value] * (len(odds) - 1) ** 2 / sum(odds.values())


def _links(mentions: Sequence[Worded]) -> list[str]:
    same = Counter(mention.gap for mention in mentions if mention.value == mention.earlier_value)
    uses = Counter(mention.gap for mention in mentions)
    return [
        gap
        for gap, count in same.items()
        if gap is not None and count >= max(0.8 * uses[gap], 2) and len(gap.split()) <= 2
    ]


def _opposites(mentions: Sequence[Worded]) -> list[Worded]:
    """A negated mention without its negation states the other value. Or the company of `not` would pass for it."""
    values: dict[str, set[str]] = defaultdict(set)
    for mention in mentions:
        values[mention.field].add(mention.value)
    opposites = []
    for pair in dict.fromkeys(tuple(sorted(each)) for each in values.values() if len(each) == 2):
        own = [mention for mention in mentions if values[mention.field] == set(pair)]
        signs = {value: _signs_of(value, own) for value in pair}
        negative, positive = sorted(pair, key=lambda value: max(signs[value].values(), default=0), reverse=True)
        if sum(signs[negative].values()) < 0.5:
            continue
        for mention in own:
            plain = [word for word in mention.before if word not in signs[negative]]
            if mention.value == negative and plain != mention.before:
                opposites.append(mention._replace(value=positive, before=plain))
    return opposites


def _signs_of(value: str, mentions: list[Worded]) -> dict[str, float]:
    """A few words that stand before this value alone, each with the further share of its mentions that it explains."""
    left = [mention for mention in mentions if mention.value == value]
    total = len(left)
    elsewhere = Counter(word for mention in mentions if mention.value != value for word in set(mention.before))
    signs = {}
    for _ in range(MOST_SIGNS):
        uses = Counter(word for mention in left for word in dict.fromkeys(mention.before))
        found = [(word, count) for word, count in uses.most_common() if count >= max(3, 6 * elsewhere[word])]
        for word, count in found[:1]:
            signs[word] = count / total
            left = [mention for mention in left if word not in mention.before]
    return signs


def _adagrad(gradient_at: Callable[[np.ndarray], np.ndarray], weights: np.ndarray) -> np.ndarray:
    squares = np.full_like(weights, 0.1)
    for _ in range(STEPS):
        gradient = gradient_at(weights)
        squares += gradient**2
        weights = weights - RATE * gradient / np.sqrt(squares)
    return weights


def learn_wording(mentions: Sequence[Worded]) -> Wording:
    links = _links(mentions)
    mentions = [mention for mention in mentions if mention.gap not in links][:MOST_MENTIONS]
    mentions += _opposites(mentions)
    classes = [pair for pair, count in Counter((m.field, m.value) for m in mentions).items() if count > 1]
    rivals = Counter(field for field, _ in classes)
    classes = [(field, value) for field, value in classes if rivals[field] > 1]
    columns = {pair: column for column, pair in enumerate(classes)}
    mentions = [mention for mention in mentions if (mention.field, mention.value) in columns]
    if not mentions:
        return Wording({}, [])
    contexts = [mention.context() for mention in mentions]
    counts = Counter(feature for context in contexts for feature in context)
    features = {name: row for row, (name, count) in enumerate(counts.most_common(MOST_FEATURES)) if count > 1}
    inputs = np.zeros((len(mentions), len(features)), np.float32)
    for row, context in zip(inputs, contexts, strict=True):
        for feature in context.keys() & features.keys():
            row[features[feature]] = context[feature]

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

    learned = _adagrad(gradient, np.zeros((len(features), len(classes)), np.float32)) @ sharing
    weights: dict[str, dict[str, dict[str, float]]] = {}
    for (field, value), column in zip(classes, learned.T.tolist(), strict=True):
        kept = {name: round(weight, 3) for name, weight in zip(features, column, strict=True) if abs(weight) > 0.05}
        weights.setdefault(field, {})[value] = kept
    return Wording(weights, links)
