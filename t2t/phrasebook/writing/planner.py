"""A row's plan: all that the search can know of its cells. Rows with the same plan share one search."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from t2t.data.corpus import Record
from t2t.phrasebook import values
from t2t.phrasebook.book import Field
from t2t.phrasebook.guards import Test, guard_of, holds, tests_in
from t2t.phrasebook.language import Language
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.writing import reasons
from t2t.phrasebook.writing.grammar import Condition, Grammar, RowCondition

SIGN = "\n"  # begins the tokens of a plan, since no word does
LONG = 5  # tokens in a value
_FIRST = (False, False, False, -101)  # a rank before any cell's
USUALLY = 50  # percent of the texts say a fact, and then a text says it where it can


def marker(name: str) -> str:
    """The token by which the network reads a cell and writes its slot."""
    return f"{SIGN}quoted {name} 0"


def record_of(name: str, tokens: values.Tokens, field: Field, language: Language) -> Record:
    """A cell as the network reads it: with its value only where that bears on the wording."""
    value = values.value_of(tokens)
    if value in field.known:
        return name, [marker(name), f"{SIGN}value {value}"]
    shape = values.plural_class(tokens, field, language) or ("long" if len(tokens) >= LONG else "short")
    return name, [marker(name), f"{SIGN}shape {shape}"]


@dataclass(frozen=True, eq=False)
class Step:
    """What many cells of one field have in common. Equal steps are one object.

    A topic has a step too, and one more step holds the guards that the row meets. Neither has a hint.
    """

    field: str
    hint: str
    met: tuple[int, ...]  # the grammar's conditions
    is_required: bool
    is_wanted: bool
    obstacle: str  # why no line can say it, if none can
    rank: tuple[bool, bool, bool, int]  # lower for a more important fact


Plan = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Cell:
    tokens: values.Tokens
    step: Step | None
    tests: int  # a bit for each test of this column alone that the cell passes and a blank one fails, or the reverse
    written: dict[Any, tuple[str, str]]  # realisation's cache


Cells = dict[str, Cell]


class Verdict(NamedTuple):
    """Of the guards on a row."""

    met: frozenset[str]
    passed_over: list[str]  # fields


def row_of(cells: Cells) -> values.Row:
    return {name: cell.tokens for name, cell in cells.items()}


class Planner:
    def __init__(self, grammar: Grammar, required: Collection[str] = ()) -> None:
        """`required` are fields that the user asks for, besides the phrasebook's."""
        self.grammar = grammar
        self.book = grammar.book
        self.language = grammar.language
        self.speller = grammar.speller
        self.required = required
        self.conditions: dict[str, list[tuple[Condition, int]]] = defaultdict(list)
        for condition, index in grammar.conditions.items():
            if isinstance(condition, Condition):
                self.conditions[condition.field].append((condition, index))
        self.row_conditions = {each: at for each, at in grammar.conditions.items() if isinstance(each, RowCondition)}
        derived = (Test(slot, "is filled") for each in self.row_conditions for slot in each.slots)
        tests = dict.fromkeys([*(test for guard in grammar.guards for test in tests_in(guard)), *derived])
        self.bits = {test: 1 << index for index, test in enumerate(tests)}
        self.alternatives = [  # each guard, with the bits of each way to meet it
            (guard, sum({self.bits[test] for test in own})) for guard in grammar.guards for own in guard_of(guard)
        ]
        self.tests: dict[str | None, list[Test]] = defaultdict(list)  # by column, or None if they name several
        for test in tests:
            self.tests[None if test.fields[1:] else test.fields[0]].append(test)
        self.when_blank = self._passed(list(tests), {})
        self.topics: dict[str, list[tuple[RowCondition, list[int]]]] = defaultdict(list)  # with their cells' conditions
        for *of_cells, last in filter(None, grammar.needs):
            if isinstance(last, RowCondition) and last.topic:
                self.topics[last.topic].append((last, [grammar.conditions[each] for each in of_cells]))
        self.step = functools.cache(Step)
        self.cell = functools.lru_cache(1 << 14)(self._cell)
        self._verdict = functools.lru_cache(1 << 12)(self._judge)
        self._completed = functools.lru_cache(1 << 14)(self._complete)

    def __call__(self, table: list[Record]) -> tuple[Cells, Plan]:
        cells = {name: self.cell(name, tuple(tokens)) for name, tokens in table}
        passed = self.when_blank
        if self.bits:
            for cell in cells.values():
                passed ^= cell.tests
            if None in self.tests:
                passed ^= self._changed(self.tests[None], row_of(cells))
            for name in self._verdict(passed).passed_over:
                cells |= {name: self.cell(name, cells[name].tokens, True)} if name in cells else {}
        plan = tuple(cell.step for cell in cells.values() if cell.step)
        is_complete = not (self.bits or self.row_conditions or self.grammar.preferred)
        return cells, plan if is_complete else self._completed(plan, passed)

    def _passed(self, tests: list[Test], row: values.Row) -> int:
        return sum(self.bits[test] for test in tests if holds(test, row, self.speller))

    def _changed(self, tests: list[Test], row: values.Row) -> int:
        return self._passed(tests, row) ^ (self.when_blank & sum(map(self.bits.__getitem__, tests)))

    def _judge(self, passed: int) -> Verdict:
        met = frozenset(guard for guard, needed in self.alternatives if passed & needed == needed)
        return Verdict(met, [name for name, field in self.book.fields.items() if field.unless in met])

    def _complete(self, plan: Plan, passed: int) -> Plan:
        """With the steps of its guards and topics."""
        guards = self._verdict(passed).met
        met = {
            each: index
            for each, index in self.row_conditions.items()
            if (each.guard in guards or not (each.guard or each.maybe))
            and all(passed & self.bits[Test(slot, "is filled")] for slot in each.slots)
        }
        of_cells = {index for step in plan for index in step.met}
        rank = (True, True, False, 0)
        steps = [self.step("", "", tuple(at for each, at in met.items() if not each.topic), False, False, "", _FIRST)]
        for topic, lines in self.topics.items():
            own = tuple(sorted({met[each] for each, needs in lines if each in met and of_cells.issuperset(needs)}))
            if own or any(each.maybe in guards for each, _ in lines):
                steps.append(self.step(SIGN + topic, "", own, True, True, "", rank))
        for doubt in (doubt for doubt in self.book.doubts if doubt.when in guards):
            steps.append(
                self.step(SIGN + doubt.text, "", (), True, True, reasons.doubted(doubt.text, doubt.when), rank)
            )
        return (*plan, *steps, *self._preferences({index for step in (*plan, *steps) for index in step.met}))

    def _preferences(self, met: set[int]) -> Iterator[Step]:
        """For the user's lines that suit. They rank below the required facts and above the others."""
        grammar = self.grammar
        for turn, (rule, condition) in enumerate(grammar.preferred.items(), -len(grammar.preferred)):
            if all(grammar.conditions[need] in met for need in grammar.needs[rule]):
                yield self.step(f"{SIGN}line {rule}", "", (condition,), False, True, "", (True, True, True, turn - 100))

    def _cell(self, name: str, tokens: values.Tokens, is_passed_over: bool = False) -> Cell:
        is_asked = name in self.required
        tests = self._changed(self.tests[name], {name: tokens}) if name in self.tests else 0
        if not (is_asked or name in self.book.fields or name in self.conditions):
            return Cell(tokens, None, tests, {})
        field = self.speller.field(name)
        value = values.text_of(tokens)
        is_passed_over = not is_asked and (is_passed_over or _is_among(tokens, field.unsaid))
        own = self.conditions.get(name, ())
        obstacles = [(each, index, self.obstacle(each, tokens)) for each, index in own]
        # A line for just such rows, or a user's line for a column that no text says, overrules the texts' silence.
        insisting = {each for each, _ in own if each.is_for_some or (each.is_added and not field.percent)}
        silenced = {each for each, _ in own if each.states and is_passed_over} - insisting
        met = tuple(index for each, index, why in obstacles if not why and each not in silenced)
        stating = [why for each, _, why in obstacles if each.states]
        # A cell that the user's line for every row cannot take must not just vanish from the text.
        sayers = [each for each, _ in own if each.states]
        is_unfit = all(stating) and all(x.is_added for x in sayers) and not all(x.is_for_some for x in sayers)
        is_required = is_asked or ((field.required or is_unfit) and not is_passed_over)
        if not (is_required or own or field.percent):
            return Cell(tokens, None, tests, {})
        unworded = reasons.unmentioned(name, value) if field.required and not field.percent else reasons.unworded(name)
        step = self.step(
            name,
            record_of(name, tokens, field, self.language)[1][1],
            met,
            is_required,
            is_required or (field.percent >= USUALLY and not is_passed_over),
            min(stating, default=unworded) if is_required else "",
            (name != self.book.subject, not is_asked, not is_required, -field.percent),
        )
        return Cell(tokens, step, tests, {})

    def obstacle(self, condition: Condition, tokens: values.Tokens) -> str:
        """Empty if the cell meets the condition."""
        name, value = condition.field, values.text_of(tokens)
        field = self.speller.field(name)
        # The words around a slot agree with its last item. Any item can meet a line that does not quote the cell.
        items = values.items_in(tokens, field)[-1:] if condition.slots else [tokens, *values.items_as_list(tokens)]
        if (
            (condition.slots and _is_among(tokens, field.unquoted))
            or (condition.slots and not values.is_in_bounds(tokens, field))
            or (condition.says is not None and not any(_is_among(each, [condition.says]) for each in (tokens, *items)))
            or (condition.when and not any(_is_among(each, condition.when) for each in items))
        ):
            return reasons.unworded(f"{name} = {value}")
        plural = condition.plurals is not None and values.plural_class(tokens, field, self.language)
        if plural and plural not in (condition.plurals or ()):
            if field.ordinal:
                return reasons.unworded(f"{name} = {value}")
            return reasons.unworded(f"{name} in the {'singular' if plural == 'one' else 'plural'}")
        for slot in condition.slots:
            written = self.speller.spelled(slot, {name: tokens})
            if written is None and slot.form:
                return reasons.unshown(f"how to inflect {name} = {value}")
            if written is None:
                return reasons.misshapen(name, bool(field.shapes))
            noun = "".join(written[-1].casefold().split()[-1:])
            is_uncounted = self.language.uncounted.fullmatch(noun) and noun not in self.book.countable
            if condition.counts and is_uncounted:
                return reasons.unshown(f"whether {name} = {value} takes an article")
            if condition.governs and noun.endswith("s") and written[-1].islower() and is_uncounted:
                return reasons.unshown(f"whether {name} = {value} takes a singular verb")
            if condition.elides and self._has_unknown_sound(written, slot):
                return reasons.unshown(f"whether {name} = {value} begins with a vowel sound")
        return ""

    def _has_unknown_sound(self, items: list[str], slot: Slot) -> bool:
        """Of the first item, or of any if the word before it is repeated, as in `de A et de B`."""
        eliding = self.language.before_vowels.keys() - self.language.conjunctions
        heard = items if eliding.intersection(slot.join.split()) else items[:1]
        return any(begins_with_vowel(item, self.book.vowel_sounds, self.language) is None for item in heard)


def _is_among(tokens: values.Tokens, listed: Collection[str]) -> bool:
    own = {values.compared(values.value_of(tokens)), values.compared(values.text_of(tokens))} if listed else set()
    return not own.isdisjoint(map(values.compared, listed))


def begins_with_vowel(words: str, attested: dict[str, bool], language: Language) -> bool | None:
    return attested.get("".join(re.findall(r"\w+", words.casefold())[:1]), language.begins_with_vowel(words))
