import torch
from torch import Tensor

from t2t_kernels.field_gated_cell.reference import field_gated_cell
from t2t_kernels.ragged import Ragged


def field_gated_lstm(
    gates: Tensor, weight: Tensor, layout: Ragged, field_gates: Tensor | None, h: Tensor, c: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The cell, step by step over padded rows. A row that has ended keeps its state."""
    inputs = layout.pad(gates).unbind(1)
    real = layout.mask()[..., None].unbind(1)
    fields = [None] * layout.steps if field_gates is None else layout.pad(field_gates).unbind(1)
    states = [h]
    for from_input, field, running in zip(inputs, fields, real, strict=True):
        new_h, new_c = field_gated_cell(from_input + h @ weight.T, c, field)
        h, c = torch.where(running, new_h, h), torch.where(running, new_c, c)
        states.append(h)
    return layout.unpad(torch.stack(states, 1)[:, 1:], gates.shape[0]), h, c
