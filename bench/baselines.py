"""The model on built-in operators: `eager`, as ports of the papers write it, and `stock`, arranged with care.

Both subclass the real model, so all three contenders have the same weights and can be checked against each other.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t.data.batches import Batch
from t2t.model.table_to_text import TableToText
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
        return F.scaled_dot_product_attention(queries, keys, values, real[:, None], scale=scale)
    return (queries @ keys.mT * scale).masked_fill(~real[:, None], -torch.inf).softmax(-1) @ values


class EagerStructureAware(TableToText):
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        table, text, attention = batch.tables.layout, batch.texts.layout, self.attention
        tags, real = table.pad(self.tags(batch.tables)), table.mask()
        states, (h, c) = eager_recurrence(self.encoder.lstm, self.words(table.pad(batch.tables.words)), tags, real)
        keys = attention.word_key(states).tanh(), attention.field_key(tags).tanh()
        words, targets, total = self.words(text.pad(batch.texts.inputs)), text.pad(batch.texts.targets), 0
        for word, target in zip(words.unbind(1), targets.unbind(1), strict=True):
            h, c = cell(self.decoder.project(word) + F.linear(h, self.decoder.weight_hh_l0), c, None)
            queries = attention.word_query(h).tanh(), attention.field_query(h).tanh()
            scores = sum((key @ query[..., None]).mT for key, query in zip(keys, queries, strict=True))
            context = scores.masked_fill(~real[:, None], -torch.inf).softmax(-1) @ states
            logits = self.output(self.mix(torch.cat([h, context[:, 0]], -1)).tanh())
            total = total + F.cross_entropy(logits, target, ignore_index=0, reduction="sum")
        return {"text": total}


class StockModel(TableToText):
    cell = staticmethod(cell)  # the GPU benchmark swaps in a compiled one

    def packing(self, layout: Ragged) -> Packing:
        return Packing(layout, self.device)


class StockStructureAware(StockModel):
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        tables, texts, attention, encoder = batch.tables, batch.texts, self.attention, self.encoder.lstm
        table, text = self.packing(tables.layout), self.packing(texts.layout)
        ids = tables.words[table.packed], texts.inputs[text.packed]
        table_words, text_words = self.words(torch.cat(ids)).split([len(part) for part in ids])
        tags = self.tags(tables).index_select(0, table.packed)
        states, last = stock_recurrence(
            encoder.project(table_words), encoder.weight_hh_l0, table, encoder.field_gate(tags), None, self.cell
        )
        s, _ = stock_recurrence(
            self.decoder.project(text_words), self.decoder.weight_hh_l0, text, None, last, self.cell
        )
        keys = torch.cat([attention.word_key(states), attention.field_key(tags)], -1).tanh()
        queries = torch.cat([attention.word_query(s), attention.field_query(s)], -1).tanh()
        context = text.unpad(stock_attention(text.pad(queries), table.pad(keys), table.pad(states), table.real))
        logits = self.output(self.mix(torch.cat([s, context], -1)).tanh())
        return {"text": F.cross_entropy(logits, texts.targets[text.packed], reduction="sum")}
