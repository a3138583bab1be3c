"""The operators in plain torch: `eager`, as ports of the papers write them, and `stock`, arranged with care."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels import FieldGatedLSTM, Ragged

State = tuple[Tensor, Tensor]


def cell(gates: Tensor, c: Tensor, field_term: Tensor | None) -> State:
    i, f, g, o = gates.chunk(4, -1)
    c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.tanh())
    c = c if field_term is None else c + field_term
    return o.sigmoid() * c.tanh(), c


def field_term_of(field_gates: Tensor) -> Tensor:
    gate, value = field_gates.chunk(2, -1)
    return gate.sigmoid() * value.tanh()


class Packing:
    """Index maps between a ragged batch, its time-major packing with the longest rows first, and its padding.

    They are built on the host, so that a step on a GPU can be captured in a graph.
    """

    def __init__(self, layout: Ragged, device: torch.device) -> None:
        layout = layout.to("cpu")
        order = layout.lengths.argsort(descending=True, stable=True)
        running = layout.mask()[order].T
        steps, ranks = running.nonzero().unbind(1)
        packed = layout.offsets[order[ranks]] + steps
        self.sizes: list[int] = running.sum(1).tolist()
        self.order, self.packed, self.real = order.to(device), packed.to(device), layout.mask().to(device)
        self.slots = (order[ranks] * layout.steps + steps).to(device)
        self.lengths: list[int] = layout.lengths.tolist()
        self.unorder = order.argsort().to(device)
        self.unpacked = packed.argsort().to(device)
        self.last = self.unpacked[layout.offsets[1:].to(device) - 1]

    def pad(self, packed: Tensor) -> Tensor:
        padded = packed.new_zeros(self.real.numel(), *packed.shape[1:]).index_copy_(0, self.slots, packed)
        return padded.unflatten(0, self.real.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.slots)


class _OneWeightGradient(torch.autograd.Function):
    """Passes the gates through. Their gradient is every step's, so the recurrent weight's is one product."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, weight: Tensor, inputs: list[Tensor]) -> Tensor:
        ctx.inputs = inputs
        return gates.view_as(gates)

    @staticmethod
    def backward(ctx: Any, grad_gates: Tensor) -> tuple[Tensor, Tensor, None]:
        return grad_gates, grad_gates.T @ torch.cat(ctx.inputs).to(grad_gates.dtype), None


def stock_recurrence(
    gates: Tensor,
    weight: Tensor,
    packing: Packing,
    field_gates: Tensor | None = None,
    state: State | None = None,
    cell: Callable[..., State] = cell,
) -> tuple[Tensor, State]:
    """An LSTM over packed tokens: no padding, no input product in the loop, and one weight gradient."""
    inputs: list[Tensor] = []
    steps = _OneWeightGradient.apply(gates, weight, inputs).split(packing.sizes)
    terms = [None] * len(steps) if field_gates is None else field_term_of(field_gates).split(packing.sizes)
    h, c = (x[packing.order] for x in state) if state else gates.new_zeros(2, len(packing.order), weight.shape[1])
    transposed, states, ended = weight.detach().to(gates.dtype).T, [], []
    for step, term in zip(steps, terms, strict=True):
        if len(step) < len(h):
            ended.append(c[len(step) :])
            h, c = h[: len(step)], c[: len(step)]
        inputs.append(h.detach())
        h, c = cell(torch.addmm(step, h, transposed), c, term)
        states.append(h)
    packed = torch.cat(states)
    return packed, (packed.index_select(0, packing.last), torch.cat([c, *reversed(ended)])[packing.unorder])


def eager_recurrence(lstm: FieldGatedLSTM, inputs: Tensor, fields: Tensor | None, real: Tensor) -> tuple[Tensor, State]:
    """A padded loop with every product inside it."""
    h = c = inputs.new_zeros(len(inputs), lstm.hidden_size)
    states = []
    for step, x in enumerate(inputs.unbind(1)):
        term = None if fields is None or lstm.field_gate is None else field_term_of(lstm.field_gate(fields[:, step]))
        new_h, new_c = cell(lstm.project(x) + F.linear(h, lstm.weight_hh_l0), c, term)
        h, c = torch.where(real[:, step, None], new_h, h), torch.where(real[:, step, None], new_c, c)
        states.append(h)
    return torch.stack(states, 1), (h, c)


def stock_attention(queries: Tensor, keys: Tensor, values: Tensor, real: Tensor, scale: float = 1.0) -> Tensor:
    if queries.is_cuda:
        return F.scaled_dot_product_attention(
            queries[:, None], keys[:, None], values[:, None], real[:, None, None], scale=scale
        )[:, 0]
    return (queries @ keys.mT * scale).masked_fill(~real[:, None], -torch.inf).softmax(-1) @ values


def padded_additive_scores(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    return ((queries[:, :, None] + keys[:, None]).tanh() * vector).sum(-1)


def stock_additive_scores(queries: Tensor, keys: Tensor, vector: Tensor, text: Packing, table: Packing) -> Tensor:
    """Padded in and out. On a CPU it goes table by table, which skips the padding and stays nearer the cache."""
    if queries.is_cuda:
        return (queries[:, :, None] + keys[:, None]).tanh_() @ vector
    rows = zip(queries.unbind(), keys.unbind(), text.lengths, table.lengths, strict=True)
    scores = [F.pad((q[:m, None] + k[:n]).tanh_() @ vector, (0, len(k) - n, 0, len(q) - m)) for q, k, m, n in rows]
    return torch.stack(scores)
