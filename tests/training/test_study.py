import logging
import random

import pytest

from t2t.config.presets import preset_settings
from t2t.data.tokens import detokenize
from t2t.training.data import prepare_data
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
    assert data.vocabulary.layout["set_aside"] == (["sku"] if language is shop.english else [])


def test_clutter_is_set_aside_and_named_unless_columns_are_given(caplog):
    caplog.set_level(logging.INFO)
    rows = with_clutter(shop.catalogue(shop.english, 60))
    data = prepare_data(rows, None, DEFAULT | {"planning": False, "max_table_tokens": 12})
    assert data.vocabulary.fields == ["name", "kind", "material", "colours", "price", "outdoor", "folding"]
    assert "link, stock, shop, sku" in caplog.text
    assert "Warning" not in caplog.text
    assert "tables, to --max-table-tokens 12" in data.describe()
    assert prepare_data(rows, None, DEFAULT | {"columns": "name,stock"}).vocabulary.fields == ["stock", "name"]


def test_sentences_that_no_row_supports_are_left_out(caplog):
    generator = random.Random(0)
    plain = shop.catalogue(shop.english, 60)
    rows = [row | {"text": f"{row['text']} {prose(generator, 25)}."} for row in plain]
    data = prepare_data(rows, None, DEFAULT | {"validate_every": 0})
    assert "only be able to write the factual part" in caplog.text
    assert [detokenize(data.train.text(row)) for row in range(60)] == [row["text"] for row in plain]
    assert data.plans


def test_where_no_sentence_is_factual_every_word_of_content_needs_its_row(caplog):
    generator = random.Random(0)
    rows = [
        row | {"text": f"The {row['name']} {generator.choice(['oak', 'warm', 'cosy'])} {prose(generator, 25)}."}
        for row in shop.catalogue(shop.english, 60)
    ]
    vocabulary = prepare_data(rows, None, DEFAULT).vocabulary
    assert "expect nearly every text to be flagged" in caplog.text
    assert {"oak", "warm", "cosy"} <= set(vocabulary.facts)
    assert "The" not in vocabulary.facts
