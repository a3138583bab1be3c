"""A PackedSequence holds its tokens step by step, and a ragged batch row by row."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from t2t_kernels.ragged import Ragged


class Unpacking(NamedTuple):
    layout: Ragged  # with the rows in the order in which they were given, and not sorted
    places: Tensor  # of each ragged token among the packed ones

    @classmethod
    def of(cls, packed: PackedSequence) -> "Unpacking":
        tokens = packed.data.shape[0]
        running = packed.batch_sizes.to(packed.data.device)
        ranks = packed.unsorted_indices
        if ranks is None:
            ranks = torch.arange(int(packed.batch_sizes[0]), device=running.device)
        lengths = (running > ranks[:, None]).sum(1)
        layout = Ragged(F.pad(lengths.cumsum(0), (1, 0)), running.shape[0], tokens)
        row, step = layout.locate(tokens)
        return cls(layout, (running.cumsum(0) - running)[step] + ranks[row])

    def ragged(self, data: Tensor) -> Tensor:
        return data.index_select(0, self.places)

    def packed(self, flat: Tensor, like: PackedSequence) -> PackedSequence:
        data = flat.index_select(0, self.places.argsort())
        return PackedSequence(data, like.batch_sizes, like.sorted_indices, like.unsorted_indices)
