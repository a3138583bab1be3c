"""What follows when a persistent kernel's wait at a barrier runs out. Its results are then NaN."""

import functools
import threading
import warnings
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")

given_up = threading.Event()


@functools.cache
def barrier_timeouts(device: torch.device) -> Tensor:
    """The kernels count them here, so nothing has to wait for a kernel to learn of one."""
    with torch.inference_mode(False):
        return torch.zeros((), device=device)


def barrier_timed_out(device: torch.device) -> bool:
    """Since the last call. If so, no later launch is persistent, but a graph must be recorded again."""
    if not barrier_timeouts(device):
        return False
    barrier_timeouts(device).zero_()
    given_up.set()
    warnings.warn(
        "A barrier of the persistent recurrence timed out on the GPU. Going on with a launch for each step, "
        "which is slower.",
        stacklevel=2,
    )
    return True


def redone_after_timeout(work: Callable[[], Result], device: torch.device) -> Result:
    result = work()
    return work() if barrier_timed_out(device) else result
