"""Files of named tensors. Reading one runs no pickle."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import safetensors

from t2t.errors import InputError
from t2t.formats.files import replacing

CHECKSUM = "crc32"
INTEGERS = {"U8": np.uint8, "I32": np.int32, "I64": np.int64}


class TensorFile(NamedTuple):
    tensors: dict[str, Any]
    metadata: dict[str, str]


def _checksum(tensors: dict[str, Any], metadata: dict[str, str]) -> str:
    total = zlib.crc32(repr(sorted(metadata.items())).encode())
    for name, tensor in sorted(tensors.items()):
        array = np.ascontiguousarray(tensor if isinstance(tensor, np.ndarray) else tensor.detach().cpu())
        total = zlib.crc32(array.data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total))
    return str(total)


@contextmanager
def _opened(path: Path, framework: str) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, framework) as file:
            yield file
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again, or train again.") from None


def read_tensors(path: Path, framework: Literal["numpy", "pt"] = "pt") -> TensorFile:
    """A file of an earlier format has no checksum."""
    with _opened(path, framework) as file:
        tensors, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
        if CHECKSUM in metadata and metadata.pop(CHECKSUM) != _checksum(tensors, metadata):
            raise safetensors.SafetensorError("its checksum does not match")
    return TensorFile(tensors, metadata)


def map_arrays(path: Path) -> TensorFile:
    """Flat arrays of integers, on the file's own pages. The library would copy them for NumPy."""
    with _opened(path, "numpy") as file:
        metadata = file.metadata() or {}
        pages = np.asarray(np.memmap(path, mode="c"))
    start = 8 + int(pages[:8].view("<u8")[0])
    header = json.loads(pages[8:start].tobytes())
    arrays = {
        name: pages[start:][slice(*entry["data_offsets"])].view(INTEGERS[entry["dtype"]])
        for name, entry in header.items()
        if name != "__metadata__"
    }
    return TensorFile(arrays, metadata)


def write_tensors(
    path: Path, tensors: dict[str, Any], metadata: dict[str, str] | None = None, checked: bool = True
) -> None:
    """They are all NumPy's or all torch's. Checking a file means reading all of it."""
    framework = "numpy" if all(isinstance(each, np.ndarray) for each in tensors.values()) else "torch"
    save_file = import_module(f"safetensors.{framework}").save_file
    metadata = metadata or {}
    with replacing(path) as partial:
        try:
            save_file(tensors, partial, metadata | ({CHECKSUM: _checksum(tensors, metadata)} if checked else {}))
        except safetensors.SafetensorError as error:
            raise OSError(error) from None
