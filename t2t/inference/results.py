"""What generation gives for a row, and what a user should be warned of."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.faithfulness import Span, Trace
from t2t.errors import Reason
from t2t.inference.search import Search

log = logging.getLogger(__name__)

MOST_REASONS = 8
CUT = Reason.of("its text was cut at --max-length", "Raise it.")


@dataclass(frozen=True)
class Result:
    text: str = ""
    score: float = 0.0  # the log-probability, after the length penalty
    spans: list[Span] = field(default_factory=list)  # what was copied, and from which field
    unsupported: list[str] = field(default_factory=list)  # words that state what the row does not
    truncated: bool = False  # the table was cut, or the text reached the maximum length
    alternatives: list["Result"] = field(default_factory=list)  # the next best, when asked for
    held_back: str = field(default="", kw_only=True)  # why the text is not fit to publish, or why there is none
    omitted: list[str] = field(default_factory=list)  # fields that the text should have said

    @property
    def cure(self) -> str:
        """What to do about `held_back`."""
        return getattr(self.held_back, "cure", "")

    @property
    def flagged(self) -> bool:
        return bool(self.unsupported or self.omitted or self.held_back)

    def is_filled_in(self, search: Search) -> bool:
        """By `--fill`. `--faithful` writes the rest of a text, unless that lacks a field which the user asked for."""
        is_true = search.faithful and not (search.require or self.unsupported or self.held_back)
        return bool(self.text) and (not self.flagged or search.keep_flagged or is_true)


class Written(NamedTuple):
    """A result, with what the network read and wrote."""

    result: Result
    read: list[Record]
    ids: list[int]
    traced: tuple[list[str], Trace] | None = None  # a free text's tokens
    derivation: Sequence[int] = ()  # a derived text's rules
    needs: frozenset[str] = frozenset()  # of a row that is held back: what describing it would teach
    causes: Sequence[str] = ()  # and every reason, of which its result has the first

    def with_alternatives(self, others: list["Written"]) -> "Written":
        if not others:
            return self
        return self._replace(result=replace(self.result, alternatives=[other.result for other in others]))


class Concerns:
    """Counts over any number of rows."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.reasons = Counter[str]()

    def add(self, results: list[Result], empty_rows: int) -> None:
        flagged = [result for result in results if result.flagged]
        self.reasons.update(result.held_back for result in flagged if result.held_back)
        self.counts.update(
            {
                "rows are empty, and get an empty text": empty_rows,
                "rows were truncated: the table passed the model's cut, or the text --max-length": sum(
                    result.truncated for result in results
                ),
                "texts state something that their row lacks; --faithful prevents that": sum(
                    bool(result.unsupported) for result in flagged
                ),
                "texts leave out a field that they should have said": sum(
                    bool(result.omitted and not result.held_back) for result in flagged
                ),
            }
        )

    def list_of_reasons(self) -> str:
        common = self.reasons.most_common(MOST_REASONS)
        others = self.reasons.total() - sum(count for _, count in common)
        counts = [*common, ("other reasons", others)]
        return "".join(f"\n  {count}: {why}. {getattr(why, 'cure', '')}".rstrip() for why, count in counts if count)

    def warn(self) -> None:
        for what, count in self.counts.items():
            if count:
                log.warning("%d %s.", count, what)
        if self.reasons:
            count = self.reasons.total()
            log.warning("%s held back:%s", "1 row is" if count == 1 else f"{count} rows are", self.list_of_reasons())
