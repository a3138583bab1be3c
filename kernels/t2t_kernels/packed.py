"""Layers for inference on the CPU, whose weights are laid out once for the kernels, in float32 or int8.

Each is a snapshot: it follows neither later changes to the layer that it came from, nor a move to another device.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t_kernels import extension
from t2t_kernels.field_gated_lstm.function import State
from t2t_kernels.field_gated_lstm.module import FieldGatedLSTM
from t2t_kernels.operators import check, check_layout
from t2t_kernels.ragged import Ragged

# These mirror csrc/cpu/int8.h.
QUAD, GROUP, ZERO_POINT = 4, 16, 64
LARGEST_SUM = 32767 // 127 - 4  # rounding can add half a step to each of eight weights


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """`[outputs, whole groups]` as int8, and each channel's scale: the finest at which no 16-bit sum can overflow."""
    eights = weight.view(len(weight), -1, GROUP // QUAD, 2, 2).transpose(2, 3).flatten(3)
    positive, total = eights.clamp(min=0).sum(3), eights.sum(3)
    widest = torch.maximum(positive, positive - total).flatten(1).amax(1)
    scales = torch.maximum(widest / LARGEST_SUM, weight.abs().amax(1) / 127).clamp(min=1e-30)
    return (weight / scales[:, None]).round_().to(torch.int8), scales


class PackedLinear(nn.Module):
    """`F.linear` without gradients. With `int8`, each channel has its own scale, and so has each row of the input."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, *, int8: bool = False) -> None:
        super().__init__()
        check("weight", weight, torch.empty(0, dtype=torch.float32, device="cpu"), None, None)
        check("bias", bias, weight, len(weight))
        if not weight.numel():
            raise ValueError("weight must not be empty")
        self.weight, self.bias = weight.detach().contiguous(), None if bias is None else bias.detach()
        self.library = extension.library()  # the layout belongs to its vector width
        (outputs, depth), panel = weight.shape, 4 * self.library.lanes()
        spare = -outputs % panel
        # A bias of -inf keeps the spare channels out of a softmax.
        filled_bias = F.pad(torch.zeros(outputs) if self.bias is None else self.bias, (0, spare), value=-torch.inf)
        scales = zeros = None
        if int8:
            steps, scales = quantise(F.pad(self.weight, (0, -depth % GROUP, 0, spare)))
            zeros = ZERO_POINT * steps.sum(1, dtype=torch.int32)
            quads = steps.view(torch.int32)
        else:
            quads = F.pad(self.weight, (0, 0, 0, spare))
        panels = quads.unflatten(0, (-1, panel)).mT
        self._tensors = extension.in_huge_pages(panels), filled_bias, scales, zeros, self.weight
        self._shape = outputs, depth

    @property
    def fields(self) -> tuple[int, ...]:
        """Those of the C++ `Packed`."""
        return *self._shape, *extension.addresses(self._tensors)

    def forward(self, inputs: Tensor, tanh: bool = False) -> Tensor:
        (outputs, depth), shape = self._shape, inputs.shape[:-1]
        check("inputs", inputs, self._tensors[1], *shape, depth)
        inputs, result = inputs.contiguous(), inputs.new_empty(*shape, outputs)
        extension.run("packed_linear", self.fields, shape.numel(), inputs, tanh, False, result, build=self.library)
        return result


class PackedLSTM(nn.Module):
    """A `FieldGatedLSTM` on ragged batches. `int8` says which of its weights to quantise."""

    def __init__(self, lstm: FieldGatedLSTM, int8: Callable[[Tensor], bool]) -> None:
        super().__init__()
        self.hidden_size, gate, lanes = lstm.hidden_size, lstm.field_gate, extension.library().lanes()
        bias = lstm.bias_ih_l0 + lstm.bias_hh_l0
        self.project = PackedLinear(lstm.weight_ih_l0, bias, int8=int8(lstm.weight_ih_l0))
        self.field_gate = None if gate is None else PackedLinear(gate.weight, gate.bias, int8=int8(gate.weight))
        # Each panel gets all four gates of one vector of units.
        by_gate = F.pad(lstm.weight_hh_l0.unflatten(0, (4, -1)), (0, 0, 0, -self.hidden_size % lanes))
        by_unit = by_gate.unflatten(1, (-1, lanes)).transpose(0, 1).flatten(0, 2)
        self.recurrent = PackedLinear(by_unit, int8=int8(lstm.weight_hh_l0))

    def forward(self, inputs: Tensor, fields: Tensor | None, lengths: Ragged) -> tuple[Tensor, State]:
        return self.recur(self.project(inputs), lengths, fields)

    def recur(self, gates: Tensor, layout: Ragged, fields: Tensor | None = None) -> tuple[Tensor, State]:
        size, recurrent = self.hidden_size, self.recurrent
        field_gates = self.field_gate(fields) if self.field_gate else None
        check("gates", gates, recurrent.weight, None, 4 * size)
        check("field_gates", field_gates, gates, len(gates), 2 * size)
        check_layout("layout", layout, gates)
        states, (h, c) = gates.new_empty(len(gates), size), gates.new_zeros(2, layout.rows, size)
        rows = extension.ragged(layout.offsets, layout.steps, gates)
        arguments = recurrent.fields, rows, gates.contiguous(), field_gates, h, c, states
        extension.run("packed_lstm", *arguments, build=recurrent.library)
        return states, (h, c)
