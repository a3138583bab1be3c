"""sacrebleu's corpus BLEU and chrF, ignoring case, as statistics per table that can be resampled."""

import itertools
from collections.abc import Sequence

import numpy as np
import regex
from sacrebleu.metrics import BLEU, CHRF

_HAN = regex.compile(r"\p{Han}")
_OTHER_UNSPACED = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]")
_LETTER = regex.compile(r"\p{L}")


def tokenizers_for(references: Sequence[Sequence[str]]) -> dict[str, str]:
    """sacrebleu's, for each kind of BLEU. A script without spaces is split into characters for both."""
    sample = " ".join(texts[0] for texts in references[:: len(references) // 500 + 1])
    han, others, letters = (len(script.findall(sample)) for script in (_HAN, _OTHER_UNSPACED, _LETTER))
    if han + others <= letters / 5:
        return {"bleu": "13a", "bleu_tokens": "none"}
    return dict.fromkeys(("bleu", "bleu_tokens"), "char" if others > han / 10 else "zh")


def _streams(references: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    return list(itertools.zip_longest(*references))  # sacrebleu takes None for a missing reference


class CorpusMetric:
    scorer: BLEU | CHRF

    def statistics(self, predictions: Sequence[str]) -> np.ndarray:
        # These two methods are the ones that sacrebleu's own significance tests are built on.
        return np.array(self.scorer._extract_corpus_statistics(predictions, None))

    def from_totals(self, totals: np.ndarray) -> float:
        return self.scorer._compute_score_from_stats([int(total) for total in totals]).score

    def score(self, predictions: Sequence[str]) -> float:
        return self.from_totals(self.statistics(predictions).sum(0))

    def standard_error(self, first: Sequence[str], second: Sequence[str], resamples: int = 200) -> float:
        """Of the difference between two systems' scores, by the paired bootstrap."""
        ones, others = self.statistics(first), self.statistics(second)
        draws = np.random.default_rng(0).integers(len(ones), size=(resamples, len(ones)))
        return float(np.std([self.from_totals(ones[x].sum(0)) - self.from_totals(others[x].sum(0)) for x in draws]))

    @property
    def signature(self) -> str:
        return str(self.scorer.get_signature())


class Bleu(CorpusMetric):
    """`13a` tokens give `bleu`, and `none`, which splits on white space, gives `bleu_tokens`."""

    def __init__(self, references: Sequence[Sequence[str]], tokenize: str) -> None:
        self.scorer = BLEU(lowercase=True, force=True, tokenize=tokenize, references=_streams(references))


class Chrf(CorpusMetric):
    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        self.scorer = CHRF(lowercase=True, references=_streams(references))
