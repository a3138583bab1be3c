"""Reading a cell's number, and writing one by a pattern."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t.phrasebook import numbers

SEEDED = settings(max_examples=200, derandomize=True, deadline=None)
AMOUNTS = st.decimals(-(10**12), 10**12, places=2)


@pytest.mark.parametrize(
    ("cell", "mark", "amount"),
    [
        ("12", "", "12"),
        ("£1,299.50", "", "1299.5"),
        ("1.299,50 €", "", "1299.5"),
        ("12,34,567", "", "1234567"),
        ("1,5", ".", "1.5"),
        ("0.750", ",", "0.75"),
        ("1.293", ".", "1.293"),
        ("1.293", ",", "1293"),
        ("-£7.50", ".", "-7.5"),
        ("£-7.50", ".", "-7.5"),
        ("−4 °C", ".", "-4"),
        ("A-4", ".", "4"),
        (".5 oz", ".", "0.5"),
        ("-$.25", ".", "-0.25"),
        ("No.5", ".", "5"),
    ],
)
def test_a_cell_with_one_number_has_its_amount(cell, mark, amount):
    assert numbers.amount_of(cell, mark) == Decimal(amount)


@pytest.mark.parametrize("cell", ["", "many", "3 x 4", "1 000", "1.2.3", "1.293", "1½", ".5.5"])
def test_a_cell_that_is_not_surely_one_number_has_none(cell):
    assert numbers.amount_of(cell, "") is None


@pytest.mark.parametrize(
    ("amount", "pattern", "text"),
    [
        ("1234567.5", "#,##0.00", "1,234,567.50"),
        ("1234567", "#,##,##0", "12,34,567"),
        ("1234.5", "#.##0,00", "1.234,50"),
        ("1234", "#'##0", "1'234"),
        ("1234", "# ##0", "1 234"),
        ("999", "#,##0", "999"),
        ("7", "000", "007"),
        ("2", "0.0#", "2.0"),
        ("2.125", "0.0#", "2.125"),
        ("2.00", "0,#", "2"),
        ("-0.5", "0.00", "-0.50"),
        ("2.125", "0.00", None),
        ("2.5", "0", None),
    ],
)
def test_a_pattern_pads_and_groups_but_never_rounds(amount, pattern, text):
    assert numbers.formatted(Decimal(amount), pattern) == text


@pytest.mark.parametrize("pattern", ["", "#", "$0.00", "0.00 kg"])
def test_a_wrong_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="a format is like"):
        numbers.formatted(Decimal(1), pattern)


@pytest.mark.parametrize(("amount", "text"), [("1E+3", "1000"), ("2.50", "2.5"), ("-0.0", "0"), ("9" * 40, "9" * 40)])
def test_a_plain_number_has_all_its_digits_and_no_others(amount, text):
    assert numbers.plain(Decimal(amount)) == text


@pytest.mark.parametrize(("pattern", "mark"), [("0.#", "."), ("#,##0.00", "."), ("#,##,##0.#", "."), ("#.##0,#", ",")])
@given(amount=AMOUNTS)
@SEEDED
def test_a_written_number_reads_back_as_itself(pattern, mark, amount):
    assert numbers.amount_of(numbers.formatted(amount, pattern), mark) == amount


@given(amount=AMOUNTS)
@SEEDED
def test_the_usual_pattern_agrees_with_pythons(amount):
    assert numbers.formatted(amount, "#,##0.00") == f"{amount + 0:,.2f}"
