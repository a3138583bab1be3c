"""What planning learns from a hundred rows, before any model is trained."""

import pytest

from t2t.data.sources import read_corpus
from t2t.data.tokens import detokenize, tokenize
from t2t.data.quotes import Text, facts_of
from t2t.planning.learning import learn_phrasebook
from t2t.planning.wording import Worded, learn_wording
from tests import shop

ROW = {"name": "Pell X1", "kind": "Desk", "material": "Oak", "colours": "red, blue", "price": "£5", "outdoor": "false"}


def table_of(row):
    return [(field, tokenize(value)) for field, value in row.items()]


def learned(rows):
    corpus = read_corpus(rows)
    return learn_phrasebook(corpus, corpus.select([])).delexicaliser.aligner


@pytest.fixture(scope="module")
def aligner():
    return learned(shop.catalogue(shop.english, 100))


def read(aligner, row, text):
    return aligner.read(aligner.fields.facts_of(table_of(row)), Text(tokenize(text)))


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


def test_mentions_come_in_the_texts_order_with_a_lists_items_apart(aligner):
    reading = read(aligner, ROW, "It can not stay in the garden. The Pell X1 is an oak desk in blue or red.")
    assert [(mention.fact.value, mention.manner) for mention in reading.mentions] == [
        ("false", "worded"),
        *((value, "quoted") for value in ("pell x1", "oak", "desk", "blue", "red")),
    ]
    assert (reading.misstated, reading.strays) == ([], {})


@pytest.mark.parametrize(
    ("value", "text"), [("false", "It can stay in the garden."), ("true", "It can not stay in the garden.")]
)
def test_the_wrong_yes_or_no_is_found(aligner, value, text):
    reading = read(aligner, {"outdoor": value}, text)
    assert reading.misstated or reading.strays


def test_another_values_wording_is_a_stray(aligner):
    assert read(aligner, ROW | {"folding": "no"}, "It packs flat.").strays.keys() >= {1, 2}
    assert read(aligner, ROW | {"folding": "yes"}, "It packs flat.").strays == {}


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
