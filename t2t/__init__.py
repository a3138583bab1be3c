"""Table-to-text generation on fused kernels. The names below are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from t2t.errors import InputError

if TYPE_CHECKING:
    from t2t.api import Model, fit, load
    from t2t.inference.generation import Result
    from t2t.model.table_to_text import TableToText

__all__ = ["InputError", "Model", "Result", "TableToText", "fit", "load"]


def __getattr__(name: str) -> Any:
    """They are imported on first use, so that a command's --help does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 't2t' has no attribute {name!r}")
    return getattr(import_module("t2t.inference.generation" if name == "Result" else "t2t.api"), name)
