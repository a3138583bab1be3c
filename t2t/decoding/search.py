"""Beam search, for every model and back end. A beam of 1 is greedy search."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from t2t.data.vocabulary import END, START


class Candidates(NamedTuple):
    """The best continuations of each live hypothesis, as `[hypotheses, width]`."""

    log_probabilities: np.ndarray  # -inf where there is none
    ids: np.ndarray
    sources: np.ndarray  # the table token that a candidate would be copied from, or -1


class Stepper(Protocol):
    def advance(
        self, tables: np.ndarray, parents: np.ndarray, history: np.ndarray, width: int, may_end: bool
    ) -> Candidates:
        """Feed each hypothesis the last id of its history.

        Hypotheses are sorted by table. `parents` indexes those of the call before, or at first the tables.
        """


@dataclass(frozen=True)
class Search:
    beam: int
    max_length: int
    min_length: int = 1
    length_penalty: float = 0.0
    faithful: bool = False


class Hypothesis(NamedTuple):
    ids: list[int]  # without START and END
    sources: list[int]
    log_probability: float
    ended: bool  # false if it ran into the maximum length

    def score(self, length_penalty: float) -> float:
        return self.log_probability / (len(self.ids) + 1) ** length_penalty


def ranked(hypotheses: list[Hypothesis], length_penalty: float) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: (not hypothesis.ended, -hypothesis.score(length_penalty)))


def beam_search(stepper: Stepper, table_count: int, search: Search) -> list[list[Hypothesis]]:
    """Return each table's hypotheses, best first.

    A hypothesis that ends keeps its place in the beam, so the beam narrows until a table leaves the batch.
    """
    finished: list[list[Hypothesis]] = [[] for _ in range(table_count)]
    room = np.full(table_count, search.beam)
    tables = parents = np.arange(table_count)
    scores, history, sources = np.zeros(table_count), np.full((table_count, 1), START), np.full((table_count, 1), -1)

    for length in range(search.max_length + 1):
        candidates = stepper.advance(tables, parents, history, search.beam, length >= search.min_length)
        totals = scores[:, None] + candidates.log_probabilities
        parents, columns = _best_per_table(totals, tables, room)
        tables, scores, ids = tables[parents], totals[parents, columns], candidates.ids[parents, columns]
        history = np.column_stack([history[parents], ids])
        sources = np.column_stack([sources[parents], candidates.sources[parents, columns]])

        done = (ids == END) | (length == search.max_length)
        for row in np.flatnonzero(done):
            finished[tables[row]].append(
                Hypothesis(
                    history[row, 1:-1].tolist(), sources[row, 1:-1].tolist(), float(scores[row]), bool(ids[row] == END)
                )
            )
            room[tables[row]] -= 1
        tables, parents, scores, history, sources = (x[~done] for x in (tables, parents, scores, history, sources))
        if not len(tables):
            break
    return [ranked(found, search.length_penalty) for found in finished]


def _best_per_table(totals: np.ndarray, tables: np.ndarray, room: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of as many of each table's best totals as it has room for, sorted by table."""
    width, flat = totals.shape[1], totals.ravel()
    owner = np.repeat(tables, width)
    order = np.lexsort((-flat, owner))
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    return np.divmod(order[(rank < room[owner]) & (flat[order] > -np.inf)], width)
