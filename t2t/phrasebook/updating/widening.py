"""Guards and fields that admit what further texts have shown, besides all that they did."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from t2t.phrasebook import numbers, values
from t2t.phrasebook.book import Field, Line
from t2t.phrasebook.guards import Conjunction, Guard, Test, guard_of, notation_of_guard
from t2t.phrasebook.logic import conjoined
from t2t.phrasebook.notation import Slot


def either(*guards: Guard) -> Guard:
    """Without the alternatives that others cover, so that `{a} >= 5 or {a} >= 3` is just the second."""
    found = list(dict.fromkeys(itertools.chain(*guards)))
    for tests in list(found):
        if any(other is not tests and _implies(tests, other) for other in found):
            found.remove(tests)
    return tuple(found)


def _implies(first: Conjunction, second: Conjunction) -> bool:
    def tests(guard: Guard) -> set[object]:
        return {(test.slot, test.relation, frozenset(test.operands)) for each in guard for test in each}

    return tests(conjoined([(first,), (second,)])) == tests(conjoined([(first,)]))


def full_guard(line: Line) -> Guard:
    """With the values that its `says` gives."""
    stated = tuple(Test(Slot(name), "=", (value,)) for name, value in line.stated.items())
    return conjoined([(stated,), guard_of(line.guard)])


def with_guard(line: Line, guard: Guard) -> Line:
    return replace(line, when=notation_of_guard(guard) or {})


def widened_line(old: Line, new: Line) -> Line | None:
    """None if one line cannot suit the rows of both."""
    if old.count or old.suited or new.count or new.suited or old.fields != new.fields:
        return None
    if old.stated == new.stated:
        return with_guard(old, either(guard_of(old.guard), guard_of(new.guard)))
    return with_guard(replace(old, says=list(old.says)), either(full_guard(old), full_guard(new)))


def settled_line(old: Line, new: Line) -> Line:
    """Of a topic. The rows that its `maybe` held back follow the new line, and no others change."""
    doubted = guard_of(old.maybe)
    when = either(guard_of(old.guard), conjoined([doubted, full_guard(new)]))
    maybe = conjoined([doubted, guard_of(new.maybe)]) if new.maybe else ()
    return replace(with_guard(old, when), maybe=notation_of_guard(maybe) * (maybe != when))


def widened_field(old: Field, new: Field, cells: Sequence[values.Tokens]) -> Field:
    """`cells` are those of the further texts' rows. Only what these show of a value changes how it is treated."""
    shown = {values.compared(form(cell)) for cell in cells for form in (values.value_of, values.text_of)}

    def listed(before: list[str], now: list[str]) -> list[str]:
        still = set(map(values.compared, now))
        kept = [value for value in before if values.compared(value) in still or values.compared(value) not in shown]
        known = set(map(values.compared, kept))
        return kept + [value for value in now if values.compared(value) in shown - known]

    words = {word for cell in cells for word in values.text_of(cell).split()}
    amounts = [numbers.plain(amount) for cell in cells if (amount := values.amount_of(cell, old)) is not None]
    return replace(
        old,
        is_list=old.is_list or new.is_list,
        unsaid=listed(old.unsaid, new.unsaid),
        unquoted=listed(old.unquoted, new.unquoted),
        shapes=old.shapes and new.shapes and list(dict.fromkeys(old.shapes + new.shapes)),
        least=old.least and min([old.least, *amounts], key=Decimal),
        most=old.most and max([old.most, *amounts], key=Decimal),
        decimal_mark_in_cells=old.decimal_mark_in_cells or new.decimal_mark_in_cells,
        keep_case=list(dict.fromkeys([*old.keep_case, *(word for word in new.keep_case if word in words)])),
        forms={form: new.forms.get(form, {}) | table for form, table in old.forms.items()},
    )
