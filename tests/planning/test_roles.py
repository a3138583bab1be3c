"""Without a plan, a value is held to the roles that texts give its field."""

import random

import pytest

import t2t as api
from t2t.data.facts import fact_form
from t2t.data.sources import read_corpus
from t2t.inference.generation import write
from t2t.inference.search import search_of, tokens_of
from t2t.planning import grounding
from t2t.planning.familiarity import COSTS, MOST_FOR_SHUNNING, _framed, _runs
from t2t.planning.roles import FIELD, roles_of
from tests.shop import SYLLABLES

ROW = {"name": "Ada Moor", "town": "Upper Leeds", "job": "engraver"}
TABLE = [(field, value.split()) for field, value in ROW.items()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    generator = random.Random(0)
    rows = []
    for _ in range(150):
        first, last, town, job = ("".join(generator.sample(SYLLABLES, 3)) for _ in range(4))
        article, job = generator.choice([("a", job), ("a", job), ("an", job[1:])])
        rows.append({"name": f"{first} {last}", "town": town, "job": job})
        rows[-1]["text"] = f"{first} {last} , from {town} , is {article} {job} ."
    out = tmp_path_factory.mktemp("roles")
    api.fit(rows, out=out, planning=False, grounded=True, epochs=15, validate_every=0)
    return out


def test_a_value_is_one_role_of_the_field_that_has_most_of_it():
    table = [("club", ["Leeds"]), ("town", ["Leeds", "Bridge"]), ("name", ["Ada", "of", "York"])]
    roles = roles_of(["Ada", "of", "Leeds", "Bridge", "sings"], table, {"of"})
    assert roles == [(FIELD + "name", [0]), ("of", [1]), (FIELD + "town", [2, 3]), ("sings", [4])]


@pytest.mark.parametrize(
    ("text", "misplaced"),
    [
        ("Ada Moor , from Upper Leeds , is an engraver .", set()),
        ("Ada Moor , from engraver .", set()),
        ("Ada Moor , from engraver , is an Upper Leeds .", {4, 8, 9}),
    ],
)
def test_two_values_in_strange_roles_are_misplaced(folder, text, misplaced):
    assert api.load(folder)._engine.grounds.misplaced(text.split(), TABLE) == misplaced


def test_the_article_agrees_with_a_new_value(folder):
    results = api.load(folder).generate([ROW, ROW | {"job": "baker"}])
    assert [result.text.split(" is ")[1] for result in results] == ["an engraver .", "a baker ."]
    assert not any(result.flagged for result in results)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_the_search_charges_for_strange_roles_and_repeats(folder, backend):
    engine = api.load(folder, backend=backend, device="cpu")._engine
    grounds = engine.grounds
    uses, shunned = (
        {tuple(grounds.roles.tokens[index] for index in run): count for count, *run in runs}
        for runs in (grounds.roles.runs, grounds.roles.shunned)
    )
    rows = read_corpus([ROW], engine.schema(), with_texts=False)
    [[text]] = write(engine, rows, search_of(engine.settings, min_length=25, max_length=60))
    tokens = tokens_of(text.hypothesis, TABLE, engine.vocabulary)
    roles = roles_of(tokens, TABLE, grounds.glue)
    runs = [
        (run, costs) for size, costs in COSTS.items() for run in _runs(_framed([role.name for role in roles]), size)
    ]
    strange = sum(costs[uses.get(run, 0)] + min(shunned.get(run, 0), MOST_FOR_SHUNNING) for run, costs in runs)
    starts = [place for _, (place, *_) in roles if fact_form(tokens[place]) not in grounds.glue]
    repeats = sum(1 for place in starts if tokens[place] in tokens[:place])
    assert strange > 0
    assert text.hypothesis.strangeness == pytest.approx(
        grounding.STRANGE_ROLES * strange + grounding.COST_OF_REPEAT * repeats, abs=1e-3
    )


def test_misplaced_values_are_flagged_and_faithful_does_not_write_them(folder):
    model = api.load(folder)
    model._engine.grounds._known_pairs = {("no", "pair")}
    [result] = model.generate([ROW])
    assert result.unsupported == ["Upper Leeds", "engraver"]
    [faithful] = model.generate([ROW], faithful=True)
    assert not faithful.unsupported
    assert not ("Leeds" in faithful.text and "engraver" in faithful.text)
