"""How closely a template keeps to runs of words that real texts have. Most faults of grammar are runs that none has."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from t2t.data.vocabulary import END, FIRST_WORD, PAD, START, UNKNOWN, Vocabulary
from t2t.planning.roles import FIELD
from t2t.planning.templates import NEXT, SIGN

SILENT = NEXT, SIGN + "worded "
MOST_RUNS, MOST_SHUNNED = 40_000, 5000
# What a run of so many tokens costs if real texts have it never, once, or more often.
COSTS = {2: (3.0, 1.0, 0.0), 3: (1.2, 0.4, 0.0), 4: (0.8, 0.1, 0.0)}
# A run is shunned if chance would give it this often, and texts have it a quarter as often or less.
FEWEST_EXPECTED, RARER = 2, 4
MOST_FOR_SHUNNING = 4  # it costs one for each expected use, as none do under a Poisson law

Run = tuple[str, ...]


def _framed(template: Sequence[str]) -> list[str]:
    return [SIGN, *[token for token in template if not token.startswith(SILENT)], SIGN]


def _id_of(token: str, vocabulary: Vocabulary) -> int:
    if token.startswith(FIELD):
        return vocabulary.word_count + int(*vocabulary.field_ids([token.removeprefix(FIELD)]))
    return START if token == SIGN else int(*vocabulary.word_ids([token]))


def _runs(tokens: list[str], size: int) -> Iterator[Run]:
    return zip(*[tokens[start:] for start in range(size)], strict=False)


@dataclass
class Familiarity:
    tokens: list[str]
    runs: list[list[int]]  # each is its uses, up to 2, and then its tokens' indices
    shunned: list[list[int]] = field(default_factory=list)  # the same, with the uses that chance would give

    def pairs(self) -> set[Run]:
        return {tuple(map(self.tokens.__getitem__, run)) for _, *run in self.runs if len(run) == 2}

    def trie(self, vocabulary: Vocabulary) -> dict[str, np.ndarray] | None:
        """For the search, as csrc/runtime/familiarity.h describes. None if every run is free."""
        if not self.runs:
            return None
        known = self._by_ids(self.runs, vocabulary)
        shunned = self._by_ids(self.shunned, vocabulary)
        last_words = [run[:1] for run in known]
        uses = dict.fromkeys([*last_words, *shunned], 0) | known
        nodes: dict[tuple[int, ...], int] = {(): 0}
        costs = [sum(never for never, _, _ in COSTS.values())]
        parents = []
        for run in sorted(uses, key=lambda run: (len(run), run)):
            if run[:-1] in nodes:
                parents.append(nodes[run[:-1]])
                nodes[run] = len(nodes)
                # A run that reaches the text's start has no longer ones, so it pays for none.
                settled = [size for size in COSTS if size == len(run) or (size > len(run) and run[-1] == START)]
                saved = sum(COSTS[size][0] - COSTS[size][uses[run]] for size in settled)
                added = min(shunned.get(run, 0), MOST_FOR_SHUNNING)
                costs.append(max(costs[parents[-1]] - saved, 0) + added)
        is_silent = [False] * FIRST_WORD + [word.startswith(SILENT) for word in vocabulary.words]
        return {
            "silent": np.packbits(is_silent, bitorder="little"),
            "first_child": 1 + np.searchsorted(parents, np.arange(len(nodes) + 1)),
            "ids": np.array([run[-1] if run else PAD for run in nodes]),
            "costs": np.array(costs, np.float32),
        }

    def _by_ids(self, runs: list[list[int]], vocabulary: Vocabulary) -> dict[tuple[int, ...], int]:
        """Each run's number, by its words from the last backwards."""
        ids = [_id_of(token, vocabulary) for token in self.tokens]
        found: dict[tuple[int, ...], int] = {}
        for number, *run in runs:
            last, *earlier = (ids[index] for index in reversed(run))
            last = END if last == START else last
            if UNKNOWN not in (last, *earlier):
                found[last, *earlier] = number
        return found


def _shunned(counts: Counter[Run]) -> Counter[Run]:
    """With their expected uses. Texts may often have `is a multiplayer` and `a multiplayer mode`, but not as one."""
    continued = Counter[Run]()
    endings: dict[Run, list[Run]] = defaultdict(list)
    for run, uses in counts.items():
        continued[run[:-1]] += uses
        if uses >= FEWEST_EXPECTED and len(run) < max(COSTS):
            endings[run[:-1]].append(run)
    shunned = Counter[Run]()
    for start in itertools.chain.from_iterable(endings.values()):
        middle = start[1:]
        for end in endings.get(middle, ()) if start[-1] != SIGN else ():
            run = *start, end[-1]
            expected = counts[start] * counts[end] / continued[middle]
            if expected >= max(FEWEST_EXPECTED, RARER * counts[run]):
                shunned[run] = round(expected)
    return shunned


def learn_familiarity(templates: Iterable[Sequence[str]]) -> Familiarity:
    counts = Counter(run for tokens in map(_framed, templates) for size in COSTS for run in _runs(tokens, size))
    common = counts.most_common(MOST_RUNS)
    shunned = _shunned(counts).most_common(MOST_SHUNNED)
    tokens = list(dict.fromkeys(token for run, _ in common + shunned for token in run))
    indices = {token: index for index, token in enumerate(tokens)}
    return Familiarity(
        tokens,
        runs=[[min(uses, 2), *map(indices.__getitem__, run)] for run, uses in common],
        shunned=[[expected, *map(indices.__getitem__, run)] for run, expected in shunned],
    )


def plainest_first(templates: Sequence[Sequence[str]]) -> list[int]:
    """The templates' indices, by how well the others predict each of their tokens from the two before."""
    triples = [list(_runs(_framed(template), 3)) for template in templates]
    uses = Counter(triple for own in triples for triple in own)
    chances = Counter(triple[:2] for own in triples for triple in own)
    surprise = [statistics.fmean(math.log(chances[run[:2]] / (uses[run] - 0.9)) for run in own) for own in triples]
    return sorted(range(len(templates)), key=surprise.__getitem__)
