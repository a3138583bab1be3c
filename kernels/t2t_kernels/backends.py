"""Which implementation runs an operator."""

import functools
import warnings

import torch

from t2t_kernels import extension

BACKENDS = ("auto", "reference", "cpu")


class BackendError(RuntimeError):
    """A back end that was asked for by name cannot run."""


def obstacle(backend: str, device: torch.device, dtype: torch.dtype) -> str | None:
    """Why a back end cannot take such tensors, or None if it can."""
    if backend == "reference":
        return None
    if device.type != "cpu" or dtype != torch.float32:
        return f"it takes float32 on the CPU, not {dtype} on {device}"
    try:
        extension.library()
    except ImportError as error:
        return f"its compiled kernels did not load ({error})"
    return None


@functools.cache
def _choose(backend: str, device: torch.device, dtype: torch.dtype) -> str:
    if backend not in BACKENDS:
        raise BackendError(f"There is no back end named {backend!r}. Choose from {', '.join(BACKENDS)}.")
    causes = []
    for candidate in ["cpu"] if backend == "auto" else [backend]:
        cause = obstacle(candidate, device, dtype)
        if cause is None:
            return candidate
        causes.append(f"The {candidate} back end cannot run: {cause}.")
    if backend != "auto":
        raise BackendError(causes[0])
    warnings.warn(f"{' '.join(causes)} Using the slow reference back end.", stacklevel=4)
    return "reference"


def choose_backend(backend: str, device: torch.device, dtype: torch.dtype) -> str:
    return _choose(backend, device, dtype)


# All that torch.compiler.assume_constant_result does, without the second that it spends importing dynamo.
choose_backend._dynamo_marked_constant = True  # type: ignore[attr-defined]


def describe_backend(
    backend: str = "auto", device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32
) -> str:
    """Name the back end that such tensors would run on, such as `cpu (avx2, 8 threads)`."""
    chosen = choose_backend(backend, torch.device(device), dtype)
    threads = torch.get_num_threads()
    return f"cpu ({extension.instruction_set()}, {threads} thread{'s' * (threads > 1)})" if chosen == "cpu" else chosen
