"""Scoring systems on a corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from t2t.data.corpus import Corpus
from t2t.data.references import References, align_predictions, references_of
from t2t.formats.predictions import read_predictions
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.labels import label_accuracy
from t2t.inference.search import search_of
from t2t.metrics.facts import FactCounter
from t2t.metrics.scores import Scores


@dataclass
class System:
    """What a model or a file says of each table that has references."""

    corpus: Corpus
    references: References
    texts: list[str] | None  # a labeller writes none
    labels: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of_model(cls, engine: Engine, corpus: Corpus, beam: int | None) -> "System":
        references = references_of(corpus)
        tables = corpus.select(references.examples)
        system = cls(corpus, references, None, label_accuracy(engine, tables))
        if not engine.settings.labeller_only:
            search = search_of(engine.settings, beam, keep_flagged=True)
            system.texts = [result.text for result in generate(engine, tables, search)]
        return system

    @classmethod
    def of_file(cls, path: Path, corpus: Corpus, examples_by_row: list[int]) -> "System":
        references = references_of(corpus)
        texts = align_predictions(read_predictions(path), corpus, references, examples_by_row, path)
        return cls(corpus, references, texts)

    @cached_property
    def scores(self) -> Scores:
        return Scores(self.texts or [], self.corpus, self.references)

    def summary(self, resamples: int, counter: FactCounter | None) -> dict[str, Any]:
        if self.texts is None:
            return self.labels
        facts = counter(self.texts, self.references) if counter else {}
        return self.scores.summary(resamples) | self.labels | facts

    def by_table(self) -> Iterator[dict[str, Any]]:
        if self.texts is not None:
            for number, (text, scores) in enumerate(zip(self.texts, self.scores.by_table(), strict=True), 1):
                yield {"table": number, "text": text} | scores
