"""The compiled runtime of csrc/runtime, in the best instruction set that this machine runs."""

import functools
from importlib import import_module
from types import ModuleType

from t2t.errors import InputError


@functools.cache
def instruction_set() -> str:
    try:
        return import_module("t2t._runtime._baseline").instruction_set()
    except ValueError as error:
        raise InputError(str(error)) from None


def library() -> ModuleType:
    return import_module(f"t2t._runtime._{instruction_set()}")


def instructions_for(precision: str) -> str:
    """What multiplies in bf16 or int8 here, such as `amx`."""
    try:
        return library().instructions_for(precision)
    except ValueError as error:
        raise InputError(str(error)) from None
