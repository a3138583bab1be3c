"""A person edits phrasebook.toml, and the next generate obeys."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import t2t as api
from t2t.phrasebook.book import Line, Part, Phrasebook
from t2t.phrasebook.file import as_toml, from_toml
from t2t.phrasebook.notation import Slot, notation_of, pieces_of
from tests import shop

ROWS = shop.undescribed(shop.catalogue(shop.english, 40, seed=1))
COLUMNS = ["name", "price", "was", "doors", "colours", "launch", "vegan"]
BOOK = """\
language = "en"
subject = "name"
order = ["name", "price"]

[[parts]]
lines = [
  { text = "The {name} [predicates].", seen = 9 },
]

[[parts]]
lines = [
  # A comment counts as a line.
  { text = "Ships free.", when = "{price} >= 50", maybe = "{price} > 40", topic = "postage" },
  { text = "Save {was|minus:price} from {launch|date:d MMMM}." },
]

[[parts]]
boilerplate = "Made by hand."
heads = ["price"]

[phrases.predicates]
join = "A, B and C"
lines = [
  { text = "costs {price|format:0.00}" },
  { text = "has {doors} [doors]", count = { doors = ["one", "other"] } },
]

[phrases.doors]
lines = [{ text = "door", when = "{doors|plural} = 'one'" }]

[fields.price]
most = "900"
unless = "{was} is filled"

[fields.colours]
is_list = true

[[doubts]]
text = "Suits vegans."
when = "{vegan} = 'x'"
"""


@pytest.fixture
def edit(shop_model, tmp_path):
    def edited(old, new):
        folder = shutil.copytree(shop_model, tmp_path / "model")
        path = folder / "phrasebook.toml"
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new), "utf-8-sig", newline="\r\n")
        return folder, text[: text.index(old)].count("\n") + 1

    return edited


def texts(folder):
    return [result.text for result in api.load(folder).generate(ROWS)]


def test_rewording_a_line_changes_exactly_the_texts_that_use_it(shop_model, edit):
    folder, _ = edit("It packs flat.", "Folded, it fits behind a door!")
    before = texts(shop_model)
    assert any("packs flat" in text for text in before)
    assert texts(folder) == [text.replace("It packs flat.", "Folded, it fits behind a door!") for text in before]


def test_deleting_a_facts_only_line_holds_its_rows_back(edit):
    folder, _ = edit('  { text = "It packs flat."', '# { text = "It packs flat."')
    for row, result in zip(ROWS, api.load(folder).generate(ROWS), strict=True):
        assert result.held_back == ("no wording for folding" if row["folding"] == "yes" else "")


def test_a_new_line_may_say_a_value_or_a_column_that_no_text_did(edit):
    added = '{ text = "Ask us about the legs.", says = { folding = "Maybe" } }, { text = "Quote {sku}." }, '
    folder, _ = edit('{ text = "It packs flat."', added + '{ text = "It packs flat."')
    [result] = api.load(folder).generate([ROWS[0] | {"folding": "maybe", "sku": "007"}])
    assert "Ask us about the legs." in result.text
    assert "Quote 007." in result.text


def test_resuming_keeps_the_edits(t2t, shop_model, edit):
    folder, _ = edit("It packs flat.", "It folds.")
    t2t("train", shop_model.parent / "shop.csv", "--out", folder, "--resume")
    assert any("It folds." in text for text in texts(folder))


def test_a_mistake_in_a_file_saved_on_windows_is_named_with_its_line(edit):
    folder, line = edit("It packs flat.", "It costs {prize}.")
    with pytest.raises(api.InputError, match=rf"phrasebook.toml, line {line}: .* The closest is 'price'"):
        api.load(folder)


def test_every_key_survives_the_file():
    book = from_toml(BOOK, "file", COLUMNS)
    assert from_toml(as_toml(book), "file", COLUMNS) == book


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("The {name}", "The {nane}", "no field 'nane'. The closest is 'name'"),
        ("The {name}", "The {name", "no partner"),
        ("The {name}", "The {name|tiny}", "no function, case, list pattern or form"),
        ("[predicates].", "[extras].", "no phrases for [extras]"),
        ("costs {price|format:0.00}", "is cheap", "says no fact"),
        ('text = "Ships', 'txt = "Ships', "no key 'txt'"),
        ("is_list = true", 'is_list = "yes"', "true or false"),
        ('language = "en"', 'language = "xx"', "no language"),
        ('Ships free."', "Ships free.", "not valid TOML"),
        ('subject = "name"', 'subject = "title"', "no field 'title'"),
        ('order = ["name", "price"]', 'order = "name"', "should be a list"),
        ('heads = ["price"]', 'heads = ["prize"]', "no field 'prize'"),
        ('join = "A, B and C"', 'join = "and"', "should show three phrases"),
        ('"one", "other"', '"single"', "'single' is no plural class"),
        ('most = "900"', "most = 900", "a text in quotes"),
        ('most = "900"', 'most = "many"', "should be a number"),
        ("minus:price", "minus:prize", "no field 'prize'"),
        ("minus:price", "minus", "lacks its argument"),
        ("{price|format:0.00}", "{price|word:first}", "has a wrong one"),
        ("{price|format:0.00}", "{price|round:half}", "has a wrong one"),
        ("{price} >= 50", "{prize} >= 50", "no field 'prize'"),
        ("{price} >= 50", "price >= 50", "is a {slot} and then one of"),
        ("{price} >= 50", "{price} == 50", "texts in 'single quotes'"),
        ("{price} >= 50", "{price} >= 'fifty'", ">= takes one number"),
        ("{price} >= 50", "{price} >= $50", "stray $"),
        ("{price} >= 50", "{price} >= 50 and", "is a {slot} and then one of"),
        ("{price} >= 50", "{colours} has red", "texts in 'single quotes'"),
        ('when = "{price} >= 50"', "when = 50", "should be a table"),
        ("{price} > 40", "{price} above 40", "is a {slot} and then one of"),
        ('topic = "postage"', "topic = true", "a text in quotes"),
        ("{doors|plural} = 'one'", "{doors|plurl} = 'one'", "The closest is 'plural'"),
        ("{was} is filled", "{was} is there", "is filled"),
        ("{was} is filled", "{wax} is filled", "no field 'wax'"),
        ("{vegan} = 'x'", "{vegan} = 'x", "stray '"),
        ("{vegan} = 'x'", "{vegen} = 'x'", "no field 'vegen'"),
        ('[[doubts]]\ntext = "Suits vegans."', "[[doubts]]", "`text` is missing"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, cause):
    line = BOOK[: BOOK.index(old)].count("\n") + 1
    with pytest.raises(api.InputError, match=rf"line {line}\b") as refusal:
        from_toml(BOOK.replace(old, new), "file", COLUMNS)
    assert cause in str(refusal.value)


@given(words=st.text(min_size=1), field=st.text(min_size=1))
@settings(max_examples=200, derandomize=True, deadline=None)
def test_any_words_and_field_survive_the_file(words, field):
    text = notation_of(words) + notation_of(Slot(field, case="lower"))
    book = Phrasebook("en", [Part([Line(text, 1)])])
    assert pieces_of(text) == [words, Slot(field, case="lower")]
    assert from_toml(as_toml(book), "file", [field]) == book
