"""The notation of guards, and the rows that each relation holds for."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t.data.tokens import tokenize
from t2t.phrasebook import guards
from t2t.phrasebook.book import Field
from t2t.phrasebook.guards import OPPOSITES, ORDERS, guard_of, holds, is_met, notation_of_guard
from t2t.phrasebook.language import language_of
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Speller

SEEDED = settings(max_examples=200, derandomize=True, deadline=None)
ROW = {
    "kind": "Coffee Mug",
    "name": "Baker's coffee mug, 40cl",
    "price": "£50.00",
    "was": "60",
    "stock": "1.0",
    "code": "007",
    "colours": "red, sea green",
    "low": "-4",
}
CASES = {
    "": True,
    "{kind} = 'coffee mug'": True,
    "{kind} = 'jug', 'CoffeeMug'": True,
    "{kind} = 'mug'": False,
    "{kind} != 'jug', 'mug'": True,
    "{kind} != 'jug', 'coffee mug'": False,
    "{stock} = 1": True,
    "{stock} = '1'": True,
    "{low} = -4": True,
    "{code} = 7": False,
    "{code} = '007'": True,
    "{price} >= 50": True,
    "{price} > 50": False,
    "{price} <= 50": True,
    "{price} < 50": False,
    "{low} < -3.5": True,
    "{price} < {was}": True,
    "{was|minus:price} = 10": True,
    "{kind} < 5 or {kind} >= 5": False,
    "{colours} has 'Sea Green'": True,
    "{colours} has 'blue', 'red'": True,
    "{colours} has 'gree'": False,
    "{colours} lacks 'blue', 'pink'": True,
    "{colours} lacks 'blue', 'red'": False,
    "{colours|count} > 1": True,
    "{name} has {kind}": True,
    "{name} has 'baker''s'": True,
    "{name} has 40": True,
    "{name} has 4": False,
    "{kind} is filled": True,
    "{kind} is blank": False,
    "{kind|word:3} is blank": True,
    "{stock|plural} = 'one'": True,
    "{kind|sound} = 'consonant'": True,
    "{sale} is blank and {sale} != 'x' and {sale} lacks 'x'": True,
    "{sale} is filled or {sale} = '' or {sale} has '' or {sale} < 1 or {sale} >= 1": False,
    "{sale} = {gift} or {name} has {sale} or {was} > {sale}": False,
    "{was} = 1 and {was} = 2 or {was} = 60": True,
    "{was} = 60 or {was} = 1 and {was} = 2": True,
    "{was} = 60 and {was} = 1": False,
}

SLOTS = st.builds(
    Slot,
    st.text(min_size=1),
    st.lists(st.sampled_from(["count", "part:2:|", "after:}", "minus:b"]), max_size=2).map(tuple),
    st.sampled_from(["", "lower"]),
    st.just(""),
    st.sampled_from(["", "after z"]),
)
NUMBERS = st.decimals(-(10**9), 10**9, places=3)


def operands_for(relation):
    if relation in ORDERS:
        return st.tuples(SLOTS | NUMBERS)
    texts = st.text() | st.sampled_from(["and", "' or '", "{a}", "1, 2"])
    return (
        st.just(())
        if relation.startswith("is")
        else st.lists(SLOTS | NUMBERS | texts, min_size=1, max_size=3).map(tuple)
    )


TESTS = st.sampled_from(list(OPPOSITES)).flatmap(lambda x: st.builds(guards.Test, SLOTS, st.just(x), operands_for(x)))


def row_of(cells):
    return {name: tuple(tokenize(cell)) for name, cell in cells.items()}


def speller(**fields):
    return Speller(fields, language_of("en"))


@pytest.mark.parametrize("guard", CASES)
def test_a_guard_holds_for_the_rows_that_it_describes(guard):
    assert is_met(guard, row_of(ROW), speller()) == CASES[guard]


def test_every_relation_has_a_case():
    assert {test.relation for guard in CASES for test in guards.tests_in(guard)} == set(OPPOSITES)


def test_a_number_is_read_by_its_columns_decimal_mark():
    row = row_of({"price": "1.293"})
    for mark, guard in ((".", "{price} < 2"), (",", "{price} > 1000"), (",", "{price} = 1293")):
        assert is_met(guard, row, speller(price=Field(decimal_mark_in_cells=mark)))
    assert not is_met("{price} < 2 or {price} >= 2", row, speller(price=Field(decimal_mark_in_cells="")))


@pytest.mark.parametrize("mark", [".", ",", ""])
@pytest.mark.parametrize("cell", ["1.293", "1,293", "1,5", "007", "-2", "£5", "Oak"])
def test_a_cell_equals_itself_in_quotes(cell, mark):
    assert is_met(f"{{a}} = '{cell}'", row_of({"a": cell}), speller(a=Field(decimal_mark_in_cells=mark)))


def test_a_guard_can_test_a_values_form():
    kinds = speller(kind=Field(forms={"gender": {"mesa": "f", "banco": "m"}}))
    met = [is_met("{kind|gender} = 'f'", row_of({"kind": kind}), kinds) for kind in ("mesa", "banco", "silla")]
    assert met == [True, False, False]


@pytest.mark.parametrize(
    "guard",
    [
        *("{a}", "{a} is", "{a} = 1 and {b} is", "{a} is or {b} = 1", "{a} is full", "{a} is blank 1"),
        *("{a} =", "{a} = 1,", "{a} = 1 2", "{a} = 5kg", "1 = {a}", "or {a} = 1", "{a} < 1, 2", "({a} = 1)"),
    ],
)
def test_an_unfinished_or_misspelt_guard_is_refused(guard):
    with pytest.raises(ValueError, match=r"guard|takes one number"):
        guard_of(guard)


@given(guard=st.lists(st.lists(TESTS, min_size=1, max_size=2).map(tuple), min_size=1, max_size=2).map(tuple))
@settings(SEEDED, max_examples=25)
def test_any_guard_survives_its_notation(guard):
    assert guard_of(notation_of_guard(guard)) == guard


@given(cell=st.integers(-3, 3), bound=st.integers(-3, 3), relation=st.sampled_from(list(OPPOSITES)))
@SEEDED
def test_a_number_meets_either_a_test_or_its_opposite(cell, bound, relation):
    test = guards.Test(Slot("a"), relation, () if relation.startswith("is") else (Decimal(bound),))
    assert test.opposite.opposite == test
    assert holds(test, row_of({"a": str(cell)}), speller()) != holds(test.opposite, row_of({"a": str(cell)}), speller())
