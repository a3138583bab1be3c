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
        # Where every rung's graph leaves its gradients, for the sum over the ranks and the update's one graph.
        self.gradients = [torch.zeros_like(each) for each in step.adam.parameters if step.ranks.count > 1]

    def __call__(self, batch: Batch, whole: Batch | None = None) -> Losses:
        """`batch` is this rank's share of `whole`."""
        settings = self.step.model.settings
        ranks = self.step.ranks.count
        whole = whole or batch
        sizes = self.ladder.sizes_of(whole, math.ceil(settings.batch_size / ranks))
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
        for parameter, gradient in zip(self.step.adam.parameters, self.gradients, strict=True):
            parameter.grad = gradient
        losses = self.step.finish_sum(self.step.gradient_sum(whole), losses)
        if self.replay_update:
            self.replay_update()
        else:
            _, self.replay_update = self.recorder.record(self.step.update, self.step.changed_tensors())
        return losses

    def _record(self, batch: Batch) -> tuple[Losses, Callable[[], Losses]]:
        if self.step.ranks.count == 1:
            return self.recorder.record(functools.partial(self.step, batch), self.step.changed_tensors())
        torch._foreach_zero_(self.gradients)
        work = functools.partial(_backward_into, self.gradients, self.step, batch)
        return self.recorder.record(work, [[*self.gradients, *self.step.model.buffers()]])


def _backward_into(gradients: list[Tensor], step: TrainingStep, batch: Batch) -> Losses:
    losses = step.backward(batch)
    found = [torch.zeros_like(each) if each.grad is None else each.grad for each in step.adam.parameters]
    torch._foreach_copy_(gradients, found)
    return losses
