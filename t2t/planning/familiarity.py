"""How closely a template keeps to runs of words that real texts have. Most faults of grammar are runs that none has."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from t2t.planning.templates import NEXT, SIGN

MOST_RUNS = 30_000
# What a run of two tokens costs, and one of three, if real texts have it never, once, or more often.
PAIR_COSTS, TRIPLE_COSTS = (3.0, 0.7, 0.0), (1.0, 0.3, 0.0)


def _runs(template: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    tokens = [SIGN, *(token for token in template if not token.startswith(NEXT)), SIGN]
    return zip(*(tokens[start:] for start in range(size)), strict=False)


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
        cost = self._costs.get
        pairs = sum(cost(pair, PAIR_COSTS[0]) for pair in _runs(template, 2))
        return pairs + sum(cost(triple, TRIPLE_COSTS[0]) for triple in _runs(template, 3))


def learn_familiarity(templates: Iterable[Sequence[str]]) -> Familiarity:
    counts = Counter(run for template in templates for size in (2, 3) for run in _runs(template, size))
    common = counts.most_common(MOST_RUNS)
    tokens = list(dict.fromkeys(token for run, _ in common for token in run))
    indices = {token: index for index, token in enumerate(tokens)}
    return Familiarity(tokens, [[min(uses, 2), *map(indices.__getitem__, run)] for run, uses in common])
