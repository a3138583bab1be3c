"""Changing a phrasebook's text in place."""

import re
import tomllib

import pytest

from t2t.phrasebook.book import Doubt, Field, Kind, Line, Part
from t2t.phrasebook.editing import Add, Set, Strike, edited

TEXT = """\
# Ours.

subject = "name"  # always

# The opening.
[[parts]]
lines = [
  # The usual one.
  { text = "The {name} is #1.", seen = 2 },  # since May
  { text = "Meet the {name}." }  # warmer
  # More to come.
]
within = "p"

# Colours.
[phrases.colours]
lines = []

[fields.price]
required = true  # by law
most = "90"  # for now

# Added later.
[[parts]]
[[parts.lines]]
text = "It costs {price}."  # with tax
[[parts.lines]]
text = "Yours for {price}."
"""
INLINE = 'parts = [{ lines = [{ text = "A {name}." }] }]  # short\n[fields]\nprice = { required = true }\n'


def comments_in(text):
    return sorted(re.findall(r"# .*", text))


def test_no_change_leaves_every_character():
    assert edited(TEXT, []) == TEXT


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        (Set(("parts", 0, "lines", 0, "text"), 'A "{name}".'), "The {name} is #1.", r"A \"{name}\"."),
        (Set(("parts", 0, "lines", 1, "spare"), True), '{name}." }', '{name}.", spare = true }'),
        (Strike(("parts", 0, "lines", 0, "seen")), ", seen = 2", ""),
        (Strike(("parts", 0, "lines", 0)), '{ text = "The {name} is #1.", seen = 2 },  ', ""),
        (Set(("parts", 1, "lines", 1, "text"), "Just {price}."), "Yours for", "Just"),
        (Set(("fields", "price", "most"), "99"), '"90"', '"99"'),
        (Set(("fields", "price", "unsaid"), ["0"]), "for now\n", 'for now\nunsaid = ["0"]\n'),
        (Strike(("fields", "price", "most")), 'most = "90"  ', ""),
        (Strike(("parts", 0, "within")), 'within = "p"\n', ""),
        (Set(("final_stop",), False), "always\n", "always\nfinal_stop = false\n"),
        (Add(("parts", 1), Part(boilerplate="Hi.")), "# Added", '[[parts]]\nboilerplate = "Hi."\n\n# Added'),
        (Add(("phrases", "colours", "lines"), Line("red")), "lines = []", 'lines = [\n  { text = "red" },\n]'),
    ],
)
def test_a_change_touches_nothing_else(change, before, after):
    assert edited(TEXT, [change]) == TEXT.replace(before, after)


def test_changes_go_by_the_paths_of_the_text_as_it_was_and_keep_every_comment():
    text = edited(
        TEXT,
        [
            Strike(("parts", 0, "lines", 0)),
            Add(("parts", 0, "lines"), Line("Here is the {name}.")),
            Set(("parts", 0, "lines", 1, "seen"), 3),
            Add(("parts", 0), Part(boilerplate="New!")),
            Strike(("parts", 1, "lines", 0)),
            Add(("parts", 1, "lines"), Line("Only {price}.")),
            Add(("parts", 2), Part([Line("It is {size}.")])),
            Strike(("fields", "price")),
            Set(("fields", "net weight", "least"), "1"),
            Add(("fields", "size"), Field(required=True)),
            Add(("phrases", "sizes"), Kind(lines=[Line("big")])),
            Add(("doubts", 0), Doubt("vegan", "{vegan} is filled")),
        ],
    )
    assert comments_in(text) == comments_in(TEXT)
    assert tomllib.loads(text) == {
        "subject": "name",
        "parts": [
            {"boilerplate": "New!"},
            {"lines": [{"text": "Meet the {name}.", "seen": 3}, {"text": "Here is the {name}."}], "within": "p"},
            {"lines": [{"text": "Yours for {price}."}, {"text": "Only {price}."}]},
            {"lines": [{"text": "It is {size}."}]},
        ],
        "phrases": {"colours": {"lines": []}, "sizes": {"lines": [{"text": "big"}]}},
        "fields": {"net weight": {"least": "1"}, "size": {"required": True}},
        "doubts": [{"text": "vegan", "when": "{vegan} is filled"}],
    }


def test_sections_that_are_written_inline_can_be_changed_too():
    changes = [
        Add(("parts", 0, "lines"), Line("The {name}.")),
        Add(("parts", 1), Part([Line("For {price}.")])),
        Set(("fields", "price", "most"), "9"),
        Add(("fields", "name"), Field(required=True)),
    ]
    assert tomllib.loads(edited(INLINE, changes)) == {
        "parts": [{"lines": [{"text": "A {name}."}, {"text": "The {name}."}]}, {"lines": [{"text": "For {price}."}]}],
        "fields": {"price": {"required": True, "most": "9"}, "name": {"required": True}},
    }
