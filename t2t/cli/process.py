"""Process-wide tuning, which a command may do and a library may not."""

import atexit
import ctypes
import gc
import os
import platform

from t2t.config.hardware import Hardware, let_openmp_sleep

TRIM_THRESHOLD, MMAP_MAX = -1, -4  # mallopt's names


def _keep_freed_memory() -> None:
    """glibc hands large freed buffers back to the system, and faulting them in again costs a quarter of a step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(MMAP_MAX, 0)
        libc.mallopt(TRIM_THRESHOLD, 2**31 - 1)


def _collect_seldom() -> None:
    """Rows and sentences are many small lists and tuples, with no cycle to collect."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # or the last collection takes over a second after training


def prepare_to_generate() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread a core, for no product
    _collect_seldom()
    _keep_freed_memory()


def prepare_to_learn() -> None:
    """Without importing torch, which a phrasebook does not need."""
    let_openmp_sleep()
    _collect_seldom()
    _keep_freed_memory()


def prepare_to_train(hardware: Hardware) -> None:
    prepare_to_learn()
    from t2t.model.placement import take_over_torch

    take_over_torch(hardware)
