"""Working on every tensor of a batch at once."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

Nest = TypeVar("Nest")


def map_tensors(function: Callable[..., Tensor], nest: Nest, *others: Nest) -> Nest:
    """Apply a function to the corresponding tensors of nested dataclasses."""
    result: Any = nest
    if isinstance(nest, Tensor):
        result = function(nest, *others)
    elif is_dataclass(nest):
        names = [entry.name for entry in fields(nest)]
        parts = {name: map_tensors(function, *(getattr(each, name) for each in (nest, *others))) for name in names}
        result = replace(result, **parts)
    return result


def to_device(nest: Nest, device: torch.device) -> Nest:
    return nest if device.type == "cpu" else map_tensors(lambda tensor: tensor.to(device), nest)
