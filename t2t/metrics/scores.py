"""All the metrics for a set of predictions, with bootstrap confidence intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.references import References
from t2t.data.tokens import bare, tokenize
from t2t.metrics.bleu import Bleu
from t2t.metrics.parent import parent
from t2t.metrics.rouge import rouge4

MEANS = ("rouge4", "parent", "parent_precision", "parent_recall")
METRICS = ("bleu", "bleu_tokens", *MEANS)


def per_table_scores(predictions: Sequence[str], corpus: Corpus, references: References) -> np.ndarray:
    """`[tables, MEANS]`, from 0 to 1."""

    def folded(tokens: list[str]) -> list[str]:
        return [word for token in tokens if (word := bare(token).lower()).strip(" ")]

    def words(text: str) -> list[str]:
        return list(filter(None, text.lower().split(" "))) if corpus.pretokenized else folded(tokenize(text))

    rows = []
    for prediction, example, texts in zip(predictions, references.examples.tolist(), references.texts, strict=True):
        values = [value for _, tokens in corpus.table(example) if (value := folded(tokens))] or [[""]]
        rows.append((rouge4(prediction, texts), *parent(words(prediction), [words(text) for text in texts], values)))
    return np.array(rows)


def _bleu_statistics(predictions: Sequence[str], references: References, tokens: str) -> np.ndarray:
    """In chunks, since a scorer holds the n-grams of all its references."""
    chunks = [slice(start, start + 200) for start in range(0, len(predictions), 200)]
    return np.vstack([Bleu(references.texts[chunk], tokens).statistics(predictions[chunk]) for chunk in chunks])


def score(predictions: Sequence[str], corpus: Corpus, references: References, resamples: int = 1000) -> dict[str, Any]:
    """One prediction per table of `references`. Intervals are 95%, from resampling the tables."""
    parts = [_bleu_statistics(predictions, references, tokens) for tokens in ("13a", "none")]
    # The signature tells of the references only how many a table has, so one table for each number serves.
    bleu = Bleu(list({len(texts): texts for texts in references.texts}.values()), "13a")
    statistics = np.hstack([*parts, per_table_scores(predictions, corpus, references)])
    count = len(predictions)

    def from_totals(totals: np.ndarray) -> list[float]:
        first, second = np.split(totals[: -len(MEANS)], 2)
        return [bleu.from_totals(first), bleu.from_totals(second), *(100 * totals[-len(MEANS) :] / count).tolist()]

    result: dict[str, Any] = dict(zip(METRICS, from_totals(statistics.sum(0)), strict=True))
    if resamples:
        generator = np.random.default_rng(0)
        draws = [
            from_totals(np.bincount(generator.integers(count, size=count), minlength=count).astype(float) @ statistics)
            for _ in range(resamples)
        ]
        result["intervals"] = dict(zip(METRICS, np.percentile(draws, [2.5, 97.5], axis=0).T.tolist(), strict=True))
    return result | {"tables": count, "bleu_signature": bleu.signature}
