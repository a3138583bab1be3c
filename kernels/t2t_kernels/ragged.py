"""The layout of a ragged batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Ragged:
    """Where each row lies in a flat `[tokens, ...]` tensor. Build one with `from_lengths`.

    Rows may be empty, and the tensor may have spare tokens after the last row. Operators write zeros there.
    """

    offsets: Tensor  # [rows + 1]: row r is tokens offsets[r] to offsets[r + 1]
    steps: int  # no row is longer
    tokens: int  # the tensor has at least this many

    @classmethod
    def from_lengths(
        cls, lengths: Sequence[int] | np.ndarray | Tensor, device: torch.device | str = "cpu", steps: int | None = None
    ) -> Ragged:
        """Validate the lengths on the host, once. `steps` rounds the bound on a row's length up."""
        sizes = np.asarray(lengths.cpu() if isinstance(lengths, Tensor) else lengths)
        if sizes.ndim != 1 or (sizes.size and (sizes.dtype.kind not in "iu" or sizes.min() < 0)):
            raise ValueError("lengths must be a flat list of integers, none of them negative")
        longest = int(sizes.max(initial=0))
        if steps is not None and steps < longest:
            raise ValueError(f"steps is {steps}, but the longest row has {longest} tokens")
        offsets = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=offsets[1:], dtype=np.int64)
        return cls(torch.from_numpy(offsets).to(device), longest if steps is None else steps, int(offsets[-1]))

    @property
    def rows(self) -> int:
        return self.offsets.shape[0] - 1

    @property
    def lengths(self) -> Tensor:
        return self.offsets.diff()

    def to(self, device: torch.device | str) -> Ragged:
        return replace(self, offsets=self.offsets.to(device))

    def mask(self) -> Tensor:
        """`[rows, steps]`, true at real tokens."""
        return torch.arange(self.steps, device=self.offsets.device) < self.lengths[:, None]

    def locate(self, tokens: int) -> tuple[Tensor, Tensor]:
        """The row and the step of each of `tokens` flat tokens. Spare ones are in row `rows`."""
        index = torch.arange(tokens, device=self.offsets.device)
        row = torch.searchsorted(self.offsets, index, right=True) - 1
        return row, index - self.offsets[row]

    def reversal(self, tokens: int) -> Tensor:
        """The index that turns each row around. It is its own inverse, and needs a tensor without spare tokens."""
        row, step = self.locate(tokens)
        return self.offsets[row + 1] - 1 - step

    def pad(self, flat: Tensor) -> Tensor:
        """`[tokens, ...]` to `[rows, steps, ...]`, with zeros after each row."""
        index = self.offsets[:-1, None] + torch.arange(self.steps, device=flat.device)
        return _select_or_zero(flat, index.flatten(), self.mask().flatten()).unflatten(0, index.shape)

    def unpad(self, padded: Tensor, tokens: int | None = None) -> Tensor:
        """`[rows, steps, ...]` to `[tokens, ...]`, with zeros at spare tokens."""
        row, step = self.locate(self.tokens if tokens is None else tokens)
        return _select_or_zero(padded.flatten(0, 1), row * padded.shape[1] + step, row < self.rows)


def _select_or_zero(source: Tensor, index: Tensor, real: Tensor) -> Tensor:
    # An appended zero row keeps shapes fixed, where a boolean mask would make a GPU wait for the host.
    extended = torch.cat([source, source.new_zeros(1, *source.shape[1:])])
    return extended.index_select(0, torch.where(real, index, source.shape[0]))


def layout_of_padded(padded: Tensor, lengths: Tensor | Sequence[int] | None) -> Ragged:
    """The layout of a `[batch, steps, size]` tensor. Without lengths, every row is full."""
    if padded.dim() != 3:
        raise ValueError(f"a padded batch has the shape [batch, steps, size], not {list(padded.shape)}")
    batch, steps, _ = padded.shape
    if lengths is None:
        return Ragged(torch.arange(batch + 1, device=padded.device) * steps, steps, batch * steps)
    if len(lengths) != batch:
        raise ValueError(f"there are {len(lengths)} lengths for a batch of {batch}")
    if not torch.compiler.is_compiling():
        return Ragged.from_lengths(lengths, padded.device, steps)
    # A compiled graph's shapes cannot depend on the lengths, so the padding becomes spare tokens.
    sizes = torch.as_tensor(lengths, dtype=torch.int64, device=padded.device)
    torch._assert_async(((sizes >= 0) & (sizes <= steps)).all(), "a length is negative, or more than the steps")
    return Ragged(F.pad(sizes.cumsum(0), (1, 0)), steps, batch * steps)


def check_same_rows(name: str, tensor: Tensor | None, other_name: str, other: Tensor) -> None:
    """Unpadding takes whatever lies at the layout's places, so a tensor of other rows would pass unnoticed."""
    if tensor is not None and tensor.shape[:-1] != other.shape[:-1]:
        raise ValueError(
            f"{name} has the shape {list(tensor.shape)} and {other_name} {list(other.shape)}, "
            "but only their last dimensions may differ"
        )
