"""The order in which to say a row's facts.

A log-linear model picks each next fact from those that are left. It sees the two before, and which facts the choice
would put off. A fact is known by its field, and by its value where that recurs.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from t2t.planning.descent import descend
from t2t.planning.planner import Plan, value_key

NONE, BEGINNING, ANY, FIRST_KEY = range(4)
FOLLOWS, FOLLOWS_NEXT, PRECEDES = range(3)  # the tables of weights
AT_THE_BEGINNING = NONE, BEGINNING, NONE
MOST_KEYS = 250
MOST_PAIRS = 1_000_000  # of facts, in one array
BEAM = 8

Ids = tuple[tuple[int, int, int], ...]  # each step as any step, as its field, and as its value


@dataclass
class Ordering:
    keys: list[str]
    weights: list[list[float]]  # each [table, earlier key, later key, weight]

    def __post_init__(self) -> None:
        self._ids = {key: index for index, key in enumerate(self.keys, FIRST_KEY)}
        size = FIRST_KEY + len(self.keys)
        self._tables = np.zeros((3, size, size), np.float32)
        for table, earlier, later, weight in self.weights:
            self._tables[int(table), int(earlier), int(later)] = weight

    def ids(self, plan: Plan) -> Ids:
        return tuple((ANY, self._ids.get(fact.field, NONE), self._ids.get(value_key(fact), NONE)) for fact, _ in plan)

    def orders(self, plans: Sequence[Plan], count: int = 1) -> list[list[list[int]]]:
        """The best orders of each plan's steps, as indices, best first."""
        ids = list(map(self.ids, plans))
        by_size = defaultdict(list)
        for key in dict.fromkeys(ids):
            by_size[len(key)].append(key)
        found: dict[Ids, list[list[int]]] = {(): [[]]}
        beam = max(BEAM, count)
        for size, keys in by_size.items():
            chunk = max(MOST_PAIRS // (size * (size + beam) + 1), 1)
            for start in range(0, len(keys) if size else 0, chunk):
                part = keys[start : start + chunk]
                found.update(zip(part, self._search(np.array(part), beam)[:, :count].tolist(), strict=True))
        return [found[key] for key in ids]

    def _search(self, ids: np.ndarray, beam: int) -> np.ndarray:
        """`[rows, steps, 3]` to `[rows, orders, steps]`."""
        rows, size, _ = ids.shape
        row = np.arange(rows)[:, None]
        padded = np.concatenate([ids, np.tile(AT_THE_BEGINNING, (rows, 1, 1))], 1)  # so that step -1 is the beginning
        follows, follows_next, precedes = (_pair_scores(table, padded) for table in self._tables)
        precedes = precedes[:, :size, :size] * (1 - np.eye(size, dtype=np.float32))
        orders = np.full((rows, 1, 2), -1)
        totals = np.zeros((rows, 1), np.float32)
        left = np.ones((rows, 1, size), np.float32)
        for step in range(size):
            scores = (follows[row, orders[..., -1]] + follows_next[row, orders[..., -2]])[..., :size]
            scores = np.where(left, scores + np.einsum("rbk,rjk->rbj", left, precedes), -np.inf)
            scores -= scores.max(2, keepdims=True)
            scores += totals[..., None] - np.log(np.exp(scores).sum(2, keepdims=True))
            width = min(beam, orders.shape[1] * (size - step))
            best = np.argsort(-scores.reshape(rows, -1), 1, kind="stable")[:, :width]
            parents, chosen = np.divmod(best, size)
            totals = scores[row, parents, chosen]
            orders = np.concatenate([orders[row, parents], chosen[..., None]], 2)
            left = left[row, parents]
            left[row, np.arange(width), chosen] = 0
        return orders[..., 2:]


def _pair_scores(table: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """`[rows, earlier step, later step]`."""
    return table[ids[:, :, None, :, None], ids[:, None, :, None, :]].sum((3, 4))


def learn_ordering(plans: Sequence[Plan]) -> Ordering:
    counts = Counter(key for plan in plans for fact, _ in plan for key in (fact.field, value_key(fact)))
    keys = [key for key, count in counts.most_common(MOST_KEYS) if count >= (5 if "\n" in key else 1)]
    untrained = Ordering(keys, [])
    size = FIRST_KEY + len(keys)
    by_size: dict[int, list[Ids]] = defaultdict(list)
    pairs = 0
    for plan in random.Random(0).sample(plans, len(plans)):
        pairs += 9 * len(plan) ** 2
        if len(plan) > 1 and (pairs < MOST_PAIRS or not by_size):
            by_size[len(plan)].append(untrained.ids(plan))
    groups = [_Choices(np.array(group), size) for group in by_size.values()]
    is_field = np.array([True] * FIRST_KEY + ["\n" not in key for key in keys])
    decay = np.where(is_field[:, None] & is_field, 2.0, 8.0)  # a value must show that it differs from its field
    decay[ANY] = decay[:, ANY] = 0.5

    def gradient(tables: np.ndarray) -> np.ndarray:
        total = sum((group.gradient(tables) for group in groups), decay * tables)
        total[:, NONE] = total[:, :, NONE] = 0
        return total

    tables = descend(gradient, np.zeros((3, size, size)))
    places = np.argwhere(np.abs(tables) > 0.02).tolist()
    return Ordering(keys, [[*place, round(float(tables[tuple(place)]), 3)] for place in places])


class _Choices:
    """Plans of one length, each in its text's order. At step t, the facts from t on are left, and t is the choice."""

    def __init__(self, ids: np.ndarray, keys: int) -> None:
        rows, self.size, _ = ids.shape
        padded = np.concatenate([np.tile(AT_THE_BEGINNING, (rows, 2, 1)), ids], 1)
        earlier = {FOLLOWS: padded[:, 1:-1], FOLLOWS_NEXT: padded[:, :-2], PRECEDES: ids}
        # [table, pair of keys, rows, earlier step, later step], as indices into the flat weights
        self.places = np.array(
            [
                [(table * keys + first[:, :, None, a]) * keys + ids[:, None, :, b] for a in range(3) for b in range(3)]
                for table, first in earlier.items()
            ]
        )

    def gradient(self, tables: np.ndarray) -> np.ndarray:
        is_left = np.triu(np.ones((self.size, self.size)))
        is_other = 1 - np.eye(self.size)
        follows, follows_next, precedes = tables.ravel()[self.places].sum(1)
        scores = np.where(is_left, follows + follows_next + is_left @ (precedes * is_other).swapaxes(1, 2), -np.inf)
        errors = np.exp(scores - scores.max(2, keepdims=True))
        errors = errors / errors.sum(2, keepdims=True) - np.eye(self.size)
        parts = np.array([errors, errors, (errors.swapaxes(1, 2) @ is_left) * is_other])[:, None]
        flat = np.bincount(self.places.ravel(), np.broadcast_to(parts, self.places.shape).ravel(), tables.size)
        return flat.reshape(tables.shape)
