from t2t.data.references import references_of
from t2t.data.sources import read_corpus
from t2t.metrics.facts import FactCounter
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
