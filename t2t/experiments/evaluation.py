"""Scoring a trained model on a corpus."""

from typing import Any

from t2t.data.corpus import Corpus
from t2t.data.references import references_of
from t2t.decoding.generation import generate, search_of
from t2t.decoding.labels import label_accuracy
from t2t.metrics.scores import score
from t2t.model.table_to_text import TableToText


def evaluate_model(
    model: TableToText, corpus: Corpus, beam: int | None = None, resamples: int = 1000
) -> dict[str, Any]:
    references, scores = references_of(corpus), {}
    tables = corpus.select(references.examples)
    if not model.settings.labeller_only:
        texts = [result.text for result in generate(model, tables, search_of(model, beam))]
        scores = score(texts, corpus, references, resamples)
    return scores | ({"label_accuracy": label_accuracy(model, tables)} if model.labeller else {})
