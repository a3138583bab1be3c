"""The training step as CUDA graphs, one for each rung of the ladder of sizes.

The host never waits for a step, so it cuts, pins and sends the next batches while the GPU works on this one.

With several ranks, each has a graph for its gradients and one for the update, and the sum over the ranks runs between
them, outside any graph. All take the rung of the whole batch, since a step lasts as long as its slowest rank's.
"""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor

from t2t.model.batch import Batch
from t2t.model.graphs import Recorder
from t2t.model.ladder import Ladder, Sizes, round_up
from t2t.model.transfer import map_tensors, tensors_of
from t2t.training.step import Losses, TrainingStep


class GraphedStep:
    def __init__(self, step: TrainingStep, ladder: Ladder) -> None:
        self.step = step
        self.ladder = ladder
        self.device = step.model.device
        self.recorder = Recorder(self.device, step.model.backend)
        self.graphs: dict[Sizes, tuple[Tensor, Callable[[], Losses]]] = {}
        self.replay_update: Callable[[], Tensor] | None = None

    def __call__(self, batch: Batch, whole: Batch | None = None) -> Losses:
        """`batch` is this rank's share of `whole`."""
        settings = self.step.model.settings
        ranks = self.step.ranks.count
        sizes = self.ladder.sizes_of(whole or batch, math.ceil(settings.batch_size / ranks))
        batch = round_up(batch, sizes, settings.sampled_words, ranks)
        parts = [part.view(torch.int64) for part in tensors_of(batch)]  # all have 64 bits
        # One pinned buffer makes a batch one copy. torch keeps it from reuse until that copy has run.
        packed = torch.empty(sum(map(len, parts)), dtype=torch.int64, pin_memory=self.device.type == "cuda")
        torch.cat(parts, out=packed)
        if sizes in self.graphs:
            inputs, replay = self.graphs[sizes]
            inputs.copy_(packed, non_blocking=True)
            losses = replay()
        else:
            inputs = packed.to(self.device)
            views = iter(inputs.split([len(part) for part in parts]))
            static = map_tensors(lambda part: next(views).view(part.dtype), batch)
            losses, replay = self._record(static)
            self.graphs[sizes] = inputs, replay
        if ranks == 1:
            return {name: loss.clone() for name, loss in losses.items()}
        losses = self.step.sum_over_ranks(losses)
        if self.replay_update:
            self.replay_update()
        else:
            _, self.replay_update = self.recorder.record(self.step.update, self.step.changed_tensors())
        return losses

    def _record(self, batch: Batch) -> tuple[Losses, Callable[[], Losses]]:
        if self.step.ranks.count == 1:
            return self.recorder.record(functools.partial(self.step, batch), self.step.changed_tensors())
        changed = [self.step.bucket.zero_(), *self.step.model.buffers()]
        return self.recorder.record(functools.partial(self.step.backward, batch), [changed])
