"""The compiled CPU kernels, in the best instruction set that this machine runs."""

import contextlib
import functools
import mmap
import os
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from t2t_kernels.ragged import Ragged

HUGE_PAGE = 2 << 20

# The vector width that each needs of the processor. avx2x16 is AVX-512's code compiled for AVX2, and only tests use it.
INSTRUCTION_SETS = {"avx512": 16, "avx2": 8, "baseline": 4, "avx2x16": 8}


@functools.cache
def supported_instruction_sets() -> list[str]:
    widest = import_module("t2t_kernels._cpu_baseline").widest_lanes()
    return [name for name, lanes in INSTRUCTION_SETS.items() if lanes <= widest]


@functools.cache
def instruction_set() -> str:
    supported = supported_instruction_sets()
    name = os.environ.get("T2T_ISA", supported[0])
    if name not in supported:
        raise ImportError(f"T2T_ISA is {name}, but this processor runs only {', '.join(supported)}")
    return name


@functools.cache
def library() -> ModuleType:
    return import_module(f"t2t_kernels._cpu_{instruction_set()}")


def addresses(argument: Any) -> Any:
    """Tensors become addresses, also within tuples. An absent or empty one is null."""
    if isinstance(argument, Tensor):
        return argument.data_ptr() if argument.numel() else 0
    if isinstance(argument, tuple):
        return tuple(map(addresses, argument))
    if isinstance(argument, Ragged):
        return argument.offsets.data_ptr(), argument.rows, argument.steps, argument.tokens
    return 0 if argument is None else argument


def run(kernel: str, *arguments: Any, build: ModuleType | None = None) -> Any:
    """Call a kernel on torch's number of threads. The caller has checked dtypes, shapes and contiguity."""
    return getattr(build or library(), kernel)(torch.get_num_threads(), *addresses(arguments))


def in_huge_pages(tensor: Tensor) -> Tensor:
    """A contiguous copy. Small pages would stop the processor's prefetcher every 4 KB of a sweep through it."""
    size = tensor.numel() * tensor.element_size()
    if size < HUGE_PAGE or not hasattr(mmap, "MADV_HUGEPAGE"):
        return tensor.clone(memory_format=torch.contiguous_format)
    memory = mmap.mmap(-1, (size // HUGE_PAGE + 2) * HUGE_PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with contextlib.suppress(OSError):  # a kernel without them
        memory.madvise(mmap.MADV_HUGEPAGE)
    whole = torch.frombuffer(memory, dtype=torch.uint8)
    return whole[-whole.data_ptr() % HUGE_PAGE :][:size].view(tensor.dtype).view(tensor.shape).copy_(tensor)


def ragged(offsets: Tensor, steps: int, flat: Tensor) -> tuple[int, int, int, int]:
    """The fields of the C++ `Ragged`, for the tensor `flat`."""
    return offsets.data_ptr(), offsets.shape[0] - 1, steps, flat.shape[0]
