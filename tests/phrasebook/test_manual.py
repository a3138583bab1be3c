"""docs/phrasebook.md names every key and function, and its examples give what it says."""

import dataclasses
import re
from pathlib import Path

import pytest

import t2t
from t2t.data.tokens import tokenize
from t2t.phrasebook import book
from t2t.phrasebook.guards import guard_of
from t2t.phrasebook.language import descriptions, language_of
from t2t.phrasebook.notation import CASES, FUNCTIONS, slot_of
from t2t.phrasebook.values import Speller

PAGE = (Path(__file__).parents[2] / "docs" / "phrasebook.md").read_text("utf-8")
SLOTS = re.findall(r"^\| `\{(a\\\|.*?)\}` \| (.*?) \| (.*?) \|", PAGE, re.MULTILINE)


@pytest.mark.parametrize(("slot", "cell", "written"), SLOTS)
def test_a_slot_gives_what_the_page_says(slot, cell, written):
    row = {"a": tuple(tokenize(cell)), "b": ("80",)}
    assert Speller({}, language_of("en")).joined(slot_of(slot.replace(r"\|", "|")), row) == written


def test_the_page_names_every_function_key_and_language():
    shown = {option.partition(":")[0] for slot, _, _ in SLOTS for option in slot.split(r"\|")}
    assert shown >= {*FUNCTIONS, *CASES}
    records = (book.Phrasebook, book.Part, book.Kind, book.Line, book.Field, book.Doubt)
    named = set(re.findall(r"`\[*(\w+)[].`]", PAGE.partition("## The keys")[2]))
    assert named >= {key.name for record in records for key in dataclasses.fields(record)}
    assert f"{len(descriptions())} languages" in PAGE


def test_the_pages_guards_can_be_read():
    guards = re.findall(r"`(\{.*?)`", PAGE.partition("## Guards")[2].partition("## The keys")[0])
    assert len(guards) > 8 and all(guard_of(guard.replace(r"\|", "|")) for guard in guards)


def test_the_pages_phrasebook_writes_as_it_describes(tmp_path):
    (tmp_path / "phrasebook.toml").write_text(PAGE.split("```")[1].removeprefix("toml"), "utf-8")
    bag = {"name": "Kit", "colour": "Olive", "brand": "Oste", "strap": "18", "pockets": "1", "waterproof": "yes"}
    results = t2t.load(tmp_path / "phrasebook.toml").generate([bag | {"price": x} for x in ("60", "50", "9")])
    text = "The Kit is an olive bag from Oste. It has an 18 inch strap and 1 pocket. It keeps the rain out."
    assert [result.text for result in results] == [f"{text} Ships free.", "", text]
