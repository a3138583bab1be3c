"""Table-to-text generation on fused kernels. The names below are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from t2t.errors import InputError, needing_packages

if TYPE_CHECKING:
    from t2t.api import Model, fit, load, reproduce_table
    from t2t.inference.results import Result
    from t2t.model.table_to_text import TableToText

__all__ = ["InputError", "Model", "Result", "TableToText", "fit", "load", "reproduce_table"]

_HOMES = {
    "Model": "t2t.api",
    "Result": "t2t.inference.results",
    "TableToText": "t2t.model.table_to_text",
    "fit": "t2t.api",
    "load": "t2t.api",
    "reproduce_table": "t2t.api",
}


def __getattr__(name: str) -> Any:
    """They are imported on first use, so that only TableToText waits for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 't2t' has no attribute {name!r}")
    with needing_packages(f"t2t.{name}"):
        return getattr(import_module(_HOMES[name]), name)
