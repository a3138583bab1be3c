"""The doctor command."""

import platform
from importlib import metadata

PACKAGES = ("t2t-fused", "torch", "triton", "numpy", "safetensors", "sacrebleu")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def doctor() -> None:
    """Print the versions, the instruction set, and which back ends can run here."""
    import torch

    from t2t.training.cache import cache_folder
    from t2t_kernels import extension
    from t2t_kernels.backends import BACKENDS, obstacle

    def show(name: str, value: object) -> None:
        print(f"{name:20}{value}", flush=True)

    show("Python", f"{platform.python_version()} on {platform.platform()}")
    for package in PACKAGES:
        show(package, _version(package))
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    show("GPUs", ", ".join(gpus) or "none" + ", and this is torch's CPU build" * (not torch.version.cuda))
    show("Threads", torch.get_num_threads())
    show("Cache", cache_folder())
    causes = {
        backend: obstacle(backend, torch.device("cuda:0" if gpus and backend != "cpu" else "cpu"), torch.float32)
        for backend in BACKENDS
        if backend != "auto"
    }
    show("Instruction set", "unknown" if causes["cpu"] else extension.instruction_set())
    for backend, cause in causes.items():
        show(f"{backend} back end", f"unavailable: {cause}" if cause else "ready")
