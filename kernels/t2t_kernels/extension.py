"""The compiled CPU kernels, in the best instruction set that this machine runs."""

import functools
import os
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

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


def addresses(arguments: tuple[Any, ...]) -> list[Any]:
    """Tensors become addresses. An absent or empty one is null."""
    return [
        (argument.data_ptr() if argument.numel() else 0)
        if isinstance(argument, Tensor)
        else (0 if argument is None else argument)
        for argument in arguments
    ]


def run(kernel: str, *arguments: Any) -> Any:
    """Call a kernel on torch's number of threads. The caller has checked dtypes, shapes and contiguity."""
    return getattr(library(), kernel)(torch.get_num_threads(), *addresses(arguments))


def ragged(offsets: Tensor, steps: int, flat: Tensor) -> tuple[int, int, int, int]:
    """The fields of the C++ `Ragged`, for the tensor `flat`."""
    return offsets.data_ptr(), offsets.shape[0] - 1, steps, flat.shape[0]
