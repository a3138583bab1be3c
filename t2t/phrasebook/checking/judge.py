"""Whether a line is false of a row, or only wording that the texts never showed for such a row."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from t2t.phrasebook import guards
from t2t.phrasebook.book import Line
from t2t.phrasebook.checking.parser import Parser
from t2t.phrasebook.values import Row, compared, text_of, value_of
from t2t.phrasebook.writing.grammar import Condition, RowCondition
from t2t.phrasebook.writing.planner import SIGN, Plan


class Failure(NamedTuple):
    """One reason that a line does not suit a row."""

    fields: tuple[str, ...]  # whose cells it fails on
    is_false: bool


class Judge:
    def __init__(self, parser: Parser, row: Row, plan: Plan) -> None:
        self.parser = parser
        self.grammar = parser.grammar
        self.row = row
        self.plan = plan
        self.suiting = parser.suiting(plan)

    def line(self, rule: int) -> Line:
        line = self.grammar.rules[rule].line
        assert line
        return line

    def failures(self, rule: int) -> Iterator[Failure]:
        met = {index for step in self.plan for index in step.met}
        for need in (each for each in self.grammar.needs[rule] if self.grammar.conditions[each] not in met):
            yield self._of_cell(rule, need) if isinstance(need, Condition) else self._of_row(rule, need)

    def _of_cell(self, rule: int, need: Condition) -> Failure:
        is_stated = need.field in self.line(rule).says and (need.says is not None or self.is_passed_over(need.field))
        return Failure((need.field,), is_stated or bool(need.when and self._is_said_otherwise(rule, [need.field])))

    def _of_row(self, rule: int, need: RowCondition) -> Failure:
        line, speller = self.line(rule), self.grammar.speller
        failing = (
            [x for x in tests if not guards.holds(x, self.row, speller)] for tests in guards.guard_of(need.guard)
        )
        if not (tests := min(failing, key=len)):
            return Failure(tuple(name for slot in need.slots for name in (slot.field, *slot.others)), False)
        fields = tuple(dict.fromkeys(name for test in tests for name in test.fields))
        if need.maybe and guards.is_met(need.maybe, self.row, speller):
            return Failure(fields, False)
        is_stated = any(test.relation == "=" and test.slot.field in line.says for test in tests)
        return Failure(fields, bool(line.topic) or is_stated or self._is_said_otherwise(rule, fields))

    def _is_said_otherwise(self, rule: int, fields: Collection[str]) -> bool:
        """Whether another line takes its place for this row, and one of the two says such a cell in its own words.

        Any other guard only chooses among ways to say the same, as between `pocket` and `pockets`.
        """
        own, kind = self.line(rule), self.parser.kinds[rule]
        is_choice = kind is not None and kind not in self.parser.joints
        rivals = (self.line(each) for each in self.parser.rules[kind] if each in self.suiting)
        return any(
            not {*own.says, *rival.says}.isdisjoint(fields)
            for rival in rivals
            if is_choice or not set(own.fields).isdisjoint(rival.fields)
        )

    def is_passed_over(self, fact: str) -> bool:
        """Whether the texts of such a row leave it unsaid."""
        if all(step.field != fact for step in self.plan):
            return True
        if fact.startswith(SIGN):
            return False
        field, tokens = self.grammar.speller.field(fact), self.row[fact]
        is_unsaid = not {compared(text_of(tokens)), compared(value_of(tokens))}.isdisjoint(map(compared, field.unsaid))
        return is_unsaid or bool(field.unless and guards.is_met(field.unless, self.row, self.grammar.speller))

    def lacking(self, said: Collection[str]) -> list[str]:
        """The facts and topics that are required, and not among these."""
        return [step.field for step in self.plan if step.is_required and step.field not in said]

    def can_say(self, fact: str) -> bool:
        return any(step.met and not step.obstacle for step in self.plan if step.field == fact)

    def fields_of(self, fact: str) -> list[str]:
        """Those of a topic or a doubt are the ones that its guards test."""
        if not fact.startswith(SIGN):
            return [fact]
        needs = (each for each in self.grammar.conditions if isinstance(each, RowCondition))
        own = [guard for each in needs if SIGN + each.topic == fact for guard in (each.guard, each.maybe)]
        own += (doubt.when for doubt in self.grammar.book.doubts if SIGN + doubt.text == fact)
        return list(dict.fromkeys(field for guard in own for test in guards.tests_in(guard) for field in test.fields))
