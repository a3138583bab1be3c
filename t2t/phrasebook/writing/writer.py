"""From a row to its text, or to the questions that hold it back."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.phrasebook.writing import reasons
from t2t.phrasebook.writing.derivation import Counts, Draft, facts_of
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.planner import SIGN, Cells, Plan, Planner, row_of
from t2t.phrasebook.writing.questions import Obstacle, Questions
from t2t.phrasebook.writing.realisation import Realiser


class Outcome(NamedTuple):
    """Of all the rows that share a plan."""

    drafts: list[Draft]  # none, if they are held back
    omitted: list[str]
    obstacles: Sequence[Obstacle | str] = ()


class Writer:
    def __init__(self, grammar: Grammar, is_html: bool = False, required: Collection[str] = ()) -> None:
        self.book = grammar.book
        self.planner = Planner(grammar, required)
        self.realiser = Realiser(grammar, is_html)
        self.questions = Questions(self.planner)
        facts = set(facts_of(range(len(grammar.rules)), grammar))
        self.fewest_facts = min(self.book.fewest_facts, len(facts))  # a phrasebook of one slot can say no more
        self.is_written = not any(line.seen for line in self.book.openings)  # so no example could add an opening
        self.introduced = [[slot.field for slot in line.slots] for line in self.book.openings]

    def outcome(self, cells: Cells, plan: Plan, drafts: list[Draft], faithful: bool = False) -> Outcome:
        """`cells` are those of any row with this plan. If `faithful`, a text may lack what cannot be said."""
        book = self.book
        said = drafts[0].said if drafts else []
        unsaid = [step for step in plan if step.is_required and step.field not in said]
        omitted = [step.field.removeprefix(SIGN) for step in unsaid if step.hint or drafts]
        enough = [draft for draft in drafts if len(draft.said) >= self.fewest_facts]
        if not book.openings:
            return Outcome([], omitted, [reasons.NOTHING_LEARNED])
        if book.subject and all(step.field != book.subject for step in plan):
            return Outcome([], [book.subject, *omitted], [reasons.blank(book.subject)])
        if self.is_written and not any(map(set(cells).issuperset, self.introduced)):
            blank = min(([name for name in names if name not in cells] for names in self.introduced), key=len)
            return Outcome([], [*blank, *omitted], list(map(reasons.blank, blank)))
        if sum(step.is_wanted or bool(step.hint and step.met) for step in plan) < self.fewest_facts:
            return Outcome([], omitted, [step.obstacle for step in unsaid if step.obstacle] or [reasons.TOO_FEW])
        if drafts and (not omitted or (faithful and enough)):
            return Outcome(enough, omitted, [] if enough else [reasons.TOO_FEW])

        def nearest(fact: str | None, otherwise: str) -> Sequence[Obstacle | str]:
            found = self.questions.obstacles(fact, plan, row_of(cells))
            return found if found and None not in found else [otherwise]

        obstacles: list[Obstacle | str] = [step.obstacle for step in unsaid if step.obstacle]
        for name in (step.field for step in unsaid if drafts and not step.obstacle):
            obstacles += nearest(name, reasons.unworded(f"{name.strip()} beside the cells that are filled"))
        return Outcome([], omitted, [*obstacles, *([] if drafts else nearest(None, reasons.NO_OPENING))])

    def reasons(self, outcome: Outcome, cells: Cells) -> list[str]:
        """With this row's own values. Each is a Reason."""
        row = row_of(cells) if outcome.obstacles else {}
        found = (each if isinstance(each, str) else self.questions.reason(each, row) for each in outcome.obstacles)
        return list(dict.fromkeys(found))

    def by_counts(self, tables: Sequence[list[Record]]) -> list[tuple[str, list[str]]]:
        """Each table's text, or the reasons that it has none."""
        rows = list(map(self.planner, tables))
        firsts = {plan: cells for cells, plan in rows}
        drafts = Counts(self.realiser).derive(list(firsts))
        outcomes = {plan: self.outcome(firsts[plan], plan, own) for plan, own in zip(firsts, drafts, strict=True)}
        return [
            (self.realiser.fill(own.drafts[0].form(), cells)[0] if own.drafts else "", self.reasons(own, cells))
            for cells, own in ((cells, outcomes[plan]) for cells, plan in rows)
        ]
