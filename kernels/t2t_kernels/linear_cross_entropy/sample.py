"""The words that a sampled softmax looks at."""

from typing import NamedTuple

import torch
from torch import Tensor

IGNORED = -100


class WordSample(NamedTuple):
    """To fill a fixed size, repeat the last word with a log-chance of infinity, which leaves it out."""

    words: Tensor  # int64, ascending
    log_chances: Tensor  # with which each was drawn; 0 for one that was certain

    def corrected(self, bias: Tensor) -> Tensor:
        """A word that is drawn with chance p stands for 1 / p words."""
        return (bias - self.log_chances).to(bias.dtype)

    def places_of(self, targets: Tensor) -> Tensor:
        """A target that the sample lacks gets -1, which is a bad one."""
        places = torch.searchsorted(self.words, targets.contiguous()).clamp(max=self.words.shape[0] - 1)
        places = places.where(self.words[places] == targets, -1)
        return places.where(targets != IGNORED, IGNORED)
