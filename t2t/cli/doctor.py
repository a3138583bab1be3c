"""The doctor command."""

import platform
from importlib import metadata
from importlib.util import find_spec

from t2t import _runtime
from t2t.config.hardware import Hardware

PACKAGES = ("t2t-fused", "torch", "triton", "numpy", "safetensors", "sacrebleu")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _show(name: str, value: object) -> None:
    print(f"{name:20}{value}", flush=True)


def doctor() -> None:
    """Print the versions, the instruction set, and which back ends can run here."""
    _show("Python", f"{platform.python_version()} on {platform.platform()}")
    for package in PACKAGES:
        _show(package, _version(package))
    _show("Threads", Hardware().thread_count())
    _show("Instruction set", _runtime.instruction_set())
    if find_spec("torch"):
        _show_torch()
    else:
        _show("Training", "unavailable: run pip install torch matplotlib")


def _show_torch() -> None:
    import torch

    from t2t.training.cache import cache_folder
    from t2t_kernels import BackendError, describe_backend

    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    _show("GPUs", ", ".join(gpus) or ("none" if torch.version.cuda else "none, and this is torch's CPU build"))
    _show("Cache", cache_folder())
    for backend in ("reference", "cpu", "triton", "cuda"):
        try:
            describe_backend(backend, "cuda:0" if gpus and backend != "cpu" else "cpu")
            _show(f"{backend} back end", "ready")
        except BackendError as error:
            _show(f"{backend} back end", f"unavailable: {str(error).partition(': ')[2]}")
