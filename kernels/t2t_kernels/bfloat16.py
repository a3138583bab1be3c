"""bfloat16 products on a CPU."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from t2t_kernels import extension
from t2t_kernels.backends import BackendError


class _Products(threading.local):
    instructions = ""


_products = _Products()


def bfloat16_instructions() -> str | None:
    """What `bfloat16_products` would run on, such as `amx`. None on a processor that could only emulate them."""
    try:
        name = extension.library().bfloat16_choice()
    except ValueError as error:
        raise BackendError(str(error)) from None
    return name if name != "emulated" or "T2T_BF16" in os.environ else None


@contextmanager
def bfloat16_products() -> Iterator[str]:
    """Within it, the `cpu` back end's recurrence, dense layers and output layer multiply in bfloat16.

    Their backward passes follow, wherever they run. Sums and all tensors stay float32. It gives the name of the
    instructions in use, and raises BackendError on a processor without any.
    """
    if not (name := bfloat16_instructions()):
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
