import pytest

from t2t.data.references import references_of
from t2t.data.sources import read_corpus
from t2t.metrics.facts import FactCounter
from tests import shop
from tests.phrasebooks import described


def test_an_article_is_no_unsupported_value():
    def chair(draw):
        wood = draw.choice(["oak", "pine", "teak"])
        return {"wood": wood, "depth": str(draw.randint(20, 70)), "_a": "an" if wood == "oak" else "a"}

    rows = described(chair, "{name} is {_a} {wood} chair with a {depth} cm seat.", 60)
    rows[0] |= {"wood": "pine", "depth": "80", "text": "It is a pine chair."}
    corpus = read_corpus(rows)
    texts = [f"{rows[0]['name']} is a pine chair with an 80 cm seat.", *(row["text"] for row in rows[1:])]
    assert FactCounter(corpus)(texts, references_of(corpus))["unsupported_values"] == 0


def counts(rows, first):
    """With `first` in place of the first row's text."""
    corpus = read_corpus(rows)
    return list(FactCounter(corpus)([first, *(row["text"] for row in rows[1:])], references_of(corpus)).values())


@pytest.mark.parametrize(
    ("date", "is_right"),
    [("28 January 2027", True), ("Jan. 28th, 2027", True), ("28 de enero de 2027", True), ("27 January 2027", False)],
)
def test_a_date_in_words_is_a_quote(date, is_right):
    def event(draw):
        day = draw.randint(1, 20)
        return {"date": f"2027-03-{day:02}", "_day": day}

    rows = described(event, "{name} opens on {_day} March 2027.", 50)
    rows[0] |= {"date": "2027-01-28", "text": f"{rows[0]['name']} opens on 28 January 2027."}
    assert counts(rows, f"{rows[0]['name']} opens on {date}.") == ([0, 0, 100] if is_right else [1, 1, 98])


@pytest.mark.parametrize(
    ("old", "new", "omitted", "unsupported"),
    [("", "", False, False), (" It packs flat.", "", True, False), ("can not", "can", True, True)],
)
def test_a_value_in_other_words_is_counted(old, new, omitted, unsupported):
    rows = shop.catalogue(shop.english, 100)
    rows.sort(key=lambda row: (row["outdoor"], row["folding"]) != ("false", "yes"))
    assert list(map(bool, counts(rows, rows[0]["text"].replace(old, new))[:2])) == [omitted, unsupported]
