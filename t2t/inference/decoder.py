"""One decoding step on torch's tensors: for GPUs, the reference back end, and a researcher's own model."""

from typing import Any, NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.data.batches import Tables
from t2t.data.vocabulary import UNKNOWN
from t2t.model.copying import mean_of_matches
from t2t.model.table_to_text import Memory, TableToText
from t2t_kernels import PackedLinear, Ragged, linear_top_k
from t2t_kernels.backends import choose_backend
from t2t_kernels.search import Reply

State = tuple[Tensor, ...]


class Rows(NamedTuple):
    """The live hypotheses. Spare rows may follow them, and whatever is computed for those is ignored."""

    layout: Ragged  # table -> its rows
    tables: Tensor
    previous: Tensor  # the ids to feed
    cells: Tensor  # [rows, steps]: the ids of each row's table, and PAD after its end
    banned: Tensor | None
    beam: int


class Decoder(Protocol):
    """A step reads nothing on the host, so that a GPU can replay it."""

    copies: bool  # whether it gives tokens outside the vocabulary ids of their own, and scores the cells

    def start(self, tables: Tables) -> tuple[Any, State]:
        """What all the steps share, as nested tuples of tensors, and each table's first state."""

    def step(self, memory: Any, state: State, rows: Rows) -> tuple[State, Reply]: ...


def mix_with_copying(log_write: Tensor, cell_scores: Tensor, copied: Tensor, cells: Tensor) -> Tensor:
    """log(k p_vocab(w) + the mass in `copied` on the cells that are w), for the w of each cell."""
    mass = ((cells[:, :, None] == cells[:, None]) * copied[:, None]).sum(2)
    return torch.logaddexp(log_write + cell_scores, mass.log())


class AttentionDecoder:
    def __init__(self, model: TableToText) -> None:
        self.model, self.copies = model, model.copier is not None
        self.output: nn.Linear | PackedLinear = model.output
        if choose_backend(model.backend, model.output.weight.device, model.output.weight.dtype) == "cpu":
            self.output = PackedLinear(model.output.weight, model.output.bias)

    def start(self, tables: Tables) -> tuple[tuple[Memory, Tensor | None], State]:
        memory = self.model.encode(tables)
        tags = tables.layout.pad(memory.tags) if self.copies and memory.tags is not None else None
        return (memory, tags), memory.encoding.last

    def step(self, shared: tuple[Memory, Tensor | None], state: State, rows: Rows) -> tuple[State, Reply]:
        model, (memory, tags), layout = self.model, shared, rows.layout
        inputs = model.words(rows.previous.masked_fill(rows.previous >= model.vocabulary.word_count, UNKNOWN))
        if tags is not None:
            matches = layout.pad(rows.cells == rows.previous[:, None])
            inputs = torch.cat([inputs, layout.unpad(mean_of_matches(matches, tags))], -1)
        h, c = model.decoder.step(inputs, (state[0], state[1]))
        outputs, attention = model.read(h, layout, memory)
        scores, words, cell_scores = linear_top_k(
            outputs, self.output, rows.beam, rows.banned, rows.cells if self.copies else None, backend=model.backend
        )
        if not model.copier:
            return (h, c), Reply(scores, words, attention, attention)
        gate = model.copier.gate(outputs).float()
        log_write, copied = F.logsigmoid(gate), (-gate).sigmoid() * attention
        cell_scores = mix_with_copying(log_write, cell_scores, copied, rows.cells)
        return (h, c), Reply(log_write + scores, words, cell_scores, attention)
