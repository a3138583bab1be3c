"""What planning learns from a hundred rows, before any model is trained."""

import json
import random

import pytest

from t2t.data.sources import read_corpus
from t2t.data.tokens import detokenize, tokenize
from t2t.planning import teaching
from t2t.planning.checking import check
from t2t.planning.facts import Text, facts_of
from t2t.planning.knowledge import Knowledge
from t2t.planning.recombination import recombine
from t2t.planning.templates import marker, plan_of
from t2t.planning.wording import Worded, learn_wording
from tests import shop

ROW = {"name": "Pell X1", "kind": "Desk", "material": "Oak", "colours": "red, blue", "price": "£5", "outdoor": "false"}


def table_of(row):
    return [(field, tokenize(value)) for field, value in row.items()]


def learned(rows):
    corpus = read_corpus(rows)
    return teaching.learn(corpus, corpus.select([]))


@pytest.fixture(scope="module")
def knowledge():
    return learned(shop.catalogue(shop.english, 100))


def read(knowledge, row, text):
    return knowledge.aligner.read(knowledge.aligner.fields.facts_of(table_of(row)), Text(tokenize(text)))


@pytest.mark.parametrize(
    ("value", "text", "quote", "ending"),
    [
        ("Oak", "made of oak.", "oak", ""),
        ("4 hour", "lasts 4 hours", "4 hours", ">s"),
        ("rojo", "una mesa roja", "roja", "o>a"),
        ("1200", "costs 1,200 now", "1,200", ""),
        ("mid weight", "a mid-weight one", "mid-weight", ""),
        ("T (for Teen)", "rated T (for Teen).", "T (for Teen)", ""),
        ("橡木", "一张橡木桌子", "橡木", ""),
    ],
)
def test_a_quote_may_differ_in_case_marks_and_ending(value, text, quote, ending):
    tokens = tokenize(text)
    [found] = Text(tokens).quotes(*facts_of(table_of({"a": value}), []))
    assert (detokenize(tokens[found.start : found.stop]), found.ending) == (quote, ending)


@pytest.mark.parametrize(
    ("value", "text"), [("£20", "20 pounds"), ("12", "123 or 1.2"), ("no", "not so"), ("-", "a - b")]
)
def test_something_else_is_no_quote(value, text):
    assert not list(Text(tokenize(text)).quotes(*facts_of(table_of({"a": value}), [])))


def test_mentions_come_in_the_texts_order_with_a_lists_items_apart(knowledge):
    reading = read(knowledge, ROW, "It can not stay in the garden. The Pell X1 is an oak desk in blue or red.")
    assert [(mention.fact.value, mention.manner) for mention in reading.mentions] == [
        ("false", "worded"),
        *((value, "quoted") for value in ("pell x1", "oak", "desk", "blue", "red")),
    ]
    assert (reading.misstated, reading.strays) == ([], {})


@pytest.mark.parametrize(
    ("value", "text"), [("false", "It can stay in the garden."), ("true", "It can not stay in the garden.")]
)
def test_the_wrong_yes_or_no_is_found(knowledge, value, text):
    reading = read(knowledge, {"outdoor": value}, text)
    assert reading.misstated or reading.strays


def test_another_values_wording_is_a_stray(knowledge):
    assert read(knowledge, ROW | {"folding": "no"}, "It packs flat.").strays.keys() >= {1, 2}
    assert read(knowledge, ROW | {"folding": "yes"}, "It packs flat.").strays == {}


def test_a_negation_is_learned_apart_from_its_company_and_carries_over_a_link():
    def worded(field, value, before, earlier=""):
        return Worded(field, value, before.split(), field, [], earlier)

    said = [worded("mac", "no", "it does not run on"), worded("mac", "yes", "it runs on")]
    said += [worded("linux", "no", "or", "no"), worded("linux", "no", "not on"), worded("linux", "yes", "it runs on")]
    wording = learn_wording(said * 8)
    assert not any(map(wording.doubts, said))
    assert wording.doubts(worded("mac", "no", "it does run on"))
    assert wording.doubts(worded("linux", "no", "or", "yes"))


