"""Recording work as a CUDA graph."""

from collections.abc import Callable
from typing import TypeVar

import torch

Result = TypeVar("Result")


class Recorder:
    """Records graphs into one memory pool, so a replay's result lasts only until the next replay of any of them.

    On the CPU a replay calls the function again, which rehearses everything but the capture.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        if device.type == "cuda":
            self.pool = torch.cuda.graph_pool_handle()
            self.stream = torch.cuda.Stream(device)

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
