import logging
import random

import pytest

from t2t.config.presets import preset_settings
from t2t.training.data import prepare_data, prepare_rows
from tests import shop

DEFAULT = preset_settings("default") | {"fewest_examples": 0}


def with_clutter(rows):
    generator = random.Random(0)
    return [
        {"link": row["name"].lower().replace(" ", "-"), "stock": generator.randrange(2), "shop": "base"} | row
        for row in rows
    ]


def prose(generator, length):
    return " ".join("".join(generator.sample(shop.SYLLABLES, 2)) for _ in range(length))


@pytest.mark.parametrize("language", [shop.english, shop.spanish, shop.chinese])
def test_no_column_that_texts_draw_on_is_set_aside(language):
    data = prepare_data(shop.catalogue(language, 60), None, DEFAULT)
    assert data.metadata.layout["set_aside"] == (["sku"] if language is shop.english else [])


def test_clutter_is_set_aside_and_named_unless_columns_are_given(caplog):
    caplog.set_level(logging.INFO)
    rows = with_clutter(shop.catalogue(shop.english, 60))
    data = prepare_data(rows, None, DEFAULT | {"planning": False, "max_table_tokens": 12})
    assert data.vocabulary.fields == ["name", "kind", "material", "colours", "price", "outdoor", "folding"]
    assert "link, stock, shop, sku" in caplog.text
    assert "Warning" not in caplog.text
    assert "tables, to --max-table-tokens 12" in data.describe()
    assert prepare_data(rows, None, DEFAULT | {"columns": "name,stock"}).vocabulary.fields == ["stock", "name"]


def test_sentences_that_no_row_supports_are_left_out():
    generator = random.Random(0)
    plain = shop.catalogue(shop.english, 60)
    rows = [row | {"text": f"{row['text']} {prose(generator, 25).capitalize()}."} for row in plain]
    learned, clean = (prepare_data(each, None, DEFAULT).plans.study.learned for each in (rows, plain))
    assert list(learned.book.lines()) == list(clean.book.lines())
    assert [sum(map(len, each.left_out.values())) for each in (learned, clean)] == [60, 0]


def paraphrased(count):
    generator = random.Random(0)
    wordings = "The {name} costs ${price}.", "For ${price} you get the {name}.", "We ask ${price} for the {name}."
    rows = [{"name": prose(generator, 2).title(), "price": str(generator.randrange(10, 900))} for _ in range(count)]
    return [row | {"text": generator.choice(wordings).format(**row)} for row in rows]


@pytest.mark.parametrize(("is_regular", "learned_from"), [(False, 200), (True, 400)])
def test_only_paraphrases_are_learned_from_a_first_sample_alone(monkeypatch, is_regular, learned_from):
    monkeypatch.setattr("t2t.training.study.FIRST_SAMPLE", 200)
    rows = [
        row | {"text": "The {name} costs ${price}.".format(**row)} if is_regular else row for row in paraphrased(400)
    ]
    assert len(prepare_rows(rows, DEFAULT).study.rows) == learned_from


def test_a_first_sample_that_holds_other_rows_back_is_not_enough(monkeypatch):
    monkeypatch.setattr("t2t.training.study.FIRST_SAMPLE", 200)
    rows = paraphrased(400)
    for row in rows[1::20]:  # the sample has only even rows
        row |= {"colour": (colour := random.Random(row["name"]).choice(["red", "blue", "green"]))}
        row["text"] += f" It comes in {colour}."
    study = prepare_rows(rows, DEFAULT).study
    assert "colour" in study.learned.book.fields and len(study.rows) == 400