@pytest.mark.parametrize(("text", "is_said"), [("It suits business.", True), ("It has a computing.", False)])
def test_a_word_that_only_goes_with_a_telling_one_says_nothing_alone(text, is_said):
    endings = ["It is for business computing.", "It is for business computing.", "It is a business model."]
    rows = [{"name": f"n{n}", "office": "yes", "text": f"n{n} is here. {endings[n % 3]}"} for n in range(30)]
    rows += [{"name": f"m{n}", "text": f"m{n} is here. It is a model."} for n in range(60)]
    assert bool(read(learned(rows), {"office": "yes"}, text).mentions) == is_said


@pytest.mark.parametrize(("field", "blemishes"), [("price", 0), ("material", 1)])
def test_a_value_may_not_be_tied_to_another_fields_word(field, blemishes):
    rows = [{"name": f"n{n}", "price": f"£{n}", "text": f"n{n} has a price of £{n}."} for n in range(30)]
    rows += [{"name": f"m{n}", "material": f"wood{n}", "text": f"m{n} is of wood{n}."} for n in range(30)]
    knowledge = learned(rows)
    [step] = knowledge.plan(table_of({field: "average"}))
    template = [marker(step), *tokenize("x-priced")[1:]]
    assert check(knowledge.aligner, (step,), template).blemishes == blemishes


def test_a_wording_that_could_be_either_value_is_vague():
    def worded(value, before):
        return Worded("quiet", value, before.split(), "quiet", [], "")

    plain = [worded("no", "it is not"), worded("yes", "it is")]
    either = [worded("no", "fairly"), worded("no", "fairly"), worded("yes", "fairly")]
    wording = learn_wording(plain * 20 + either * 2)
    assert not any(map(wording.is_vague, plain))
    assert wording.is_vague(either[0]) != wording.is_vague(either[2])


def test_a_plan_has_what_texts_usually_say_and_what_is_required(knowledge):
    table = table_of(ROW | {"folding": "no", "sku": "007"})
    assert {fact.field for fact, _ in knowledge.plan(table)} == set(ROW)
    assert {fact.field for fact, _ in knowledge.plan(table, {"sku"})} == {*ROW, "sku"}


def test_orders_are_distinct_and_begin_as_the_texts_do(knowledge):
    plan = knowledge.plan(table_of(dict(reversed(ROW.items()))))
    [orders] = knowledge.orderings[0].orders([plan], 5)
    assert len(set(map(tuple, orders))) == 5
    assert all(sorted(order) == list(range(len(plan))) and plan[order[0]].fact.field == "name" for order in orders)


def test_a_false_sentence_is_not_taught(knowledge):
    corpus = read_corpus([ROW | {"folding": "no", "text": "The Pell X1 is a desk. It packs flat. It costs £5."}])
    [template] = teaching.templates_of(knowledge, corpus)
    assert [fact.field for fact, _ in plan_of(template)] == ["name", "kind", "price"]
    assert "packs" not in template


def test_recombined_templates_are_new_and_say_no_field_twice(knowledge):
    real = list(teaching.templates_of(knowledge, read_corpus(shop.catalogue(shop.english, 100))))
    made = recombine(real, knowledge.aligner.cues, 50, random.Random(0))
    assert sum(1 for template in made if template not in real) > 25
    for template in made:
        fields = [fact.field for fact, _ in plan_of(template) if fact.field != "colours"]
        assert len(fields) == len(set(fields))


def test_all_that_is_learned_survives_json(knowledge):
    assert Knowledge.from_json(json.loads(json.dumps(knowledge.as_json()))) == knowledge


def test_texts_that_ignore_their_rows_get_no_plan():
    generator = random.Random(0)
    assert not learned([{"a": str(n), "text": " ".join(generator.choices(shop.SYLLABLES, k=30))} for n in range(50)])


def test_open_ended_tables_get_no_plan():
    rows = [{"name": f"n{n}", f"field {n}": f"v{n}", "text": f"n{n} has v{n}."} for n in range(120)]
    assert not learned(rows)
    assert learned(rows[:40])
