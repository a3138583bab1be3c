"""Files of named tensors. Reading one runs no pickle."""

import zlib
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import safetensors

from t2t.errors import InputError
from t2t.formats.files import replacing

CHECKSUM = "crc32"


class TensorFile(NamedTuple):
    tensors: dict[str, Any]
    metadata: dict[str, str]


def _checksum(tensors: dict[str, Any], metadata: dict[str, str]) -> str:
    total = zlib.crc32(repr(sorted(metadata.items())).encode())
    for name, tensor in sorted(tensors.items()):
        array = np.ascontiguousarray(tensor if isinstance(tensor, np.ndarray) else tensor.detach().cpu())
        total = zlib.crc32(array.data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total))
    return str(total)


def read_tensors(path: Path, framework: Literal["numpy", "pt"] = "pt") -> TensorFile:
    """A file of an earlier format has no checksum."""
    try:
        with safetensors.safe_open(path, framework) as file:
            tensors, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
        if CHECKSUM in metadata and metadata.pop(CHECKSUM) != _checksum(tensors, metadata):
            raise safetensors.SafetensorError("its checksum does not match")
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again, or train again.") from None
    return TensorFile(tensors, metadata)


def write_tensors(
    path: Path, tensors: dict[str, Any], metadata: dict[str, str] | None = None, checked: bool = True
) -> None:
    """The tensors are torch's, since only training writes any. Checking a file means reading all of it."""
    from safetensors.torch import save_file

    metadata = metadata or {}
    with replacing(path) as partial:
        try:
            save_file(tensors, partial, metadata | ({CHECKSUM: _checksum(tensors, metadata)} if checked else {}))
        except safetensors.SafetensorError as error:
            raise OSError(error) from None
