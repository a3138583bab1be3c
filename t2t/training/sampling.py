"""The words that a step's output layer looks at: its targets, and a fixed number of others."""

import numpy as np
import torch

from t2t.data.arrays import Batcher
from t2t.data.vocabulary import END
from t2t_kernels import WordSample

FLATTENING = 0.75  # the power of a word's count that its chance grows as
SMOOTHING = 1.0  # added to each count


class WordSampler:
    def __init__(self, batcher: Batcher, word_count: int, draws: int) -> None:
        corpus = batcher.corpus
        uses = np.bincount(corpus.text_symbols, minlength=len(corpus.words))
        counts = np.bincount(batcher.word_ids, uses, word_count)
        counts[END] += len(corpus)
        self.draws = draws
        self.ranked = np.argsort(-counts, kind="stable")
        self.weights = (counts[self.ranked] + SMOOTHING) ** FLATTENING

    def __call__(self, targets: np.ndarray, random: np.random.Generator) -> WordSample:
        is_kept = np.zeros(len(self.ranked), bool)
        is_kept[targets] = True
        is_other = ~is_kept[self.ranked]
        others = self.ranked[is_other]
        chances = chances_of(self.weights[is_other], self.draws)
        # Systematic sampling: the chances lie end to end, and a comb of unit spacing falls on them.
        teeth = random.random() + np.arange(min(self.draws, len(others)))
        drawn = np.searchsorted(np.cumsum(chances), teeth, "right").clip(max=len(others) - 1)
        log_chances = np.zeros(len(is_kept))
        log_chances[others[drawn]] = np.log(chances[drawn])
        is_kept[others[drawn]] = True
        return WordSample(torch.from_numpy(np.flatnonzero(is_kept)), torch.from_numpy(log_chances[is_kept]))


def chances_of(weights: np.ndarray, draws: int) -> np.ndarray:
    """They add up to `draws`, and are in proportion to the descending weights, except that none is above 1."""
    if draws >= len(weights):
        return np.ones(len(weights))
    # The factor on the rest, if the first so many words are certain.
    factors = (draws - np.arange(draws)) / np.cumsum(weights[::-1])[::-1][:draws]
    certain = np.argmax(factors * weights[:draws] <= 1)
    return np.minimum(factors[certain] * weights, 1)
