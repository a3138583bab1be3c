"""All the metrics for a set of predictions, with bootstrap intervals, and a paired test between two systems."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.references import References
from t2t.data.tokens import bare, tokenize
from t2t.metrics.bleu import Bleu, Chrf, CorpusMetric, tokenizers_for
from t2t.metrics.parent import parent
from t2t.metrics.rouge import ascii_stems, rouge4

MEANS = ("rouge4", "parent", "parent_precision", "parent_recall")
METRICS = ("bleu", "bleu_tokens", "chrf", *MEANS)


def per_table_scores(predictions: Sequence[str], corpus: Corpus, references: References) -> np.ndarray:
    """`[tables, MEANS]`, from 0 to 1."""

    def folded(tokens: list[str]) -> list[str]:
        return [word for token in tokens if (word := bare(token).lower()).strip(" ")]

    def words(text: str) -> list[str]:
        return list(filter(None, text.lower().split(" "))) if corpus.pretokenized else folded(tokenize(text))

    split = ascii_stems if tokenizers_for(references.texts)["bleu"] == "13a" else words
    rows = []
    for prediction, example, texts in zip(predictions, references.examples.tolist(), references.texts, strict=True):
        values = [value for _, tokens in corpus.table(example) if (value := folded(tokens))] or [[""]]
        rows.append((rouge4(prediction, texts, split), *parent(words(prediction), list(map(words, texts)), values)))
    return np.array(rows)


def _statistics(predictions: Sequence[str], references: References, metric: Callable[..., CorpusMetric]) -> np.ndarray:
    """In chunks, since a scorer holds the n-grams of all its references."""
    chunks = [slice(start, start + 200) for start in range(0, len(predictions), 200)]
    return np.vstack([metric(references.texts[chunk]).statistics(predictions[chunk]) for chunk in chunks])


class Scores:
    """Of one prediction for each table of `references`, as statistics that can be resampled."""

    def __init__(self, predictions: Sequence[str], corpus: Corpus, references: References) -> None:
        metrics: list[Callable[..., CorpusMetric]]
        metrics = [*(partial(Bleu, tokenize=tokens) for tokens in tokenizers_for(references.texts).values()), Chrf]
        parts = [_statistics(predictions, references, metric) for metric in metrics]
        # A signature tells of the references only how many a table has, so one table for each number serves.
        sample = list({len(texts): texts for texts in references.texts}.values())
        self.scorers = [metric(sample) for metric in metrics]
        self.ends = np.cumsum([part.shape[1] for part in parts])
        self.statistics = np.hstack([*parts, per_table_scores(predictions, corpus, references)])

    def _from_totals(self, totals: np.ndarray, count: int) -> list[float]:
        *parts, sums = np.split(totals, self.ends)
        scores = [scorer.from_totals(part) for scorer, part in zip(self.scorers, parts, strict=True)]
        return [*scores, *(100 * sums / count).tolist()]

    def overall(self) -> np.ndarray:
        return np.array(self._from_totals(self.statistics.sum(0), len(self.statistics)))

    def by_table(self) -> Iterator[dict[str, float]]:
        return (dict(zip(METRICS, self._from_totals(row, 1), strict=True)) for row in self.statistics)

    def resampled(self, resamples: int) -> np.ndarray:
        """`[resamples, METRICS]`. Every system gets the same draws, which pairs them."""
        count = len(self.statistics)
        generator = np.random.default_rng(0)
        weights = (np.bincount(generator.integers(count, size=count), minlength=count) for _ in range(resamples))
        return np.array([self._from_totals(each.astype(float) @ self.statistics, count) for each in weights])

    def summary(self, resamples: int) -> dict[str, Any]:
        """Intervals are 95%."""
        result: dict[str, Any] = dict(zip(METRICS, self.overall().tolist(), strict=True))
        if resamples:
            bounds = np.percentile(self.resampled(resamples), [2.5, 97.5], axis=0)
            result["intervals"] = dict(zip(METRICS, bounds.T.tolist(), strict=True))
        return result | {"tables": len(self.statistics), "bleu_signature": self.scorers[0].signature}

    def p_values(self, other: "Scores", resamples: int) -> dict[str, float]:
        """The paired bootstrap, two-sided: how often a resampled difference strays as far as the real one is from 0."""
        observed = self.overall() - other.overall()
        strays = self.resampled(resamples) - other.resampled(resamples) - observed
        as_far = np.count_nonzero(abs(strays) >= abs(observed) - 1e-9, axis=0)
        return dict(zip(METRICS, ((as_far + 1) / (resamples + 1)).tolist(), strict=True))


def score(predictions: Sequence[str], corpus: Corpus, references: References, resamples: int = 1000) -> dict[str, Any]:
    return Scores(predictions, corpus, references).summary(resamples)
