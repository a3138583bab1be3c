"""Which implementation runs an operator."""

import functools
import os
import threading
import warnings
from importlib import import_module

import torch

from t2t_kernels import cuda_extension, extension

BACKENDS = ("auto", "reference", "cpu", "triton", "cuda")
_AUTO = {"cuda": ["triton", "cuda"]}

# What lets a GPU back end take CPU tensors, slowly, for testing without a GPU.
_REHEARSAL = {"triton": "TRITON_INTERPRET", "cuda": "T2T_CUDA_ON_HOST"}

_checking = threading.local()


class BackendError(RuntimeError):
    """A back end that was asked for by name cannot run."""


def obstacle(backend: str, device: torch.device, dtype: torch.dtype) -> str | None:
    """Why a back end cannot take such tensors, or None if it can."""
    if backend == "reference":
        return None
    if backend == "cpu":
        if device.type != "cpu" or dtype != torch.float32:
            return f"it takes float32 on the CPU, not {dtype} on {device}"
    elif device.type != "cuda" and not (device.type == "cpu" and os.environ.get(_REHEARSAL[backend]) == "1"):
        return f"it needs an NVIDIA GPU, or {_REHEARSAL[backend]}=1 to run slowly on the CPU"
    elif dtype not in cuda_extension.DTYPE_NAMES:
        return f"it takes float32, float16 or bfloat16, not {dtype}"
    elif (backend, device.type, dtype) == ("triton", "cpu", torch.bfloat16):
        return "Triton's interpreter computes bfloat16 wrongly"
    try:
        if backend == "triton":
            import_module("triton")
        else:
            (extension if backend == "cpu" else cuda_extension).library()
    except ImportError as error:
        cure = "; install with nvcc on the PATH" if backend == "cuda" else ""
        return f"it did not load ({error}){cure}"
    if backend == "cpu":
        return None
    _checking.active = True
    try:
        return import_module("t2t_kernels.first_use").failing_kernel(backend, device, dtype)
    finally:
        _checking.active = False


@functools.cache
def _choose(backend: str, device: torch.device, dtype: torch.dtype) -> str:
    if backend not in BACKENDS:
        raise BackendError(f"There is no back end named {backend!r}. Choose from {', '.join(BACKENDS)}.")
    causes = []
    for candidate in _AUTO.get(device.type, ["cpu"]) if backend == "auto" else [backend]:
        cause = obstacle(candidate, device, dtype)
        if cause is None:
            break
        causes.append(f"The {candidate} back end cannot run: {cause}.")
    else:
        if backend != "auto":
            raise BackendError(causes[0])
        candidate = "reference"
    if causes:
        warnings.warn(f"{' '.join(causes)} Using the slower {candidate} back end.", stacklevel=4)
    return candidate


def choose_backend(backend: str, device: torch.device, dtype: torch.dtype) -> str:
    """The back end that such tensors run on: the one named, or what `auto` stands for."""
    # The first-use check calls the operators, with the very back end that it is deciding on.
    return backend if getattr(_checking, "active", False) else _choose(backend, device, dtype)


# All that torch.compiler.assume_constant_result does, without the second that it spends importing dynamo.
choose_backend._dynamo_marked_constant = True  # type: ignore[attr-defined]


def describe_backend(
    backend: str = "auto", device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32
) -> str:
    """Name the back end that such tensors would run on, such as `cpu (avx2, 8 threads)`."""
    chosen = choose_backend(backend, torch.empty(0, device=device).device, dtype)  # with the index that tensors report
    threads = torch.get_num_threads()
    noun = "thread" if threads == 1 else "threads"
    return f"cpu ({extension.instruction_set()}, {threads} {noun})" if chosen == "cpu" else chosen
