"""What a text's sentences state that its row no longer gives."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from t2t.phrasebook import guards
from t2t.phrasebook.checking.parser import BOILERPLATE, Parser, Phrase, Quote
from t2t.phrasebook.values import Row, compared, text_of, value_of
from t2t.phrasebook.writing.grammar import Condition
from t2t.phrasebook.writing.planner import SIGN, Plan


class Failure(NamedTuple):
    """Why a line does not suit a row."""

    fields: tuple[str, ...]  # whose cells it fails on
    is_false: bool  # and not just wording that the texts never showed for such a row


class Judge:
    """Of the lines of one phrasebook against one row."""

    def __init__(self, parser: Parser, row: Row, plan: Plan) -> None:
        self.parser = parser
        self.grammar = parser.grammar
        self.row = row
        self.plan = plan
        self.suiting = parser.suiting(plan)

    def failures(self, rule: int) -> Iterator[Failure]:
        if rule in self.suiting or rule == BOILERPLATE:
            return
        met = {index for step in self.plan for index in step.met}
        line = self.grammar.rules[rule].line
        assert line
        for need in (each for each in self.grammar.needs[rule] if self.grammar.conditions[each] not in met):
            if isinstance(need, Condition):
                is_stated = need.field in line.says and (need.says is not None or self.is_passed_over(need.field))
                is_choice = not need.slots or need.when or need.plurals is not None
                yield Failure((need.field,), is_stated or bool(is_choice and self.has_rival(rule)))
                continue
            tests = self.failing(need.guard)
            is_stated = any(test.relation == "=" and test.slot.field in line.says for test in tests)
            is_doubtful = bool(need.maybe) and guards.is_met(need.maybe, self.row, self.grammar.speller)
            is_false = bool(tests) and not is_doubtful and (is_stated or bool(line.topic) or self.has_rival(rule))
            derived = (name for slot in need.slots if not tests for name in (slot.field, *slot.others))
            yield Failure(tuple(dict.fromkeys([*(name for test in tests for name in test.fields), *derived])), is_false)

    def failing(self, guard: str) -> list[guards.Test]:
        """The tests that fail, in the conjunction that comes nearest to holding."""
        speller = self.grammar.speller
        own = ([x for x in tests if not guards.holds(x, self.row, speller)] for tests in guards.guard_of(guard))
        return min(own, key=len)

    def has_rival(self, rule: int) -> bool:
        """Whether the phrasebook has other words in its place for this row. Else it only doubts these."""
        own = self.grammar.rules[rule]
        kind = next(kind for kind, rules in self.parser.rules.items() if rule in rules)
        others = (self.grammar.rules[each] for each in self.parser.rules[kind] if each in self.suiting)
        is_choice = kind is not None and kind not in self.parser.joints
        assert own.line
        return any(
            is_choice or (each.head == own.head and each.line and set(each.line.fields) & set(own.line.fields))
            for each in others
        )

    def is_passed_over(self, fact: str) -> bool:
        """Whether texts of such a row leave it unsaid."""
        step = next((step for step in self.plan if step.field == fact), None)
        if step is None or fact.startswith(SIGN):
            return step is None
        field, tokens = self.grammar.speller.field(fact), self.row[fact]
        is_unsaid = not {compared(text_of(tokens)), compared(value_of(tokens))}.isdisjoint(map(compared, field.unsaid))
        return is_unsaid or bool(field.unless and guards.is_met(field.unless, self.row, self.grammar.speller))

    def lacking(self, said: Collection[str]) -> list[str]:
        """The facts and topics that are required and unsaid."""
        return [step.field for step in self.plan if step.is_required and step.field not in said]

    def can_say(self, fact: str) -> bool:
        return any(step.met and not step.obstacle for step in self.plan if step.field == fact)

    def fields_of(self, fact: str) -> list[str]:
        """A topic's or a doubt's are those that its guards test."""
        if not fact.startswith(SIGN):
            return [fact]
        book, name = self.grammar.book, fact.removeprefix(SIGN)
        own = [guard for line in book.lines() if line.topic == name for guard in (line.guard, line.maybe)]
        own += (doubt.when for doubt in book.doubts if doubt.text == name)
        return list(dict.fromkeys(field for guard in own for test in guards.tests_in(guard) for field in test.fields))


def quotes_in(sentences: Sequence[Phrase]) -> list[Quote]:
    return [quote for sentence in sentences for phrase in sentence.walk() for quote in phrase.quotes]
