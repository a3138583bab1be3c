"""What a guard can ask of a row, worked out for every described row."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from t2t.phrasebook import dates, functions, values
from t2t.phrasebook.guards import Conjunction, Operand, Test, holds, key_of, words_of
from t2t.phrasebook.learning.constants import MOST_COMPARED
from t2t.phrasebook.learning.symbols import Rows, rows_of
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row, Speller


class Candidate(NamedTuple):
    """A guard. The described rows may leave it open where it ends, as between two prices."""

    bits: float  # to state it
    rows: Rows
    sure: Conjunction  # the narrowest that holds for these rows
    possible: Conjunction  # and the widest that holds for no other

    @property
    def fields(self) -> list[str]:
        return list(_fields_of(self.sure))


@functools.lru_cache(1 << 14)
def _fields_of(tests: Conjunction) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for test in tests for name in test.fields))


class Feature:
    """A cell, or a value that is derived from it."""

    def __init__(self, slot: Slot, rows: Sequence[Row], speller: Speller) -> None:
        self.slot = slot
        self.keys: dict[int, Operand] = {}
        self.by_key: dict[Operand, Rows] = defaultdict(int)
        self.typed: dict[Operand, Operand] = {}
        known: dict[object, Operand | None] = {}
        mark = speller.field(slot.field).decimal_mark_in_cells
        for index, row in ((index, row) for index, row in enumerate(rows) if slot.field in row):
            cells = tuple(row.get(name) for name in (slot.field, *slot.others))
            if cells not in known:
                value = speller.derived(slot, row[slot.field], row)
                key = known[cells] = key_of(value, mark)
                if key is not None and value is not None:
                    self.typed.setdefault(key, key if isinstance(key, Decimal) else functions.as_text(value))
            if (found := known[cells]) is not None:
                self.keys[index] = found
                self.by_key[found] |= 1 << index
        self.filled = sum(self.by_key.values())
        amounts: dict[Decimal, Rows] = defaultdict(int)
        for own in self.by_key.values():
            row = rows[own.bit_length() - 1]
            is_amount = slot.functions or values.is_quantity(row[slot.field])
            if is_amount and (amount := speller.amount(slot, row)) is not None:
                amounts[amount] |= own
        is_numeric = 2 * sum(amounts.values()).bit_count() > self.filled.bit_count()
        self.amounts = sorted(amounts.items()) if is_numeric else []
        self.numeric = sum(rows for _, rows in self.amounts)
        self.is_list = any(
            values.items_as_list(rows[own.bit_length() - 1][slot.field])[1:] for own in self.by_key.values()
        )

    @property
    def recurs(self) -> bool:
        return 2 * len(self.by_key) <= len(self.keys)


def features_of(rows: Sequence[Row], quoted: Collection[Slot], speller: Speller) -> dict[Slot, Feature]:
    """Every column, and what wording is known to follow: the slots' values, lists' lengths, plurals and weekdays."""
    slots = dict.fromkeys(Slot(name) for row in rows for name in row)
    for slot in quoted:
        is_own = slot.others or slot.join or slot.is_part
        plain = [Slot(slot.field, ("count",) if slot.join else slot.functions)] if is_own else []
        slots |= dict.fromkeys([*plain, plural_of(slot), rank_of(slot), head_of(slot)])
    for name, tokens in (cell for row in rows[:3] for cell in row.items()):
        if dates.moment_of(values.text_of(tokens)):
            slots |= dict.fromkeys(Slot(name, each) for each in [("date:EEEE",), ("date:d", "rank")])
    features = (Feature(slot, rows, speller) for slot in slots)
    found = {each.slot: each for each in features if each.filled}
    lengths = {length_of(x) for x in quoted if found[Slot(x.field)].is_list}.difference(found)
    return found | {slot: Feature(slot, rows, speller) for slot in sorted(lengths)}


def plural_of(slot: Slot) -> Slot:
    own = itertools.takewhile(lambda each: not each.startswith(("format", "spell")), slot.functions)
    return Slot(slot.field, ("count", "plural") if slot.join else (*own, "plural"))


def length_of(slot: Slot) -> Slot:
    """The plural class of its cell as a list, which a text may also quote as it is typed."""
    return Slot(slot.field, ("count", "plural"))


def head_of(slot: Slot) -> Slot:
    """The value that the words after a slot go with."""
    return Slot(slot.field, ("item:-1",) if slot.join else ())


def rank_of(slot: Slot) -> Slot:
    return Slot(slot.field, (*plural_of(slot).functions[:-1], "rank"))


def fixed_tests(rows: Sequence[Row], features: dict[Slot, Feature], speller: Speller) -> Iterator[Candidate]:
    """Those that have no bound or set of values to choose. Their bits leave out the first column's name."""
    everything = (1 << len(rows)) - 1
    cells = sorted((each for each in features.values() if not each.slot.functions), key=lambda each: -len(each.keys))
    for feature in (each for each in cells if each.filled != everything):
        for relation, own in (("is filled", feature.filled), ("is blank", everything & ~feature.filled)):
            yield Candidate(1, own, (Test(feature.slot, relation),), (Test(feature.slot, relation),))
    numeric = [each.slot for each in cells if each.amounts][:MOST_COMPARED]
    verbal = [each.slot for each in cells if not each.amounts][:MOST_COMPARED]
    pairs = [Test(a, relation, (b,)) for a, b in itertools.combinations(numeric, 2) for relation in ("=", "<", ">")]
    pairs += (Test(a, "has", (b,)) for a, b in itertools.permutations(verbal, 2))
    for test in pairs:
        first, second = (features[slot].keys for slot in test.slots)
        firsts = {(key, second[index]): index for index, key in first.items() if index in second}
        sides = [
            {x for x, index in firsts.items() if holds(each, rows[index], speller)} for each in (test, test.opposite)
        ]
        for each, passed in zip((test, test.opposite), sides, strict=True) if all(sides) else ():
            own = rows_of(index for index, key in first.items() if (key, second.get(index)) in passed)
            blank = everything & ~(features[test.slot].filled & features[test.slots[1]].filled)
            yield Candidate(math.log2(len(cells)) + 1, own | blank * holds(each, {}, speller), (each,), (each,))


def word_tests(rows: Sequence[Row], features: dict[Slot, Feature]) -> Iterator[Candidate]:
    """Whether a cell has an item or a word. Their bits leave out the column's name too."""
    for feature in (each for each in features.values() if not (each.slot.functions or each.amounts)):
        cells = {rows[own.bit_length() - 1][feature.slot.field]: own for own in feature.by_key.values()}
        texts = {words_of(values.text_of(tokens)): own for tokens, own in cells.items()}
        having: dict[str, Rows] = defaultdict(int)
        for text, own in texts.items():
            for word in text.split():
                having[word] |= own
        items = {
            words_of(values.text_of(x)) for tokens in cells for x in values.items_as_list(tokens) if feature.is_list
        }
        for item in sorted(each for each in items if len(each.split()) > 1) if len(items) < MOST_COMPARED**2 else ():
            if own := sum(own for text, own in texts.items() if item in text):
                having[item.strip()] = own
        for word, own in having.items() if any(len(text.split()) > 1 for text in texts) else ():
            test = Test(feature.slot, "has", (word,))
            yield Candidate(math.log2(len(having)) + 1, own, (test,), (test,))
