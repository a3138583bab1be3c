"""The compiled runtime of csrc/runtime, in the best instruction set that this machine runs."""

import functools
import os
from importlib import import_module
from types import ModuleType

from t2t.errors import InputError

# The vector width that each needs of the processor. avx2x16 is AVX-512's code compiled for AVX2, and only tests use it.
_LANES = {"avx512": 16, "avx2": 8, "baseline": 4, "avx2x16": 8}


@functools.cache
def instruction_set() -> str:
    widest = import_module("t2t._runtime._baseline").widest_lanes()
    supported = [name for name, lanes in _LANES.items() if lanes <= widest]
    name = os.environ.get("T2T_ISA", supported[0])
    if name not in supported:
        raise InputError(f"T2T_ISA is {name}, but this processor runs only {', '.join(supported)}.")
    return name


def library() -> ModuleType:
    return import_module(f"t2t._runtime._{instruction_set()}")
