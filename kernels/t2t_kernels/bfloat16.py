"""bfloat16 products on a CPU."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from t2t_kernels import extension
from t2t_kernels.backends import BackendError

EMULATED = "emulated"


class _Products(threading.local):
    instructions = ""


_products = _Products()


@functools.cache
def _instructions_of(library: ModuleType) -> list[str]:
    return library.bfloat16_instructions()


def available_instructions() -> list[str]:
    """The fastest first. The last is the emulation, which is slower than float32 and only serves tests."""
    return _instructions_of(extension.library())


def has_bfloat16_instructions() -> bool:
    return available_instructions() != [EMULATED]


@contextmanager
def bfloat16_products() -> Iterator[str]:
    """Within it, the `cpu` back end's recurrence, dense layers and output layer multiply in bfloat16.

    Their backward passes follow, wherever they run. Sums and all tensors stay float32. It gives the name of the
    instructions in use, and raises BackendError on a processor without any.
    """
    available = available_instructions()
    name = os.environ.get("T2T_BF16", available[0])
    if name not in available:
        raise BackendError(f"T2T_BF16 is {name}, but this processor runs only {', '.join(available)}.")
    if name == EMULATED and "T2T_BF16" not in os.environ:
        raise BackendError("bfloat16 needs AVX512-BF16 or AMX, and this processor has neither in use. Use fp32.")
    before = _products.instructions
    _products.instructions = name
    try:
        yield name
    finally:
        _products.instructions = before


def with_products(backend: str) -> str:
    """The name that an op is called with, such as `cpu:amx`."""
    return f"cpu:{_products.instructions}" if backend == "cpu" and _products.instructions else backend
