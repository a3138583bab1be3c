"""Recording work as CUDA graphs.

Freeing a graph spoils a capture that is under way in any thread, and frees the cuBLAS workspace of its stream, which
other graphs on that stream still use. So a recorder has a stream to itself, and frees its graphs all at once, between
captures. Nothing that holds a recorder may be part of a cycle.
"""

import gc
import logging
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor

from t2t.errors import InputError
from t2t.model.transfer import tensors_of

log = logging.getLogger(__name__)

Result = TypeVar("Result")

POOLED_STREAMS = 32  # torch hands them out in a circle
TOLERANCE = 0.05  # the kernels are the same, but atomic sums round differently from run to run

_capturing = threading.RLock()
_streams_in_use: set[Any] = set()


class Recorder:
    """Records graphs into one memory pool, so a replay's result lasts only until the next replay of any of them.

    Each graph's first replay is checked against the same work done eagerly. If it fails, a back end that was asked for
    by name stops, and `auto` goes on without graphs.
    """

    def __init__(self, device: torch.device, backend: str = "auto") -> None:
        self.device = device
        self.backend = backend
        self.pool = torch.cuda.graph_pool_handle()
        self.stream = _unused_stream(device)
        self._graphs: list[torch.cuda.CUDAGraph] = []
        self._release = weakref.finalize(self, _release, self._graphs, self.stream)
        if self.stream is None:
            self._give_up("every CUDA stream has another model's graphs")

    def close(self) -> None:
        """From now on, a replay does its work eagerly."""
        self._release()

    def wait(self) -> None:
        torch.cuda.current_stream(self.device).synchronize()

    def record(
        self, work: Callable[[], Result], state: Sequence[Sequence[Tensor]] = ()
    ) -> tuple[Result, Callable[[], Result]]:
        """Do the work once. Return its result, and a function that replays it.

        `state` is every tensor that the work changes, in groups of one scale.
        """
        if not self._release.alive:
            return work(), work
        with torch.cuda.device(self.device):
            before = _Snapshot(state, self.device)
            eager = self._warm_up(work)
            after = _Snapshot(state, self.device)
            try:
                result = self._capture(work, self.pool)
                before.restore()
                self._graphs[-1].replay()
                cause = _mismatch(tensors_of(result), tensors_of(eager), before, after)
            except RuntimeError as error:
                cause = f"the capture failed ({error})"
                self._leave_capture_mode()
            after.restore()
        if cause:
            self._give_up(cause)
            return eager, work
        index = len(self._graphs) - 1

        def replay() -> Result:  # it also keeps `work` alive, whose tensors the graph points into
            if not self._release.alive:
                return work()
            self._graphs[index].replay()
            return result

        return eager, replay

    def _warm_up(self, work: Callable[[], Result]) -> Result:
        """This compiles the kernels, and makes the stream's workspace outside the pool."""
        assert self.stream
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = work()
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def _capture(self, work: Callable[[], Result], pool: Any) -> Result:
        self._graphs.append(torch.cuda.CUDAGraph())
        # Other threads may go on with their own models meanwhile.
        capture = torch.cuda.graph(self._graphs[-1], pool, self.stream, capture_error_mode="thread_local")
        # A capture that fails does not put the current stream back, so the outer context does.
        with _capturing, _without_garbage_collection(), torch.cuda.stream(self.stream), capture:
            return work()

    def _leave_capture_mode(self) -> None:
        """A failed capture leaves torch 2.11's generator marked as capturing (PyTorch 176752), and one that succeeds
        clears the mark. Replacing the generator's state would not do, since other graphs hold the old one."""
        self._capture(torch.zeros(1, device=self.device).zero_, torch.cuda.graph_pool_handle())

    def _give_up(self, cause: str) -> None:
        self.close()
        if self.backend != "auto":
            raise InputError(
                f"The {self.backend} back end cannot use CUDA graphs: {cause}. --backend auto would go on."
            )
        log.warning("Going on without CUDA graphs, which is slower, because %s.", cause)


def _unused_stream(device: torch.device) -> "torch.cuda.Stream | None":
    with _capturing:
        for _ in range(POOLED_STREAMS):
            stream = torch.cuda.Stream(device)
            if stream not in _streams_in_use:
                _streams_in_use.add(stream)
                return stream
    return None


def _release(graphs: list[torch.cuda.CUDAGraph], stream: "torch.cuda.Stream | None") -> None:
    with _capturing:
        graphs.clear()
        _streams_in_use.discard(stream)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A cycle in the user's program may hold graphs."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Snapshot:
    def __init__(self, state: Sequence[Sequence[Tensor]], device: torch.device) -> None:
        self.state = state
        self.device = device
        self.copies = [[tensor.detach().clone() for tensor in group] for group in state]
        self.random = torch.cuda.get_rng_state(device)

    @torch.no_grad()
    def restore(self) -> None:
        for group, copies in zip(self.state, self.copies, strict=True):
            for tensor, copy in zip(group, copies, strict=True):
                tensor.copy_(copy)
        torch.cuda.set_rng_state(self.random, self.device)


def _mismatch(replayed: list[Tensor], eager: list[Tensor], before: _Snapshot, after: _Snapshot) -> str | None:
    """A result is judged by its size, and the state by how far the work moved it."""
    for found, expected in zip(replayed, eager, strict=True):
        if _distance([found], [expected]) > TOLERANCE * _distance([torch.zeros_like(expected)], [expected]):
            return "a replay's result differs from the eager one"
    for found_group, start, end in zip(after.state, before.copies, after.copies, strict=True):
        if _distance(found_group, end) > TOLERANCE * _distance(start, end):
            return "a replay leaves another state than the eager step does"
    return None


@torch.no_grad()
def _distance(first: Sequence[Tensor], second: Sequence[Tensor]) -> float:
    """What is not finite counts as a large number, so it must be in the same places."""

    def finite(tensor: Tensor) -> Tensor:
        return tensor.float().nan_to_num(nan=-200, posinf=100, neginf=-100)

    norms = [(finite(one) - finite(other)).norm() for one, other in zip(first, second, strict=True)]
    return float(torch.stack(norms).norm())
