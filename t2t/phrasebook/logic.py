"""Combining guards, and keeping the result short enough to read."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from t2t.phrasebook.guards import ORDERS, Conjunction, Guard, Operand, Test, words_of


def conjoined(guards: Iterable[Guard]) -> Guard:
    """One that holds where they all do."""
    found: list[Conjunction] = [()]
    for guard in dict.fromkeys(guards):
        both = (_simplified(first + second) for first in found for second in guard)
        found = list(dict.fromkeys(each for each in both if each is not None))
        found = [each for each in found if not any(set(other) < set(each) for other in found)]
    return tuple(found)


def negated(guard: Guard) -> Guard:
    """A blank cell is outside every range, and outside its opposite too."""

    def opposites(test: Test) -> Iterator[Conjunction]:
        yield (test.opposite,)
        yield from ((Test(slot, "is blank"),) for slot in test.slots if test.relation in ORDERS)

    return conjoined(tuple(each for test in tests for each in opposites(test)) for tests in guard)


def _simplified(tests: Conjunction) -> Conjunction | None:
    """Without the tests that others imply. None if no row can pass them all."""
    merged: dict[object, Test] = {}
    for test in tests:
        is_constant = not test.slots[1:] and test.relation not in ("has", "lacks")
        key = (test.slot, test.relation) if is_constant else test
        old = merged.setdefault(key, test).operands
        if test.relation in ("=", "!="):
            both = (
                [x for x in old if x in test.operands] if test.relation == "=" else dict.fromkeys(old + test.operands)
            )
            merged[key] = test._replace(operands=tuple(both))
        elif test.relation in ORDERS and is_constant and ORDERS[test.relation](test.operands[0], old[0]):
            merged[key] = test
    kept = [_narrowed(test, tests) for test in merged.values()]
    equal = {test.slot: test for test in kept if test.relation == "=" and not test.slots[1:]}
    filled = {test.slot.field for test in kept if test.relation in ("=", "has", *ORDERS)}
    for test in kept:
        is_excluded = (
            test.relation == "!=" and test.slot in equal and set(equal[test.slot].operands) <= set(test.operands)
        )
        is_blank = test.relation == "is blank" and not test.slot.functions and test.slot.field in filled
        if is_excluded or is_blank or test.opposite in kept or (test.relation == "=" and not test.operands):
            return None

    def is_implied(test: Test) -> bool:
        if test.relation == "is filled":
            return test.slot.field in filled and not test.slot.functions
        if test.slots[1:]:
            return any(test._replace(relation=each) in kept for each in _NARROWER.get(test.relation, ()))
        if test.slot in equal and test is not equal[test.slot]:
            return all(_passes(value, test) for value in equal[test.slot].operands)
        return Test(test.slot, "is blank") in kept and test.relation in ("!=", "lacks")

    return tuple(test for test in kept if not is_implied(test))


def _narrowed(test: Test, others: Conjunction) -> Test:
    """A list of values, without those that lack a word which another test asks for."""
    if test.relation != "=" or test.slots[1:]:
        return test
    words = [x for x in others if x.slot == test.slot and x.relation in ("has", "lacks") and not x.slots[1:]]
    return test._replace(operands=tuple(value for value in test.operands if all(_passes(value, x) for x in words)))


_NARROWER = {"<=": ("=", "<"), ">=": ("=", ">"), "!=": ("<", ">")}


def _passes(value: Operand, test: Test) -> bool:
    if test.relation in ORDERS:
        return isinstance(value, Decimal) and ORDERS[test.relation](value, test.operands[0])
    if test.relation in ("has", "lacks"):
        return (words_of(str(test.operands[0])) in words_of(str(value))) == (test.relation == "has")
    return test.relation == "!=" and value not in test.operands
