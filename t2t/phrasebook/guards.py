"""Guards, which say of a row whether wording suits it: `{price} >= 50 and {kind} = 'mug', 'jug' or {sale} is filled`.

`and` binds more tightly than `or`. A blank cell equals nothing, has nothing, and is neither more nor less.
"""

import functools
import operator
import re
from decimal import Decimal
from typing import NamedTuple

from t2t.phrasebook import functions, numbers, values
from t2t.phrasebook.notation import SLOT, Slot, notation_of, slot_of
from t2t.phrasebook.values import Row, Speller
from t2t.phrasebook.words import plain_words

OPPOSITES = {"=": "!=", "<": ">=", "<=": ">", "has": "lacks", "is filled": "is blank"}
OPPOSITES |= {opposite: name for name, opposite in OPPOSITES.items()}
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

_WORD = re.compile(
    rf"\s*(?:{SLOT}|'((?:[^']|'')*)'|(-?\d+(?:\.\d+)?)(?!\w)|(is\s+(?:filled|blank)|[!<>]?=|[<>,]|\w+)|(\S))",
    re.DOTALL,
)

Operand = Slot | str | Decimal


class Test(NamedTuple):
    slot: Slot
    relation: str  # one of OPPOSITES
    operands: tuple[Operand, ...] = ()  # it holds for any of them, and `!=` and `lacks` for all

    def __str__(self) -> str:
        return f"{notation_of(self.slot)} {self.relation} {', '.join(map(_notation, self.operands))}".rstrip()

    @property
    def slots(self) -> list[Slot]:
        return [each for each in (self.slot, *self.operands) if isinstance(each, Slot)]

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for slot in self.slots for name in (slot.field, *slot.others)))

    @property
    def opposite(self) -> "Test":
        return self._replace(relation=OPPOSITES[self.relation])


Conjunction = tuple[Test, ...]
Guard = tuple[Conjunction, ...]  # it holds if any of them does


def _notation(operand: Operand) -> str:
    if isinstance(operand, Slot):
        return notation_of(operand)
    return numbers.plain(operand) if isinstance(operand, Decimal) else "'" + operand.replace("'", "''") + "'"


def notation_of_guard(guard: Guard) -> str:
    return " or ".join(" and ".join(map(str, tests)) for tests in guard)


@functools.lru_cache(1 << 12)
def guard_of(text: str) -> Guard:
    """Raises ValueError with the cause. An empty text holds for every row."""
    guard: list[list[Test]] = [[]]
    words: list[Operand | tuple[str]] = []  # a keyword is in a tuple
    for match in _WORD.finditer(text + " and" if text.strip() else ""):
        slot, quoted, number, keyword, stray = match.groups()
        if stray:
            raise ValueError(f"its guard has a stray {stray}")
        if keyword in ("and", "or"):
            guard[-1].append(_test_of(words))
            guard += [[]] * (keyword == "or")
            words = []
        elif keyword:
            words.append((" ".join(keyword.split()),))
        else:
            words.append(slot_of(slot) if slot else Decimal(number) if number else quoted.replace("''", "'"))
    return tuple(map(tuple, guard))


def _test_of(words: list[Operand | tuple[str]]) -> Test:
    if len(words) < 2 or not isinstance(words[0], Slot) or words[1] not in [(name,) for name in OPPOSITES]:
        raise ValueError(f"each test of a guard is a {{slot}} and then one of: {', '.join(OPPOSITES)}")
    relation, rest = str(words[1][0]), words[2:]  # type: ignore[index]
    operands = tuple(each for each in rest[::2] if isinstance(each, Slot | str | Decimal))
    if len(rest) != (0 if relation.startswith("is") else 2 * len(operands) - 1) or set(rest[1::2]) - {(",",)}:
        raise ValueError("a guard's values are numbers, {slots} or texts in 'single quotes', with commas between")
    if relation in ORDERS and (operands[1:] or isinstance(operands[0], str)):
        raise ValueError(f"{relation} takes one number or {{slot}}")
    return Test(words[0], relation, operands)


def tests_in(text: str) -> list[Test]:
    return [test for tests in guard_of(text) for test in tests]


def key_of(value: functions.Value | None, mark: str = ".") -> str | Decimal | None:
    """The form in which a guard compares a value: a bare number as one, and a text without its case and spaces."""
    if not isinstance(value, str):
        return value
    is_bare = numbers.NUMBER.fullmatch(value.lstrip("-")) and not re.match(r"0\d", value)
    amount = numbers.amount_of(value, mark) if is_bare else None
    return values.compared(value) if amount is None else amount


@functools.lru_cache(1 << 14)
def words_of(text: str) -> str:
    """With a space on each side of every word, so that one text can be looked for in another."""
    return f" {' '.join(plain_words(text)) or text} "


def holds(test: Test, row: Row, speller: Speller) -> bool:
    def value(operand: Operand) -> functions.Value | None:
        if not isinstance(operand, Slot):
            return operand
        if operand.form:
            return speller.joined(operand, row)
        return speller.derived(operand, row[operand.field], row) if operand.field in row else None

    def key(operand: Operand) -> str | Decimal | None:
        slot = operand if isinstance(operand, Slot) else test.slot  # a quoted value is typed as its cell is
        return key_of(value(operand), speller.field(slot.field).decimal_mark_in_cells)

    if test.relation in ("!=", "lacks", "is blank"):
        return not holds(test.opposite, row, speller)
    if (own := value(test.slot)) is None:
        return False
    if test.relation == "=":
        return key(test.slot) in map(key, test.operands)
    if test.relation == "has":
        sought = (each for each in map(value, test.operands) if each is not None)
        return any(words_of(functions.as_text(each)) in words_of(functions.as_text(own)) for each in sought)
    if test.relation in ORDERS:
        first, second = (speller.amount(x, row) if isinstance(x, Slot) else x for x in (test.slot, *test.operands))
        return first is not None and second is not None and ORDERS[test.relation](first, second)
    return True


def is_met(text: str, row: Row, speller: Speller) -> bool:
    return any(all(holds(test, row, speller) for test in tests) for tests in guard_of(text))
