"""How closely a template keeps to runs of words that real texts have. Most faults of grammar are runs that none has."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from t2t.planning.templates import NEXT, SIGN

SILENT = NEXT, SIGN + "worded "
MOST_RUNS = 40_000
# What a run of so many tokens costs if real texts have it never, once, or more often.
COSTS = {2: (3.0, 1.0, 0.0), 3: (1.2, 0.4, 0.0), 4: (0.8, 0.1, 0.0)}


def _framed(template: Sequence[str]) -> list[str]:
    return [SIGN, *[token for token in template if not token.startswith(SILENT)], SIGN]


def _runs(tokens: list[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*[tokens[start:] for start in range(size)], strict=False)


@dataclass
class Familiarity:
    tokens: list[str]
    runs: list[list[int]]  # each is its uses, up to 2, and then its tokens' indices

    def __post_init__(self) -> None:
        self._costs = {tuple(map(self.tokens.__getitem__, run)): COSTS[len(run)][uses] for uses, *run in self.runs}

    def strangeness(self, template: Sequence[str]) -> float:
        tokens = _framed(template)
        return sum(
            sum(map(self._costs.get, _runs(tokens, size), itertools.repeat(costs[0]))) for size, costs in COSTS.items()
        )


def learn_familiarity(templates: Iterable[Sequence[str]]) -> Familiarity:
    counts = Counter(run for tokens in map(_framed, templates) for size in COSTS for run in _runs(tokens, size))
    common = counts.most_common(MOST_RUNS)
    tokens = list(dict.fromkeys(token for run, _ in common for token in run))
    indices = {token: index for index, token in enumerate(tokens)}
    return Familiarity(tokens, [[min(uses, 2), *map(indices.__getitem__, run)] for run, uses in common])


def plainest_first(templates: Sequence[Sequence[str]]) -> list[int]:
    """The templates' indices, by how well the others predict each of their tokens from the two before."""
    triples = [list(_runs(_framed(template), 3)) for template in templates]
    uses = Counter(triple for own in triples for triple in own)
    chances = Counter(triple[:2] for own in triples for triple in own)
    surprise = [statistics.fmean(math.log(chances[run[:2]] / (uses[run] - 0.9)) for run in own) for own in triples]
    return sorted(range(len(templates)), key=surprise.__getitem__)
