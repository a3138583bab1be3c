"""The choice among a phrasebook's texts by its counts, and the search that makes it."""

import itertools
import math
import random

import numpy as np
import pytest

import t2t as api
from t2t import _runtime
from t2t.phrasebook.writing.grammar import PLACE, ragged

FACTS, NONTERMINALS = 4, 4


def random_rules(draw):
    """Each is a head, the facts that it says, its places and its cost. A place comes after its head, or says a fact."""
    rules = []
    for head in range(NONTERMINALS):
        for _ in range(draw.randint(2, 3)):
            facts = draw.sample(range(FACTS), draw.randint(0, 2))
            later = range(head if facts else head + 1, NONTERMINALS)
            places = draw.choices(later, k=draw.randint(0, 2)) if later else []
            rules.append((head, facts, places, draw.randint(0, 64) / 16))
    return rules


def arrays_of(rules, filled, wanted):
    return {
        "nonterminals": NONTERMINALS,
        "conditions": FACTS,
        "heads": np.array([head for head, *_ in rules], np.int64),
        "costs": np.array([cost for *_, cost in rules], np.float32),
        "required": np.array([sum(1 << fact for fact in wanted)], np.uint64),
        **ragged([[(PLACE, x) for x in rule[2]] for rule in rules], "symbol_offsets", "symbol_types", "symbols"),
        **ragged([[(x, True) for x in rule[1]] for rule in rules], "need_offsets", "needs", "need_says"),
        **ragged([[(fact, fact) for fact in filled]], "plan_offsets", "met", "met_facts"),
    }


def search(arrays, beam, plans=1):
    return _runtime.library().search_by_counts(arrays, plans=plans, beam=beam)


def derivations(rules, pending, unsaid):
    """Every leftmost one that says no fact twice."""
    if not pending:
        yield ()
    for index, (head, facts, places, _) in enumerate(rules):
        if [head] == pending[:1] and unsaid.issuperset(facts):
            yield from ((index, *rest) for rest in derivations(rules, places + pending[1:], unsaid.difference(facts)))


def fullest(rules, filled, wanted):
    """Those that say all that is wanted or, failing that, as much as can be when earlier facts come first."""
    found = list(derivations(rules, [0], set(filled)))
    for fact in sorted(wanted):
        found = [each for each in found if any(fact in rules[rule][1] for rule in each)] or found
    return {each: sum(rules[rule][3] for rule in each) for each in found}


@pytest.mark.parametrize("seed", range(40))
def test_a_wide_beam_finds_every_derivation_and_a_narrow_one_still_finds_some(seed):
    draw = random.Random(seed)
    rules = random_rules(draw)
    for filled in itertools.combinations(range(FACTS), draw.randint(2, FACTS)):
        wanted = draw.sample(filled, draw.randint(0, len(filled)))
        costs = fullest(rules, filled, wanted)
        for beam in (1, 3, 100_000):
            [found] = search(arrays_of(rules, filled, wanted), beam)
            assert len({tuple(each) for each, _ in found}) == min(beam, len(costs))
            assert [cost for _, cost in found] == sorted(costs[tuple(each)] for each, _ in found)


def test_choices_that_say_no_fact_do_not_take_exponential_time():
    rules = [(0, [0], [1] * 60, 0), (1, [], [], 1), (1, [], [], 2)]
    [found] = search(arrays_of(rules, [0], [0]), beam=1)
    assert found == [([0, *[1] * 60], 60)]


@pytest.mark.parametrize(
    "change",
    [
        {"heads": np.array([0, NONTERMINALS])},
        {"symbols": np.array([NONTERMINALS])},
        {"needs": np.array([FACTS])},
        {"met_facts": np.array([64])},
        {"symbol_offsets": np.array([0, 2, 1])},
        {"costs": np.zeros(1, np.float32)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_arrays_that_point_outside_themselves_are_refused(change):
    arrays = arrays_of([(0, [0], [1], 0), (1, [], [], 0)], [0], [0])
    assert search(arrays, beam=1) == [[([0, 1], 0)]]
    with pytest.raises((ValueError, IndexError), match=next(iter(change))):
        search(arrays | change, beam=1)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "phrasebook.toml").write_text(
        """
        [[parts]]
        lines = [{ text = "Meet the {name}.", seen = 1 }, { text = "This is the {name}.", seen = 3 }]
        [[parts]]
        lines = [
          { text = "It costs {price}.", seen = 4 },
          { text = "It is {colour}.", seen = 3 },
          { text = "It comes in {colour}.", seen = 1 },
        ]
        [fields]
        name = { required = true }
        colour = { required = true }
        price = { required = true }
        """
    )
    return api.load(tmp_path)


def test_the_commonest_lines_win_and_facts_come_in_the_order_of_the_fields(model):
    [result] = model.generate([{"price": "£5", "colour": "red", "name": "Pell"}], n_best=4)
    texts = [result, *result.alternatives]
    assert texts[0].text == "This is the Pell. It is red. It costs £5."
    assert texts[-1].text == "Meet the Pell. It comes in red. It costs £5."
    assert [texts[0].score - each.score for each in texts] == pytest.approx([0, *[math.log(3)] * 2, math.log(9)])


def test_a_rows_text_does_not_depend_on_its_neighbours(model):
    cells = {"name": ["Pell", "Wren"], "colour": ["red", ""], "price": ["£5", ""]}
    rows = [dict(zip(cells, each, strict=True)) for each in itertools.product(*cells.values())]
    assert model.generate(rows, vary=True) == [model.generate([row], vary=True)[0] for row in rows]
