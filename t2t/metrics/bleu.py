"""sacrebleu's corpus BLEU, ignoring case, as statistics per table that can be resampled."""

import itertools
from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import BLEU


class Bleu:
    """`13a` tokens give `bleu`, and `none`, which splits on white space, gives `bleu_tokens`."""

    def __init__(self, references: Sequence[Sequence[str]], tokenize: str) -> None:
        streams = list(itertools.zip_longest(*references))  # sacrebleu takes None for a missing reference
        self.scorer = BLEU(lowercase=True, force=True, tokenize=tokenize, references=streams)

    def statistics(self, predictions: Sequence[str]) -> np.ndarray:
        # These two methods are the ones that sacrebleu's own significance tests are built on.
        return np.array(self.scorer._extract_corpus_statistics(predictions, None))

    def from_totals(self, totals: np.ndarray) -> float:
        return self.scorer._compute_score_from_stats([int(total) for total in totals]).score

    def score(self, predictions: Sequence[str]) -> float:
        return self.from_totals(self.statistics(predictions).sum(0))

    @property
    def signature(self) -> str:
        return str(self.scorer.get_signature())
