"""The processes of one run. Without torchrun there is one, and everything here does nothing.

Each step's batch is split among the ranks. The leader alone reads and writes the run's folder and validates, so the
machines need not share a disk.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from t2t.training.process_group import join_process_group, reaching_peers

Value = TypeVar("Value")


def rank_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@dataclass(frozen=True)
class Ranks:
    index: int = 0
    count: int = 1
    leader: int = 0

    @classmethod
    def join(cls, device: torch.device) -> "Ranks":
        if rank_count() == 1:
            return cls()
        if not dist.is_initialized():
            join_process_group(device)
        return cls(dist.get_rank(), dist.get_world_size())

    @property
    def leads(self) -> bool:
        return self.index == self.leader

    @reaching_peers()
    def start_sum(self, tensor: Tensor) -> Callable[[], object]:
        """In place. It is complete once the function that this returns has been called."""
        return reaching_peers()(dist.all_reduce(tensor, async_op=True).wait)

    @reaching_peers()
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

    @reaching_peers()
    def leaders(self, value: Value) -> Value:
        """The leader's value, on every rank."""
        box: list[Any] = [value]
        if self.count > 1:
            dist.broadcast_object_list(box, self.leader, device=torch.device("cpu"))
        return box[0]

    def gathered(self, value: Value) -> list[Value]:
        """Every rank's value, in their order."""
        return [Ranks(self.index, self.count, sender).leaders(value) for sender in range(self.count)]

    def all_equal(self, value: object) -> bool:
        return not self.largest(value != self.leaders(value))[0]

    @reaching_peers()
    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors if self.count > 1 else ():
            dist.broadcast(tensor, self.leader)
