import pytest

import t2t as api
from t2t.data.sources import read_corpus
from t2t.inference.generation import write
from t2t.inference.search import search_of
from t2t.planning.familiarity import COSTS, _framed, _runs
from tests import shop


def test_the_search_charges_each_run_by_how_often_texts_have_it(shop_model):
    engine = api.load(shop_model)._engine
    familiarity = engine.knowledge.familiarity
    uses = {tuple(familiarity.tokens[index] for index in run): count for count, *run in familiarity.runs}
    rows = read_corpus(shop.undescribed(shop.catalogue(shop.english, 10, seed=2)), engine.schema(), with_texts=False)
    search = search_of(engine.settings, min_length=60, max_length=200)  # longer than familiar runs can make it
    paid = []
    for text in (text for texts in write(engine, rows, search) for text in texts):
        tokens = _framed(text.route.draft.candidate.template)
        expected = sum(costs[uses.get(run, 0)] for size, costs in COSTS.items() for run in _runs(tokens, size))
        assert text.hypothesis.strangeness == pytest.approx(expected, abs=1e-4)
        paid.append(expected)
    assert max(paid) > 0
