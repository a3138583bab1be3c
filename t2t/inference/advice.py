"""Which held-back rows to describe next."""

from collections import Counter
from typing import NamedTuple

MOST_KINDS = 500  # of held-back rows that are weighed, the commonest first
ROWS = 5

Needs = frozenset[str]


class Suggestion(NamedTuple):
    line: int
    name: str
    frees: int  # other rows, if each thing that they lack is learned from it and the rows before it


class Advice:
    def __init__(self) -> None:
        self.counts: Counter[Needs] = Counter()
        self.firsts: dict[Needs, tuple[int, str]] = {}

    def add(self, needs: Needs, line: int, name: str) -> None:
        if needs:
            self.counts[needs] += 1
            self.firsts.setdefault(needs, (line, name))

    def suggestions(self) -> list[Suggestion]:
        """Each is the row that takes the others furthest. A row that still lacks something counts in part."""
        waiting = dict(self.counts.most_common(MOST_KINDS))
        taught: Needs = frozenset()
        chosen: list[Suggestion] = []

        def progress(own: Needs) -> float:
            return sum(count / 2 ** len(needs - taught - own) for needs, count in waiting.items())

        while waiting and len(chosen) < ROWS:
            best = max(waiting, key=progress)
            taught |= best
            chosen.append(Suggestion(*self.firsts[best], sum(n for needs, n in waiting.items() if needs <= taught) - 1))
            waiting = {needs: count for needs, count in waiting.items() if not needs <= taught}
        return chosen

    def describe(self) -> str:
        lines = [
            f"\n  row {line}{name and f': {name}'}" + f", which may free {frees} more" * bool(frees)
            for line, name, frees in self.suggestions()
        ]
        return "Describe these next, and train on with --start-from:" + "".join(lines) if lines else ""
