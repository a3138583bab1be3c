"""Which implementation runs an operator."""

import functools
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from operator import index
from typing import Any, Protocol

import torch
from torch import Tensor

from t2t_kernels import cuda_extension, extension

BACKENDS = ("auto", "reference", "cpu", "triton", "cuda")
_AUTO = {"cuda": ["triton", "cuda"]}

# What lets a GPU back end take CPU tensors, slowly, for testing without a GPU.
_REHEARSAL = {"triton": "TRITON_INTERPRET", "cuda": "T2T_CUDA_ON_HOST"}

_checking = threading.local()


class BackendError(RuntimeError):
    """A back end that was asked for by name cannot run."""


class FirstUse(Protocol):
    """The trials of GPU kernels. They call the operators, which call this module, so the package hands them in."""

    def failure(
        self, backend: str, device: torch.device, dtype: torch.dtype, operator: str, *widths: Any
    ) -> str | None: ...

    def fastest_recurrence(self, device: torch.device, dtype: torch.dtype, hidden: int, fields: bool) -> str: ...


_first_use: FirstUse


def try_kernels_with(first_use: FirstUse) -> None:
    global _first_use
    _first_use = first_use


def _refusal(backend: str, device: torch.device, dtype: torch.dtype) -> str | None:
    if backend == "cpu":
        if device.type != "cpu" or dtype != torch.float32:
            return f"it takes float32 on the CPU, not {dtype} on {device}"
    elif device.type != "cuda" and not (device.type == "cpu" and os.environ.get(_REHEARSAL[backend]) == "1"):
        return f"it needs an NVIDIA GPU, or {_REHEARSAL[backend]}=1 to run slowly on the CPU"
    elif dtype not in cuda_extension.DTYPE_NAMES:
        return f"it takes float32, float16 or bfloat16, not {dtype}"
    elif (backend, device.type, dtype) == ("triton", "cpu", torch.bfloat16):
        return "Triton's interpreter computes bfloat16 wrongly"
    return None


def obstacle(backend: str, device: torch.device, dtype: torch.dtype, *call: Any) -> str | None:
    """Why a back end cannot take such tensors, or None if it can. `call` is an operator's name and its widths."""
    if backend == "reference":
        return None
    if cause := _refusal(backend, device, dtype):
        return cause
    try:
        if backend == "triton":
            import_module("triton")
        else:
            (extension if backend == "cpu" else cuda_extension).library()
    except ImportError as error:
        cure = "; install with nvcc on the PATH" if backend == "cuda" else ""
        return f"it did not load ({error}){cure}"
    if backend == "cpu" or not call:
        return None
    with unchecked():
        return _first_use.failure(backend, device, dtype, *call)


@contextmanager
def unchecked() -> Iterator[None]:
    """In this thread, a back end is taken as it is named. A trial calls the very back end that it is deciding on."""
    before, _checking.active = getattr(_checking, "active", False), True
    try:
        yield
    finally:
        _checking.active = before


@functools.cache
def _choose(backend: str, device: torch.device, dtype: torch.dtype, *call: Any) -> str:
    if backend not in BACKENDS:
        raise BackendError(f"There is no back end named {backend!r}. Choose from {', '.join(BACKENDS)}.")
    causes = []
    for candidate in _AUTO.get(device.type, ["cpu"]) if backend == "auto" else [backend]:
        cause = obstacle(candidate, device, dtype, *call)
        if cause is None:
            break
        causes.append(f"The {candidate} back end cannot run: {cause}.")
    else:
        if backend != "auto":
            raise BackendError(causes[0])
        candidate = "reference"
    if causes:
        warnings.warn(f"{' '.join(causes)} Using the slower {candidate} back end.", stacklevel=4)
    if candidate == "triton" and call[:1] == ("field_gated_lstm",):
        with unchecked():
            return _first_use.fastest_recurrence(device, dtype, *call[1:])
    return candidate


def choose_backend(backend: str, device: torch.device, dtype: torch.dtype, *call: Any) -> str:
    """The back end that such tensors run on: the one named, or what `auto` stands for."""
    return backend if getattr(_checking, "active", False) else _choose(backend, device, dtype, *call)


# All that torch.compiler.assume_constant_result does, without the second that it spends importing dynamo.
choose_backend._dynamo_marked_constant = True  # type: ignore[attr-defined]


def backend_for(backend: str, like: Tensor, operator: str, *widths: int) -> str:
    """For one call. A GPU kernel is compiled for its widths, so it is checked once for each set of them."""
    chosen = choose_backend(backend, like.device, like.dtype)
    if chosen not in _REHEARSAL:
        return chosen
    return choose_backend(backend, like.device, like.dtype, operator, *(index(width) for width in widths))


def describe_backend(
    backend: str = "auto", device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32
) -> str:
    """Name the back end that such tensors would run on, such as `cpu (avx2, 8 threads)`."""
    # One small kernel shows whether the compiler and the driver work.
    chosen = backend_for(backend, torch.empty(0, device=device, dtype=dtype), "field_gated_cell", 16)
    threads = torch.get_num_threads()
    noun = "thread" if threads == 1 else "threads"
    return f"cpu ({extension.instruction_set()}, {threads} {noun})" if chosen == "cpu" else chosen
