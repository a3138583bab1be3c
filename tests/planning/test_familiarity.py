import pytest

import t2t as api
from t2t.data.sources import read_corpus
from t2t.inference.generation import write
from t2t.inference.search import search_of
from t2t.planning.familiarity import COSTS, MOST_FOR_SHUNNING, _framed, _runs, learn_familiarity
from tests import shop


def spelled(familiarity, runs):
    return {tuple(familiarity.tokens[index] for index in run): count for count, *run in runs}


def test_a_run_whose_halves_are_common_and_never_meet_is_shunned():
    texts = ["it is a multiplayer game", "it has a multiplayer mode"] * 10 + ["it has a rare mode", "it is a rare game"]
    familiarity = learn_familiarity(text.split() for text in texts)
    assert spelled(familiarity, familiarity.shunned) == {
        ("is", "a", "multiplayer", "mode"): 5,
        ("has", "a", "multiplayer", "game"): 5,
    }


def test_the_search_charges_each_run_by_how_often_texts_have_it(shop_model):
    engine = api.load(shop_model)._engine
    familiarity = engine.knowledge.familiarity
    uses, shunned = spelled(familiarity, familiarity.runs), spelled(familiarity, familiarity.shunned)
    rows = read_corpus(shop.undescribed(shop.catalogue(shop.english, 10, seed=2)), engine.schema(), with_texts=False)
    search = search_of(engine.settings, min_length=60, max_length=200)  # longer than familiar runs can make it
    paid = []
    for text in (text for texts in write(engine, rows, search) for text in texts):
        tokens = _framed(text.route.draft.candidate.template)
        expected = sum(costs[uses.get(run, 0)] for size, costs in COSTS.items() for run in _runs(tokens, size))
        expected += sum(min(shunned.get(run, 0), MOST_FOR_SHUNNING) for size in COSTS for run in _runs(tokens, size))
        assert text.hypothesis.strangeness == pytest.approx(expected, abs=1e-4)
        paid.append(expected)
    assert max(paid) > 0


def test_the_search_avoids_a_shunned_run(shop_model):
    row = shop.undescribed(shop.catalogue(shop.english, 1))
    [usual] = api.load(shop_model).generate(row)
    run = ["It", "costs"] if "It costs" in usual.text else ["The", "price"]
    model = api.load(shop_model)
    familiarity = model._engine.knowledge.familiarity
    familiarity.shunned.append([MOST_FOR_SHUNNING, *map(familiarity.tokens.index, run)])
    [other] = model.generate(row)
    assert " ".join(run) not in other.text
    assert not other.flagged
