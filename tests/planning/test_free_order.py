"""From a large corpus the model chooses the order of its facts itself."""

import re

import pytest

import t2t as api
from t2t.data.sources import read_corpus
from t2t.inference.generation import write
from t2t.inference.search import search_of
from t2t.planning import teaching
from t2t.planning.templates import order_in
from t2t.review.rows import explain
from tests import shop

ROWS = shop.undescribed(shop.catalogue(shop.english, 30, seed=1))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("free")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teaching, "TEXTS_TO_LEARN_ORDER", 100)
        api.fit(shop.catalogue(shop.english, 300), out=out, fewest_examples=0, dropout=0.1, epochs=60)
    return out


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_every_fact_is_said_once(folder, backend):
    model = api.load(folder, backend=backend, device="cpu")
    assert model._engine.knowledge.ordering is None
    for row, result in zip(ROWS, model.generate(ROWS), strict=True):
        assert not result.flagged
        for value in (row["name"], row["kind"].lower(), row["price"], *row["colours"].split(", ")):
            assert len(re.findall(rf"(?<!\w){re.escape(value)}\b", result.text)) == 1
        assert ("It can stay" if row["outdoor"] == "true" else "It can not stay") in result.text


def test_alternatives_differ(folder):
    [result] = api.load(folder).generate(ROWS[:1], beam=3, n_best=3)
    assert len({each.text for each in (result, *result.alternatives)}) == 3


def test_the_page_names_the_facts_as_the_model_read_them(folder):
    engine = api.load(folder)._engine
    [[text]] = write(engine, read_corpus(ROWS[:1], engine.schema(), with_texts=False), search_of(engine.settings))
    records = [record for record, _ in explain(engine, 1, text, []).cells]
    assert records == sorted(records)


def test_equal_markers_keep_their_order_and_missing_ones_come_last():
    name, item, price = (f"\nquoted {field} 0" for field in ("name", "item", "price"))
    assert order_in([item, "and", item, name], [name, price, item, item]) == [2, 3, 0, 1]
