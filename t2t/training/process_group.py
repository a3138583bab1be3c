"""Joining the other processes of a torchrun job, and noticing when one is lost."""

import atexit
import gc
import os
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
import torch.distributed.nn  # imported after the group exists, its default arguments would keep that alive for ever

SECONDS_TO_JOIN = 300
SECONDS_OF_SILENCE = 60  # TCP rides out a shorter break by itself
SECONDS_BETWEEN_BEATS = 0.25
SECONDS_TO_UNWIND = 5  # for the main thread, which may have met the same loss

LOST = (
    "Another process of this job has stopped, or cannot be reached. torchrun's --max-restarts, or --resume, goes on "
    "from the last checkpoint."
)


@contextmanager
def reaching_peers() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = str(error).partition("\n")[0].rpartition("] ")[2].partition(". ")[0]
        raise ConnectionError(f"{LOST} ({cause})") from error


def join_process_group(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with reaching_peers():
        store, rank, count = next(dist.rendezvous("env://", timeout=timedelta(seconds=SECONDS_TO_JOIN)))
        store = dist.PrefixStore(_name_of_attempt(store, rank, count), store)
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, store=store, rank=rank, world_size=count)
        atexit.register(_leave)
        atexit.register(_Heartbeat().stop)


def _name_of_attempt(store: dist.Store, rank: int, count: int) -> str:
    """A new name that all ranks agree on.

    torchrun keeps its store over restarts, with the dead processes' addresses in it, and its count of restarts differs
    from host to host. So each rank answers rank 0's latest proposal, until rank 0 confirms that very answer.
    """
    own = uuid.uuid4().hex
    if rank == 0:
        store.set("proposal", own)
        for other in range(1, count):
            store.set(store.get(f"{own}/{other}").decode(), own)
        return own
    deadline = time.monotonic() + SECONDS_TO_JOIN
    while not store.check([own]) and time.monotonic() < deadline:
        store.set(f"{store.get('proposal').decode()}/{rank}", own)
        time.sleep(0.02)
    return store.get(own).decode()


def _leave() -> None:
    """Gloo's threads end with the group's last reference. One that frees a tensor while Python exits would abort it."""
    gc.collect()
    dist.destroy_process_group()


class _Heartbeat:
    """Ends the process when a peer falls silent.

    The ranks' own exchanges cannot have a short time limit, since they also wait while the leader validates.
    """

    def __init__(self) -> None:
        self.leaving = threading.Event()
        group = dist.new_group(backend="gloo", timeout=timedelta(seconds=SECONDS_OF_SILENCE))
        self.thread = threading.Thread(target=self._beat, args=[group], name="heartbeat", daemon=True)
        self.thread.start()

    def stop(self) -> None:
        self.leaving.set()
        self.thread.join()

    def _beat(self, group: dist.ProcessGroup) -> None:
        leavers = torch.zeros(())
        try:
            while not leavers:
                leavers.fill_(self.leaving.wait(SECONDS_BETWEEN_BEATS))
                with reaching_peers():
                    dist.all_reduce(leavers, group=group)
        except ConnectionError as error:
            if not self.leaving.wait(SECONDS_TO_UNWIND):
                print(f"Error: {error}", file=sys.stderr, flush=True)
                os._exit(2)  # nothing can wake a thread that waits in a collective, and every file is written whole
