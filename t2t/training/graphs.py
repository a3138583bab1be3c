"""The training step as CUDA graphs, one for each rung of the ladder of sizes.

The host never waits for a step, so it cuts, pins and sends the next batches while the GPU works on this one.
"""

import functools
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

from t2t.data.batches import Batch
from t2t.data.ladder import round_up
from t2t.data.transfer import map_tensors, tensors_of
from t2t.training.step import TrainingStep

Result = TypeVar("Result")


class Recorder:
    """Records graphs into one memory pool, so a replay's result lasts only until the next replay of any of them.

    On the CPU a replay calls the function again, which rehearses everything but the capture.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        if device.type == "cuda":
            self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(device)

    def record(self, work: Callable[[], Result]) -> tuple[Result, Callable[[], Result]]:
        """Do the work once, which also compiles its kernels. Return its result, and a function that replays it."""
        if self.device.type != "cuda":
            return work(), work
        with torch.cuda.device(self.device):
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                first = work()
            torch.cuda.current_stream().wait_stream(self.stream)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self.pool, self.stream):
                result = work()

        def replay(keep_alive: object = work) -> Result:  # the graph points into tensors that only `work` may hold
            graph.replay()
            return result

        return first, replay


class GraphedStep:
    def __init__(self, step: TrainingStep) -> None:
        self.step, self.device, self.recorder = step, step.model.device, Recorder(step.model.device)
        self.graphs: dict[tuple[int, ...], tuple[Tensor, Callable[[], dict[str, Tensor]]]] = {}

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        batch = round_up(batch, self.step.model.settings.batch_size)
        parts = tensors_of(batch)
        # One pinned buffer makes a batch one copy. torch keeps it from reuse until that copy has run.
        packed = torch.empty(sum(map(len, parts)), dtype=torch.int64, pin_memory=self.device.type == "cuda")
        torch.cat(parts, out=packed)
        sizes = (
            batch.tables.layout.steps,
            batch.tables.records.steps,
            batch.texts.layout.steps,
            batch.texts.layout.tokens,
        )
        if sizes in self.graphs:
            inputs, replay = self.graphs[sizes]
            inputs.copy_(packed, non_blocking=True)
            losses = replay()
        else:
            inputs = packed.to(self.device)
            views = iter(inputs.split([len(part) for part in parts]))
            static = map_tensors(lambda _: next(views), batch)
            losses, replay = self.recorder.record(functools.partial(self.step, static))
            self.graphs[sizes] = inputs, replay
        return {name: loss.clone() for name, loss in losses.items()}
