"""A person edits phrasebook.toml, and the next generate obeys."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import t2t as api
from t2t.planning.phrasebook import Line, Part, Phrasebook, Slot, notation_of, pieces_of
from t2t.planning.phrasebook_file import as_toml, from_toml
from tests import shop

ROWS = shop.undescribed(shop.catalogue(shop.english, 40, seed=1))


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
    added = '{ text = "Ask us about rain.", says = { outdoor = "Maybe" } }, { text = "Quote {sku}." }, '
    folder, _ = edit('{ text = "It packs flat."', added + '{ text = "It packs flat."')
    [result] = api.load(folder).generate([ROWS[0] | {"outdoor": "maybe", "sku": "007"}])
    assert "Ask us about rain." in result.text
    assert "Quote 007." in result.text


def test_resuming_keeps_the_edits(t2t, shop_model, edit):
    folder, _ = edit("It packs flat.", "It folds.")
    t2t("train", shop_model.parent / "shop.csv", "--out", folder, "--resume")
    assert any("It folds." in text for text in texts(folder))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("It costs {price}.", "It costs {prize}.", "no field 'prize'. The closest is 'price'"),
        ("It costs {price}.", "It costs {price.", "no partner"),
        ("It costs {price}.", "It costs {price|tiny}.", "no case, list pattern or form"),
        ("It costs {price}.", "It costs [extras].", "no phrases for"),
        ("It costs {price}.", "It is cheap.", "says no fact"),
        ('text = "It costs', 'txt = "It costs', "no key 'txt'"),
        ("is_list = true", 'is_list = "yes"', "true or false"),
        ('language = "en"', 'language = "xx"', "no language"),
        ('It costs {price}."', "It costs {price}.", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(edit, old, new, cause):
    folder, line = edit(old, new)
    with pytest.raises(api.InputError, match=rf"line {line}\b") as refusal:
        api.load(folder)
    assert cause in str(refusal.value)


@given(words=st.text(min_size=1), field=st.text(min_size=1))
@settings(max_examples=200, derandomize=True, deadline=None)
def test_any_words_and_field_survive_the_file(words, field):
    text = notation_of(words) + notation_of(Slot(field, "lower"))
    book = Phrasebook("en", [Part([Line(text, 1)])])
    assert pieces_of(text) == [words, Slot(field, "lower")]
    assert from_toml(as_toml(book), "file", [field]) == book
