"""torch's product and the CUDA cell, step by step over time-major padding.

Rows run on past their ends, so no step needs a mask. Those steps' results are dropped, and their gradients are zero.
Here `activations` keeps the gates before activation, which is what the cell's backward takes.
The steps run in float32, since sums of gates that are rounded to half precision fail parity.
"""

import torch
from torch import Tensor

from t2t_kernels.field_gated_cell import cuda as cell
from t2t_kernels.ragged import Ragged


def _by_step(layout: Ragged, flat: Tensor, first: Tensor | None = None) -> Tensor:
    padded = layout.pad(flat.float()).transpose(0, 1)
    return padded.contiguous() if first is None else torch.cat([first[None].float(), padded])


def _by_token(layout: Ragged, *pairs: tuple[Tensor, Tensor]) -> None:
    for flat, steps in pairs:
        flat.copy_(layout.unpad(steps.transpose(0, 1)))


def _last(layout: Ragged) -> tuple[Tensor, Tensor]:
    """Where each row's last state is, in an array whose step 0 is the first state."""
    return layout.lengths, torch.arange(layout.rows, device=layout.offsets.device)


def forward(
    offsets: Tensor, steps: int, gates: Tensor, field_gates: Tensor | None, weight: Tensor, h: Tensor, c: Tensor,
    states: Tensor, last_h: Tensor, last_c: Tensor, cells: Tensor, activations: Tensor,
) -> None:  # fmt: skip
    layout = Ragged(offsets, steps, len(gates))
    sums = _by_step(layout, gates)
    fields = None if field_gates is None else _by_step(layout, field_gates)
    hs = h.float().repeat(steps + 1, 1, 1)
    cs = c.repeat(steps + 1, 1, 1)
    weight = weight.float()
    for t in range(steps):
        cell.forward(
            sums[t].addmm_(hs[t], weight.T), None if fields is None else fields[t], cs[t], hs[t + 1], cs[t + 1]
        )
    _by_token(layout, (states, hs[1:]), (cells, cs[1:]), (activations, sums))
    last_h.copy_(hs[_last(layout)])
    last_c.copy_(cs[_last(layout)])


def backward(
    offsets: Tensor, steps: int, grad_last_h: Tensor, grad_last_c: Tensor, field_gates: Tensor | None, weight: Tensor,
    h: Tensor, c: Tensor, states: Tensor, cells: Tensor, activations: Tensor, grad_states: Tensor,
    grad_gates: Tensor, grad_field_gates: Tensor, grad_h: Tensor, grad_c: Tensor, previous_states: Tensor,
) -> None:  # fmt: skip
    layout = Ragged(offsets, steps, len(states))
    sums = _by_step(layout, activations)
    cs = _by_step(layout, cells, c)
    weight = weight.float()
    fields = None if field_gates is None else _by_step(layout, field_gates)
    grad_hs = _by_step(layout, grad_states, torch.zeros_like(h))
    grad_cs = torch.zeros_like(cs)
    grad_hs[_last(layout)] += grad_last_h
    grad_cs[_last(layout)] = grad_last_c
    for t in reversed(range(steps)):
        # Each thread reads its gates before it writes their gradients, so the padded copies can take those.
        field = None if fields is None else fields[t]
        cell.backward(sums[t], field, cs[t], grad_hs[t + 1], grad_cs[t + 1], sums[t], field, grad_c)
        grad_hs[t].addmm_(sums[t], weight)
        grad_cs[t] += grad_c
    _by_token(layout, (grad_gates, sums), (previous_states, _by_step(layout, states, h)[:-1]))
    if fields is not None:
        _by_token(layout, (grad_field_gates, fields))
    grad_h.copy_(grad_hs[0])
    grad_c.copy_(grad_cs[0])
