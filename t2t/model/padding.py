"""Widths padded for a GPU, whose tensor cores run in full only on aligned rows: hidden size 500 runs as 512.

An added unit has zero weights on both sides, so its value and its gradients are zero, and Adam never moves it. Saved
models and checkpoints hold the model's own widths.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.model.table_to_text import TableToText

ALIGNMENT = 16


class Axis(NamedTuple):
    """Equal blocks, such as an LSTM's four gates, each of which gets zeros at its end."""

    dim: int
    blocks: int
    added: int


class Padding:
    """Pads a model in place. A subclass may have widths of its own, so only the papers' model is padded."""

    def __init__(self, model: nn.Module | None = None) -> None:
        self.axes: dict[str, list[Axis]] = {}
        if type(model) is not TableToText:
            return
        self.axes = _axes_of(model)
        if model.tags:
            model.tags.added = -model.tags.size % ALIGNMENT
        shapes = _shapes(model)
        for name, parameter in list(model.named_parameters()):
            if parameter.shape == shapes[name]:  # or it is a copy of a padded model's
                owner, _, own_name = name.rpartition(".")
                padded = nn.Parameter(self.add(name, parameter.detach()), parameter.requires_grad)
                model.get_submodule(owner).register_parameter(own_name, padded)

    def add(self, name: str, tensor: Tensor) -> Tensor:
        for axis in self.axes.get(name, ()):
            tensor = _resized(tensor, axis, axis.added)
        return tensor

    def remove(self, name: str, tensor: Tensor) -> Tensor:
        for axis in self.axes.get(name, ()):
            tensor = _resized(tensor, axis, -axis.added)
        return tensor


def _resized(tensor: Tensor, axis: Axis, change: int) -> Tensor:
    blocks = tensor.movedim(axis.dim, -1).unflatten(-1, (axis.blocks, -1))
    return F.pad(blocks, (0, change)).flatten(-2).movedim(-1, axis.dim).contiguous()


def _shapes(model: TableToText, **changes: int) -> dict[str, torch.Size]:
    with torch.device("meta"):
        twin = TableToText(model.settings.updated(changes), model.vocabulary)
    return {name: parameter.shape for name, parameter in twin.named_parameters()}


def _axes_of(model: TableToText) -> dict[str, list[Axis]]:
    """An axis is of hidden units if it grows with the hidden size, and ends in a tag if it grows with the field's."""
    settings = model.settings
    block = settings.hidden_size // 2 if settings.encoder == "bidirectional" else settings.hidden_size
    more_hidden = _shapes(model, hidden_size=2 * settings.hidden_size)
    more_field = _shapes(model, field_size=2 * settings.field_size)
    axes: dict[str, list[Axis]] = {}
    for name, shape in _shapes(model).items():
        for dim, size in enumerate(shape):
            if more_hidden[name][dim] != size:
                axes.setdefault(name, []).append(Axis(dim, size // block, -block % ALIGNMENT))
            elif more_field[name][dim] != size and model.tags and not name.startswith("tags."):
                axes.setdefault(name, []).append(Axis(dim, 1, -model.tags.size % ALIGNMENT))
    return axes
