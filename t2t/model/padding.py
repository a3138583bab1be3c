"""Widths padded for a GPU, whose tensor cores run in full only on aligned rows: hidden size 500 runs as 512.

An added unit has zero weights on both sides, so its value and its gradients are zero, and Adam never moves it. An added
word has a bias of -inf, to the same effect. Saved models and checkpoints hold the model's own widths.
"""

from collections import defaultdict
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.model.table_to_text import TableToText
from t2t_kernels import ALIGNED_WORDS

ALIGNMENT = 16


class Part(NamedTuple):
    """A stretch of an axis, such as one of an LSTM's four gates, or the word in a word joined with its tag."""

    size: int
    added: int  # at its end

    @classmethod
    def aligned(cls, size: int, alignment: int = ALIGNMENT) -> "Part":
        return cls(size, -size % alignment)


class Padding:
    """Pads a model in place. A subclass may have widths of its own, so only the papers' model is padded.

    `vocabulary` pads the output layer's words too, which suits the loss, but not a search.
    """

    def __init__(self, model: nn.Module | None = None, vocabulary: bool = False) -> None:
        self.axes: dict[str, dict[int, list[Part]]] = {}
        if type(model) is not TableToText:
            return
        self.axes = _axes_of(model)
        if vocabulary:
            for name in ("output.weight", "output.bias"):
                self.axes.setdefault(name, {})[0] = [Part.aligned(model.vocabulary.word_count, ALIGNED_WORDS)]
        if model.tags:
            model.tags.added = -model.tags.size % ALIGNMENT
        for name, parameter in list(model.named_parameters()):
            owner, _, own_name = name.rpartition(".")
            padded = nn.Parameter(self.add_to_weight(name, parameter.detach()), parameter.requires_grad)
            model.get_submodule(owner).register_parameter(own_name, padded)

    def add_to_weight(self, name: str, tensor: Tensor) -> Tensor:
        return self.add(name, tensor, -torch.inf if name == "output.bias" else 0)

    def add(self, name: str, tensor: Tensor, value: float = 0) -> Tensor:
        """For a tensor of the shape of the parameter `name`."""
        for dim, parts in self.axes.get(name, {}).items():
            sizes = [part.size for part in parts]
            if tensor.shape[dim] > sum(sizes):  # it is a padded model's
                continue
            pieces = tensor.movedim(dim, -1).split(sizes, -1)
            padded = [F.pad(piece, (0, part.added), value=value) for piece, part in zip(pieces, parts, strict=True)]
            tensor = torch.cat(padded, -1).movedim(-1, dim).contiguous()
        return tensor

    def remove(self, name: str, tensor: Tensor) -> Tensor:
        for dim, parts in self.axes.get(name, {}).items():
            pieces = tensor.split([size for part in parts for size in part], dim)
            tensor = torch.cat(pieces[::2], dim)
        return tensor


def _shapes(model: TableToText, **changes: int) -> dict[str, torch.Size]:
    with torch.device("meta"):
        twin = TableToText(model.settings.updated(changes), model.vocabulary)
    return {name: parameter.shape for name, parameter in twin.named_parameters()}


def _axes_of(model: TableToText) -> dict[str, dict[int, list[Part]]]:
    """An axis holds what it grows with: blocks of hidden units, or a word, a tag, or both in that order."""
    settings = model.settings
    block = settings.hidden_size // 2 if settings.encoder == "bidirectional" else settings.hidden_size
    more_hidden = _shapes(model, hidden_size=2 * settings.hidden_size)
    more_word = _shapes(model, word_size=2 * settings.word_size)
    more_field = _shapes(model, field_size=2 * settings.field_size)
    axes: dict[str, dict[int, list[Part]]] = {}
    for name, shape in _shapes(model).items():
        parts = defaultdict[int, list[Part]](list)
        for dim, size in enumerate(shape):
            if more_hidden[name][dim] != size:
                parts[dim] += [Part.aligned(block)] * (size // block)
            if more_word[name][dim] != size:
                parts[dim].append(Part.aligned(settings.word_size))
            if more_field[name][dim] != size and model.tags and not name.startswith("tags."):
                parts[dim].append(Part.aligned(model.tags.size))
        axes[name] = dict(parts)
    return axes
