"""Python work on several cores, in forked processes, which get what it needs without pickling it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from t2t.config.hardware import Hardware

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Callable[[Any], Any]  # in a worker


def map_in_forks(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`. `work` may not use torch, whose threads a fork loses."""
    workers = min(Hardware().thread_count(), len(items) // 2)
    # Only Linux's system libraries allow a fork, and a pool's worker may have no children.
    if workers < 2 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield from map(work, items)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin, (work,)) as pool:
        yield from pool.map(_do, items)


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed run would keep its folder locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: Any) -> Any:
    return _work(item)
