"""How closely a template keeps to runs of words that real texts have. Most faults of grammar are runs that none has."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from t2t.data.vocabulary import END, FIRST_WORD, PAD, START, UNKNOWN, Vocabulary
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

    def trie(self, vocabulary: Vocabulary) -> dict[str, np.ndarray] | None:
        """For the search, as csrc/runtime/familiarity.h describes. None if every run is free."""
        if not self.runs:
            return None
        uses = self._uses_by_ids(vocabulary)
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
                costs.append(max(costs[parents[-1]] - saved, 0))
        is_silent = [False] * FIRST_WORD + [word.startswith(SILENT) for word in vocabulary.words]
        return {
            "silent": np.packbits(is_silent, bitorder="little"),
            "first_child": 1 + np.searchsorted(parents, np.arange(len(nodes) + 1)),
            "ids": np.array([run[-1] if run else PAD for run in nodes]),
            "costs": np.array(costs, np.float32),
        }

    def _uses_by_ids(self, vocabulary: Vocabulary) -> dict[tuple[int, ...], int]:
        """Each run from its last word backwards, and that word alone."""
        ids = [START if token == SIGN else int(*vocabulary.word_ids([token])) for token in self.tokens]
        found: dict[tuple[int, ...], int] = {}
        for uses, *run in self.runs:
            last, *earlier = (ids[index] for index in reversed(run))
            last = END if last == START else last
            if UNKNOWN not in (last, *earlier):
                found[last,] = uses
                found[last, *earlier] = uses
        return found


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
