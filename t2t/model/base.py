"""What training, saving and generation need of a model."""

import itertools

import torch
from torch import Tensor, nn

from t2t.config.settings import Settings
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import Batch
from t2t.model.stepping import Stepper


class TextModel(nn.Module):
    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "auto") -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = vocabulary
        self.backend = backend
        self.loss_weights = {"text": 1.0}

    @property
    def device(self) -> torch.device:
        return next(itertools.chain(self.parameters(), self.buffers())).device

    def start_from(self, corpus: Corpus) -> None:
        """The part of initialisation that needs the training data."""

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Each loss by name, summed over the batch. Training minimises their sum under `loss_weights`."""
        raise NotImplementedError

    def stepper(self) -> Stepper:
        """How to search with the weights as they are now."""
        raise NotImplementedError
