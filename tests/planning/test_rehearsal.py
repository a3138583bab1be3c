"""After training, the planner learns the orders that the model words best."""

import shutil

import t2t as api
from t2t.data.sources import read_corpus
from t2t.inference.planned import Effort, PlannedWriter
from t2t.inference.search import search_of
from tests import shop


def test_the_first_order_gives_a_better_text(shop_model):
    engine = api.load(shop_model)._engine
    rows = read_corpus(shop.undescribed(shop.catalogue(shop.english, 80, seed=3)), engine.schema(), with_texts=False)
    plans = list(map(engine.knowledge.plan, rows.tables()))
    writer = PlannedWriter(engine, search_of(engine.settings))

    def cost_of_first_orders(knowledge):
        writer.knowledge = knowledge
        return sum(drafts[0].cost for drafts in writer._drafts(plans, Effort(orders=1, beam=3, kept=1)))

    assert engine.knowledge.is_rehearsed
    assert cost_of_first_orders(engine.knowledge) < cost_of_first_orders(engine.knowledge.before_rehearsal())


def test_resuming_rehearses_from_the_texts_own_order(t2t, shop_model, tmp_path):
    folder = shutil.copytree(shop_model, tmp_path / "model")
    t2t("train", shop_model.parent / "shop.csv", "--out", folder, "--resume")
    assert (folder / "vocabulary.json").read_bytes() == (shop_model / "vocabulary.json").read_bytes()


def test_too_few_rows_keep_the_texts_order(tmp_path):
    model = api.fit(shop.catalogue(shop.spanish, 30), out=tmp_path, fewest_examples=500)
    assert model._engine.knowledge.ordering
    assert not model._engine.knowledge.is_rehearsed
