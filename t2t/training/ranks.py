"""The processes of one run. Without torchrun there is one, and everything here does nothing.

Each step's batch is split among the ranks. The leader alone reads and writes the run's folder and validates, so the
machines need not share a disk.
"""

import atexit
import gc
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist
import torch.distributed.nn  # imported after the group exists, its default arguments would keep that alive for ever
from torch import Tensor

Value = TypeVar("Value")


def rank_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def _leave() -> None:
    """Gloo's threads end with the group's last reference. One that frees a tensor while Python exits would abort it."""
    gc.collect()
    dist.destroy_process_group()


@dataclass(frozen=True)
class Ranks:
    index: int = 0
    count: int = 1

    @classmethod
    def join(cls, device: torch.device) -> "Ranks":
        if rank_count() == 1:
            return cls()
        if not dist.is_initialized():
            if device.type == "cuda":
                torch.cuda.set_device(device)
            dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
            atexit.register(_leave)
        return cls(dist.get_rank(), dist.get_world_size())

    @property
    def leads(self) -> bool:
        return self.index == 0

    def sum(self, tensor: Tensor) -> Tensor:
        """In place."""
        if self.count > 1:
            dist.all_reduce(tensor)
        return tensor

    def largest(self, *values: float) -> list[float]:
        """Of each value, over the ranks. It goes through the hosts, so it never waits for a GPU."""
        if self.count == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(tensor, dist.ReduceOp.MAX)
        return tensor.tolist()

    def wait(self) -> None:
        """For all the ranks. torchrun ends the others as soon as one leaves, so none may while the leader writes."""
        self.largest(0)

    def leaders(self, value: Value) -> Value:
        """The leader's value, on every rank."""
        box: list[Any] = [value]
        if self.count > 1:
            dist.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]

    def all_equal(self, value: object) -> bool:
        return not self.largest(value != self.leaders(value))[0]

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors if self.count > 1 else ():
            dist.broadcast(tensor, 0)
