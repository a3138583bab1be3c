"""What every rank does in a step: cut its share of the batch, and learn from it.

A step depends on nothing but the seed, its number and the rank, so resuming needs no random state.
"""

import math

import numpy as np
import torch
from torch import Tensor

from t2t.data.arrays import epoch_batches
from t2t.data.renaming import Renamer
from t2t.model.base import TextModel
from t2t.model.batch import TensorBatcher
from t2t.model.ladder import Ladder
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import to_device
from t2t.training.data import TrainingData
from t2t.training.graphed_step import GraphedStep
from t2t.training.ranks import Ranks
from t2t.training.sampling import WordSampler
from t2t.training.step import TrainingStep
from t2t_kernels import barrier_timed_out

WARM_UP = 0.03


def share_of(lengths: np.ndarray, ranks: Ranks) -> list[int]:
    """The examples are dealt out back and forth by length, so that the ranks finish together."""
    rounds, seats = np.divmod(np.arange(len(lengths)), ranks.count)
    owners = np.where(rounds % 2, ranks.count - 1 - seats, seats)
    return sorted(np.argsort(-lengths, kind="stable")[owners == ranks.index].tolist())


class Learner:
    def __init__(self, model: TextModel, data: TrainingData, placement: Placement, ranks: Ranks) -> None:
        self.settings = model.settings
        self.device = model.device
        self.ranks = ranks
        self.batcher = TensorBatcher(data.examples, data.vocabulary, self.settings)
        self.renamer = (
            Renamer(data.examples, data.vocabulary, self.settings.renaming) if self.settings.renaming else None
        )
        self.step = TrainingStep(model, float(data.examples.text_lengths.mean()) + 1, placement, ranks)
        self.learns = bool(self.step.adam.parameters) and not data.keeps_network  # an n-gram model takes no steps
        self.sampler = None
        if self.settings.sampled_words and isinstance(model, TableToText):
            self.sampler = WordSampler(self.batcher, data.vocabulary.word_count, self.settings.sampled_words)
        on_gpu = self.device.type == "cuda"
        self.ladder = Ladder.fitted_to(self.batcher) if placement.records_graphs else None
        self.graphed_step = None
        if self.ladder and isinstance(model, TableToText):
            self.graphed_step = GraphedStep(self.step, self.ladder)
        self.generator = torch.cuda.default_generators[self.device.index] if on_gpu else torch.default_generator
        self.steps_per_epoch = math.ceil(len(data.examples) / self.settings.batch_size)
        self.total_steps = min(self.settings.epochs * self.steps_per_epoch, self.settings.max_steps or 2**63)
        self._batches_by_epoch: dict[int, list[np.ndarray]] = {}

    def examples_at(self, step: int) -> np.ndarray:
        epoch, place = divmod(step, self.steps_per_epoch)
        if epoch not in self._batches_by_epoch:
            self._batches_by_epoch = {epoch: self._epoch_batches(epoch)}
        return self._batches_by_epoch[epoch][place]

    def _epoch_batches(self, epoch: int) -> list[np.ndarray]:
        size = self.settings.batch_size
        if self.ladder:
            return self.ladder.epoch_batches(self.batcher, size, self.settings.seed, epoch)
        return epoch_batches(self.batcher.table_lengths, size, self.settings.seed, epoch)

    def recover(self) -> bool:
        """Whether a GPU's barrier, and not the model, stopped the updates. If so, those that were lost can be made."""
        if not barrier_timed_out(self.device):
            return False
        self.step.adam.diverged.zero_()
        if self.graphed_step:
            self.close()
            self.graphed_step = GraphedStep(self.step, self.graphed_step.ladder)
        return True

    def close(self) -> None:
        if self.graphed_step:
            self.graphed_step.recorder.close()

    def learn(self, number: int, done: float) -> dict[str, Tensor]:
        """`done` is the share of the run that lies behind."""
        ranks = self.ranks
        random = np.random.default_rng([self.settings.seed, number])
        part = self.batcher.corpus.select(self.examples_at(number))
        if self.renamer:
            part = self.renamer(part, random)
        batch = whole = self.batcher.batch_of(part)
        if ranks.count > 1:
            mine = share_of(part.text_lengths, ranks)
            # A rank that a short batch leaves idle must still join the sum, so it repeats one at no weight.
            batch = self.batcher.batch_of(part.select(mine or [0]))
            self.step.share.fill_(len(mine) / len(part))
        self.generator.manual_seed(int(random.integers(2**62)) + ranks.index)
        self.step.adam.rate.fill_(self.settings.learning_rate * self._rate_factor(done))
        if self.sampler:
            batch.sample = whole.sample = self.sampler(whole.texts.targets.numpy(), random)  # all ranks draw alike
        return self.graphed_step(batch, whole) if self.graphed_step else self.step(to_device(batch, self.device), whole)

    def _rate_factor(self, done: float) -> float:
        if self.settings.schedule == "constant":
            return 1.0
        return max(min((done + 1 / self.total_steps) / WARM_UP, (1 - done) / (1 - WARM_UP), 1), 0)
