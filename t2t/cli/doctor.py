"""The doctor command."""

import platform
from importlib import metadata
from importlib.util import find_spec

from t2t import _runtime
from t2t.config.hardware import Hardware
from t2t.errors import InputError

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
    try:
        _show("Instruction set", _runtime.instruction_set())
    except (InputError, ImportError) as error:
        _show("Instruction set", f"unknown: {error}")
    if find_spec("torch"):
        _show_torch()
    else:
        _show("Training", "unavailable: run pip install torch matplotlib")


def _show_torch() -> None:
    from t2t.model.placement import survey
    from t2t.training.cache import cache_folder

    _show("Cache", cache_folder())
    for name, state in survey():
        _show(name, state)
