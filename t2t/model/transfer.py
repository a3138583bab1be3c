"""Working on every tensor of a batch at once."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

Nest = TypeVar("Nest")


def map_tensors(function: Callable[[Tensor], Any], nest: Nest) -> Nest:
    """Apply a function to the tensors of nested dataclasses, tuples and dictionaries."""
    result: Any = nest
    if isinstance(nest, Tensor):
        result = function(nest)
    elif isinstance(nest, tuple):
        result = getattr(type(nest), "_make", tuple)(map_tensors(function, part) for part in nest)
    elif isinstance(nest, dict):
        result = {name: map_tensors(function, part) for name, part in nest.items()}
    elif is_dataclass(nest):
        parts = {entry.name: map_tensors(function, getattr(nest, entry.name)) for entry in fields(nest)}
        result = replace(result, **parts)
    return result


def tensors_of(nest: object) -> list[Tensor]:
    found: list[Tensor] = []

    def collect(tensor: Tensor) -> Tensor:
        found.append(tensor)
        return tensor

    map_tensors(collect, nest)
    return found


def to_device(nest: Nest, device: torch.device) -> Nest:
    return nest if device.type == "cpu" else map_tensors(lambda tensor: tensor.to(device), nest)
