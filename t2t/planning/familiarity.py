"""How closely a template keeps to runs of words that real texts have. Most faults of grammar are runs that none has."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from t2t.planning.templates import NEXT, SIGN

MOST_RUNS = 30_000
# What a run of two tokens costs, and one of three, if real texts have it never, once, or more often.
PAIR_COSTS, TRIPLE_COSTS = (3.0, 0.7, 0.0), (1.0, 0.3, 0.0)


def _runs(template: Sequence[str]) -> tuple[Iterable[tuple[str, ...]], Iterable[tuple[str, ...]]]:
    """Its pairs and its triples."""
    tokens = [SIGN, *[token for token in template if not token.startswith(NEXT)], SIGN]
    return itertools.pairwise(tokens), zip(tokens, tokens[1:], tokens[2:], strict=False)


@dataclass
class Familiarity:
    tokens: list[str]
    runs: list[list[int]]  # each is its uses, up to 2, and then its tokens' indices

    def __post_init__(self) -> None:
        self._costs = {
            tuple(self.tokens[index] for index in run): (PAIR_COSTS if len(run) == 2 else TRIPLE_COSTS)[uses]
            for uses, *run in self.runs
        }

    def strangeness(self, template: Sequence[str]) -> float:
        pairs, triples = _runs(template)
        total = sum(map(self._costs.get, pairs, itertools.repeat(PAIR_COSTS[0])))
        return total + sum(map(self._costs.get, triples, itertools.repeat(TRIPLE_COSTS[0])))


def learn_familiarity(templates: Iterable[Sequence[str]]) -> Familiarity:
    counts = Counter(run for template in templates for runs in _runs(template) for run in runs)
    common = counts.most_common(MOST_RUNS)
    tokens = list(dict.fromkeys(token for run, _ in common for token in run))
    indices = {token: index for index, token in enumerate(tokens)}
    return Familiarity(tokens, [[min(uses, 2), *map(indices.__getitem__, run)] for run, uses in common])


def plainest_first(templates: Sequence[Sequence[str]]) -> list[int]:
    """The templates' indices, by how well the others predict each of their tokens from the two before."""
    triples = [list(_runs(template)[1]) for template in templates]
    uses = Counter(triple for own in triples for triple in own)
    chances = Counter(triple[:2] for own in triples for triple in own)
    surprise = [statistics.fmean(math.log(chances[run[:2]] / (uses[run] - 0.9)) for run in own) for own in triples]
    return sorted(range(len(templates)), key=surprise.__getitem__)
