"""All that planning has learned of a corpus. It is saved with the vocabulary, as plain JSON."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from t2t.data.corpus import Record
from t2t.planning.agreement import Agreement
from t2t.planning.alignment import Aligner
from t2t.planning.cues import Cues
from t2t.planning.familiarity import Familiarity
from t2t.planning.fields import Fields
from t2t.planning.ordering import Ordering
from t2t.planning.planner import Plan, Planner, Step
from t2t.planning.spelling import Spelling
from t2t.planning.templates import VALUE, shape_of
from t2t.planning.wording import Wording


@dataclass
class Knowledge:
    aligner: Aligner
    planner: Planner
    orderings: list[Ordering]  # the texts' own and then any from a rehearsal, or none if the model chooses the order
    spelling: Spelling
    agreement: Agreement
    familiarity: Familiarity

    def __post_init__(self) -> None:
        self._inflected = {key.partition("\n")[0] for key in self.spelling.inflections}
        self._inflected.update(filter(self.aligner.cues.agreeing_words, self.aligner.fields.closed))

    @property
    def ordering(self) -> Ordering | None:
        return self.orderings[-1] if self.orderings else None

    @property
    def is_rehearsed(self) -> bool:
        return len(self.orderings) > 1

    def before_rehearsal(self) -> "Knowledge":
        return replace(self, orderings=self.orderings[:1])

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Knowledge":
        parts = saved["aligner"]
        return cls(
            Aligner(Fields(**parts["fields"]), Cues(**parts["cues"]), Wording(**parts["wording"]), parts["glue"]),
            Planner(**saved["planner"]),
            [Ordering(**ordering) for ordering in saved["orderings"]],
            Spelling(**saved["spelling"]),
            Agreement(**saved["agreement"]),
            Familiarity(**saved["familiarity"]),
        )

    def plan(self, table: list[Record], required: Collection[str] = ()) -> Plan:
        """The steps, not yet in order."""
        return tuple(self.planner.steps(self.aligner.fields.facts_of(table), required))

    def hint(self, step: Step, by_name: bool = True) -> str:
        """What the model is told of a value."""
        if by_name and self.aligner.fields.is_closed(step.fact):
            return VALUE + step.fact.value
        return shape_of(step.fact, step.fact.field in self._inflected)
