"""All that planning has learned of a corpus. It is saved with the vocabulary, as plain JSON."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from t2t.data.corpus import Record
from t2t.planning.agreement import Agreement
from t2t.planning.alignment import Aligner
from t2t.planning.cues import Cues
from t2t.planning.fields import Fields
from t2t.planning.ordering import Ordering
from t2t.planning.planner import Plan, Planner, Step
from t2t.planning.spelling import Spelling
from t2t.planning.templates import SIGN, VALUE, markers, record_of, shape_of
from t2t.planning.wording import Wording


@dataclass
class Knowledge:
    aligner: Aligner
    planner: Planner
    ordering: Ordering
    spelling: Spelling
    agreement: Agreement
    followers: dict[str, list[str]]  # the tokens that real templates have after each token

    def __post_init__(self) -> None:
        self._inflected = {key.partition("\n")[0] for key in self.spelling.inflections}
        self._pairs = {(first, second) for first, seconds in self.followers.items() for second in seconds}

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Knowledge":
        parts = saved["aligner"]
        return cls(
            Aligner(Fields(**parts["fields"]), Cues(**parts["cues"]), Wording(**parts["wording"]), parts["glue"]),
            Planner(**saved["planner"]),
            Ordering(**saved["ordering"]),
            Spelling(**saved["spelling"]),
            Agreement(**saved["agreement"]),
            saved["followers"],
        )

    def hint(self, step: Step, by_name: bool = True) -> str:
        """What the model is told of a value."""
        if by_name and self.aligner.fields.is_closed(step.fact):
            return VALUE + step.fact.value
        return shape_of(step.fact, step.fact.field in self._inflected)

    def table_of(self, plan: Plan) -> list[Record]:
        return [record_of(step, marker, self.hint(step)) for step, marker in zip(plan, markers(plan), strict=True)]

    def unseen_pairs(self, template: Sequence[str]) -> int:
        """How many neighbours no real text has had. Most faults of grammar are among them."""
        return sum(1 for pair in neighbours(template) if pair not in self._pairs)


def neighbours(template: Sequence[str]) -> "itertools.pairwise[tuple[str, str]]":
    return itertools.pairwise([SIGN, *template, SIGN])
