"""The functions of a slot, as a person would write them."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t.data.tokens import tokenize
from t2t.phrasebook import functions
from t2t.phrasebook.language import language_of
from t2t.phrasebook.notation import FUNCTIONS, slot_of
from t2t.phrasebook.values import Speller

SEEDED = settings(max_examples=100, derandomize=True, deadline=None)
AMOUNTS = st.decimals("0.01", 10**6, places=2)

# A function, a cell, and what it gives. None holds the row back. The column `b` is 80.
CASES = [
    ("word:2", "Pell oak stool", "oak"),
    ("word:-1", "Pell oak stool", "stool"),
    ("word:2..-1", "Pell oak stool", "oak stool"),
    ("word:4", "Pell oak stool", None),
    ("word:-4", "Pell oak stool", None),
    ("word:2..-1", "Pell", None),
    ("part:2:_", "R_0603_HD", "0603"),
    ("part:1..2:/", "a/b/c", "a/b"),
    ("part:-1::", "Parts:R_0603", "R_0603"),
    ("part:2:_", "R__HD", None),
    ("number", "Ra80 at 2.5 W", "80"),
    ("number:2", "Ra80 at 2.5 W", "2.5"),
    ("number:1..3", "-5 to 30-40 °C", "-5 30 40"),
    ("number:1..2", ".5 oz, No.7", ".5 7"),
    ("number", "none", None),
    ("before: - ", "Pell - oak - tall", "Pell"),
    ("after: - ", "Pell - oak - tall", "oak - tall"),
    ("before:/", "Pell", None),
    ("after:/", "Pell/", None),
    ("item:2", "red; sea green; blue", "sea green"),
    ("item:2..-1", "red; sea green; blue", "sea green, blue"),
    ("count", "red, green, red", "2"),
    ("small", "OAK Desk, USB X200 MDF", "oak desk, USB X200 MDF"),
    ("plus:0.2", "0.1", "0.3"),
    ("plus:b", "£5", "85"),
    ("plus:blank", "5", None),
    ("plus:1", "many", None),
    ("minus:b", "100", "20"),
    ("minus:b", "60", None),
    ("minus:2", "-4", "-6"),
    ("from:100", "65", "35"),
    ("from:b", "100", None),
    ("times:2.54", "10", "25.4"),
    ("over:1000", "1250", "1.25"),
    ("over:0", "5", None),
    ("percent:b", "20", "25"),
    ("discount:b", "60", "25"),
    ("discount:b", "90", None),
    ("round", "2.5", "3"),
    ("round", "-0.2", "0"),
    ("round:1", "2.25", "2.3"),
    ("round:-2", "1250", "1300"),
    ("floor", "2.9", "2"),
    ("floor:1", "2.29", "2.2"),
    ("format:#,##0.00", "1200", "1,200.00"),
    ("format:0.0", "2.25", None),
    ("over:3|round:2|format:0.00", "10", "3.33"),
    ("times:1000|over:1000|format:0.000", "1.293", "1.293"),
    ("whole", "19.00", "19"),
    ("whole:,-", "19,00", "19,-"),
    ("whole", "19.50", "19.50"),
    ("whole", "1.000", "1.000"),
    ("spell", "21", "twenty-one"),
    ("spell", "2.5", None),
    ("spell", "-2", None),
    ("ordinal", "22", "22nd"),
    ("ordinal", "112", "112th"),
    ("ordinal", "1.5", None),
    ("read:dmy|date:d MMMM", "02/03/2027", "2 March"),
    ("read:mdy|date:d MMMM", "02/03/2027", "3 February"),
    ("date:d MMMM", "02/03/2027", None),
    ("date:h:mm aa", "18:30", "6:30 pm"),
    ("plural", "1", "one"),
    ("plural:door,doors", "1", "door"),
    ("plural:door,doors", "0", "doors"),
    ("count|plural:colour,colours", "red, blue", "colours"),
    ("rank", "23", "few"),
    ("sound", "oak", "vowel"),
    ("sound", "8 inch", "vowel"),
    ("sound", "pine", "consonant"),
    ("word:3|number|plus:1", "Pell stool", None),
]


def written(chain, cell, code="en", b="80"):
    row = {"a": tuple(tokenize(cell)), "b": tuple(tokenize(b))}
    return Speller({}, language_of(code)).joined(slot_of(f"a|{chain}"), row)


@pytest.mark.parametrize(("chain", "cell", "text"), CASES)
def test_a_function_gives_its_value_or_none(chain, cell, text):
    assert written(chain, cell) == text


def test_the_notation_knows_every_function_and_each_has_a_case():
    tested = {each.partition(":")[0] for chain, _, _ in CASES for each in chain.split("|")}
    assert set(functions.TABLE) == set(FUNCTIONS) == tested


@pytest.mark.parametrize(
    ("code", "chain", "cell", "text"),
    [
        ("pl", "plural:półka,półki,półek,półki", "22", "półki"),
        ("pl", "plural:półka,półki,półek,półki", "12", "półek"),
        ("fr", "plural:porte,portes", "0", "porte"),
        ("de", "spell", "4", "vier"),
        ("es", "spell", "4", "cuatro"),
        ("es", "spell", "1", None),
        ("ja", "ordinal", "1", None),
    ],
)
def test_words_for_numbers_follow_the_language(code, chain, cell, text):
    assert written(chain, cell, code) == text


@given(cell=st.text("0123456789.,-:/ _aA½٣", min_size=1) | st.integers(10**25, 10**60).map(str))
@settings(SEEDED, max_examples=50)
def test_no_cell_makes_a_function_raise(cell):
    for chain in dict.fromkeys(chain for chain, _, _ in CASES):
        text = written(chain, cell, b=cell)
        assert text is None or text.strip()


@given(first=AMOUNTS, second=AMOUNTS)
@SEEDED
def test_arithmetic_is_exact(first, second):
    for chain in ("plus:b|minus:b", "times:b|over:b", "times:b|percent:b|over:100"):
        assert Decimal(written(chain, str(first), b=str(second))) == first


@given(amount=AMOUNTS, decimals=st.integers(-2, 2))
@SEEDED
def test_rounding_gives_the_nearest_and_floor_the_one_below(amount, decimals):
    step = Decimal(10) ** -decimals
    nearest, below = (Decimal(written(f"{name}:{decimals}", str(amount))) for name in ("round", "floor"))
    assert nearest % step == below % step == 0
    assert -step / 2 < nearest - amount <= step / 2
    assert 0 <= amount - below < step
