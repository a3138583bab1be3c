"""Scoring a trained model on a corpus."""

from typing import Any

from t2t.data.corpus import Corpus
from t2t.data.references import references_of
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.labels import label_accuracy
from t2t.inference.search import search_of
from t2t.metrics.facts import FactCounter
from t2t.metrics.scores import score


def evaluate_model(
    engine: Engine, corpus: Corpus, beam: int | None = None, resamples: int = 1000, counter: FactCounter | None = None
) -> dict[str, Any]:
    references = references_of(corpus)
    tables = corpus.select(references.examples)
    labels = label_accuracy(engine, tables)
    if engine.settings.labeller_only:
        return labels
    texts = [result.text for result in generate(engine, tables, search_of(engine.settings, beam))]
    facts = counter(texts, references) if counter else {}
    return score(texts, corpus, references, resamples) | labels | facts
