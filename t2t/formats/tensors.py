"""Files of named tensors. Reading one runs no pickle."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import safetensors

from t2t.errors import InputError
from t2t.formats.files import replacing


class TensorFile(NamedTuple):
    tensors: dict[str, Any]
    metadata: dict[str, str]


def read_tensors(path: Path, framework: Literal["numpy", "pt"] = "pt") -> TensorFile:
    try:
        with safetensors.safe_open(path, framework) as file:
            return TensorFile({name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {})  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again, or train again.") from None


def write_tensors(path: Path, tensors: dict[str, Any], metadata: dict[str, str] | None = None) -> None:
    """The tensors are torch's, since only training writes any."""
    from safetensors.torch import save_file

    with replacing(path) as partial:
        try:
            save_file(tensors, partial, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(error) from None
