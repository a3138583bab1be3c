"""Open-ended tables, where each kind of row has fields of its own."""

import random

import pytest

from tests.phrasebooks import by_counts, described, texts
from tests.shop import SYLLABLES

TOWNS = ["woolton", "silkton", "denimton", "tweedton"]
CAREERS = [("rower", ["boat", "club"]), ("senator", ["party", "office"]), ("senator", ["party"]), ("dean", ["office"])]
CAREERS += [("dean", ["college", "office"])] * 2 + [("poet", ["genre"])] * 2


@pytest.fixture(scope="module")
def biographies():
    """Each has some fields that no other has, as infoboxes do."""
    draw, rows = random.Random(0), []
    for number in range(120):
        name, born = "".join(draw.sample(SYLLABLES, 3)), str(draw.randint(1900, 1990))
        died, (role, cells) = draw.random() < 0.3, draw.choice(CAREERS)
        cells = {key: draw.choice(TOWNS) for key in cells if not (died and key == "club")}
        clause = f" who rows for {cells['club']}" if "club" in cells else ""
        is_past = died or draw.random() < 0.08
        text = f"{name} ( born {born} ) {'was' if is_past else 'is'} a {role}{clause * (not is_past)} ."
        rows.append({"name": name, "born": born, f"note{number}": "x", **cells, "text": text})
        rows[-1] |= {"died": "2001"} if died else {}
    return by_counts(rows)


def test_a_biography_is_in_the_past_only_if_its_row_says_so(biographies):
    kit = {"name": "kit", "born": "1950", "party": "red"}
    assert texts(biographies, kit, kit | {"died": "2001"}) == [
        f"kit ( born 1950 ) {x} a senator ." for x in ("is", "was")
    ]


def test_a_field_does_not_imply_the_noun_of_the_field_that_it_goes_with(biographies):
    assert "senator" not in texts(biographies, {"name": "kit", "born": "1950", "office": "chair"})[0]


def test_a_noun_that_only_resembles_a_columns_name_is_no_paraphrase():
    def make(draw):
        return {
            "_noun": draw.choice(["an artist", "a dentist", "a pilot", "a judge"]),
            "born": draw.randint(1900, 1990),
        }

    rows = [{"article": row.pop("name")} | row for row in described(make, "{name} (born {born}) is {_noun}.")]
    assert texts(by_counts(rows), {"article": "Kit", "born": "1950"}) == [""]


def test_a_clause_in_the_present_is_not_said_of_the_dead(biographies):
    [text] = texts(biographies, {"name": "kit", "born": "1950", "boat": "eight", "club": "leander", "died": "2001"})
    assert text == "kit ( born 1950 ) was a rower ."
