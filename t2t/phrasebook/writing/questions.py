"""What stands between a row and its text, as a question that the row's owner can answer."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal

from t2t.errors import Reason
from t2t.phrasebook import functions, numbers, values
from t2t.phrasebook.book import Line
from t2t.phrasebook.guards import ORDERS, Test, guard_of, holds, tests_in
from t2t.phrasebook.notation import Place, Slot, notation_of
from t2t.phrasebook.writing import reasons
from t2t.phrasebook.writing.derivation import facts_of
from t2t.phrasebook.writing.grammar import Condition, phrase_of
from t2t.phrasebook.writing.planner import Plan, Planner

Obstacle = Test | Condition | Reason | None  # a guard's test or a cell's condition that fails, a gap, or a blank cell


class Questions:
    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.grammar = grammar = planner.grammar
        self.rules: dict[str, list[int]] = defaultdict(list)  # of lines, by their nonterminal
        for index, rule in enumerate(grammar.rules):
            self.rules[rule.head] += [index] * bool(rule.line)
        self.bounds: dict[Slot, set[Decimal]] = defaultdict(set)
        for test in (test for guard in grammar.guards for test in tests_in(guard) if test.relation in ORDERS):
            self.bounds[test.slot].update(each for each in test.operands if isinstance(each, Decimal))
        self.reach = functools.cache(self._reach)

    def _reach(self, rule: int) -> frozenset[str]:
        """The facts that a line, or a phrase inside it, can say."""
        found = [rule]
        for each in found:
            found += {inner for kind in self._line(each).places for inner in self.rules[phrase_of(kind)]} - set(found)
        return frozenset(facts_of(found, self.grammar))

    def _line(self, rule: int) -> Line:
        line = self.grammar.rules[rule].line
        assert line
        return line

    def obstacles(self, fact: str | None, plan: Plan, row: values.Row) -> list[Obstacle]:
        """Of the line that comes nearest to saying the fact, or to opening the text. A plan's rows all share them."""
        met = {index for step in plan for index in step.met}

        @functools.cache
        def of_line(rule: int, fact: str | None, depth: int) -> list[Obstacle]:
            line, found = self._line(rule), list[Obstacle]([None] * (depth > len(self.rules)))
            for need in (each for each in self.grammar.needs[rule] if self.grammar.conditions[each] not in met):
                if isinstance(need, Condition):
                    found.append(need if need.field in row else None)
                else:
                    failed = [[x for x in each if not self._holds(x, row)] for each in guard_of(need.guard)]
                    doubted = (x for x in tests_in(need.maybe) if not need.guard and self._holds(x, row))
                    underived = (Test(x, "is filled") for x in need.slots if not self.grammar.speller.spelled(x, row))
                    found += [*min(failed, key=len), *doubted, *underived]
            inner = None if fact in set(facts_of([rule], self.grammar)) else fact
            for kind in line.places if depth <= len(self.rules) else ():  # a kind may hold itself
                rules = self.rules[phrase_of(kind)]
                saying = [each for each in rules if inner in self.reach(each)]
                options = [of_line(each, inner if saying else None, depth + 1) for each in saying or rules]
                found += _nearest(options) if rules else [self._gap(line, kind)]
            return found

        book = self.grammar.book
        sentences = [index for index, rule in enumerate(self.grammar.rules) if rule.part is not None]
        if fact is None:
            sentences = [each for each in sentences if any(self._line(each) is line for line in book.openings)]
        return _nearest([of_line(each, fact, 0) for each in sentences if fact is None or fact in self.reach(each)])

    def _holds(self, test: Test, row: values.Row) -> bool:
        return holds(test, row, self.grammar.speller)

    def _gap(self, line: Line, kind: str) -> Reason:
        shown = ("___" if each == Place(kind) else "…" if isinstance(each, Place) else each for each in line.pieces)
        sentence = "".join(each if isinstance(each, str) else notation_of(Slot(each[0])) for each in shown)
        book = self.grammar.book
        texts = sum(each.seen for each in book.openings)
        return reasons.gap(sentence.strip(), book.phrases[kind].examples, kind, texts)

    def reason(self, obstacle: Obstacle, row: values.Row) -> str:
        if isinstance(obstacle, Condition):
            name = obstacle.field
            return self.planner.obstacle(obstacle, row[name]) or reasons.unworded(f"{name} beside the other cells")
        return reasons.unworded(self._case(obstacle, row)) if isinstance(obstacle, Test) else obstacle or ""

    def _case(self, test: Test, row: values.Row) -> str:
        """What the rows that fail a test as this one does have in common."""
        slot, speller = test.slot, self.grammar.speller
        name, last = slot.field, "".join(slot.functions[-1:])
        value = speller.derived(slot, row[name], row) if name in row else None
        if name not in row:
            return f"a blank {name}"
        if test.fields[1:]:
            return f"rows without {test}" if test.operands else f"{' and '.join(test.fields)} like these"
        if last == "plural" and value:
            return f"{name} in the " + {"one": "singular", "other": "plural"}.get(str(value), f"plural class {value}")
        if test.relation in ORDERS and (amount := speller.amount(slot, row)) is not None:
            below = max((each for each in self.bounds[slot] if each < amount), default=None)
            above = min((each for each in self.bounds[slot] if each > amount), default=None)
            ends = (f"{side} {numbers.plain(x)}" for side, x in (("above", below), ("below", above)) if x is not None)
            if amount not in self.bounds[slot]:
                return f"{notation_of(slot)[1:-1]} {' and '.join(ends)}"
        if slot.functions and value is not None:
            return f"{notation_of(slot)[1:-1]} = {functions.as_text(value)}"
        return f"{name} = {values.text_of(row[name])}"


def _nearest(options: list[list[Obstacle]]) -> list[Obstacle]:
    """A line that needs a blank cell is far off. Of equals, that whose columns hold up most of the others too."""

    def columns(obstacles: Iterable[Obstacle]) -> set[str]:
        return {each.slot.field if isinstance(each, Test) else str(each and each[0]) for each in obstacles}

    shared = Counter(name for each in options for name in columns(each))

    def distance(own: list[Obstacle]) -> tuple[int, int, int]:
        return own.count(None), len(columns(own)), -min((shared[name] for name in columns(own)), default=0)

    return min(options, key=distance, default=[])
