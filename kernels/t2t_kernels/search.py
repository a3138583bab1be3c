"""The one beam search, which is C++ for every back end. csrc/search/exchange.h says what these tensors hold.

This is t2t's own plumbing and not a public operator: it trusts its arguments.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from t2t_kernels import extension
from t2t_kernels.ragged import Ragged


class Rules(NamedTuple):
    beam: int
    min_length: int
    max_length: int
    no_repeat: int
    words: int
    copying: bool
    forbidden: Tensor | None


class Cells(NamedTuple):
    layout: Ragged
    ids: Tensor
    from_start: Tensor
    from_end: Tensor
    quoted: Tensor


class Request(NamedTuple):
    offsets: Tensor
    tables: Tensor
    parents: Tensor
    previous: Tensor
    banned: Tensor


class Reply(NamedTuple):
    scores: Tensor
    words: Tensor
    cell_scores: Tensor
    attention: Tensor


class Hypothesis(NamedTuple):
    ids: list[int]  # without START and END
    sources: list[int]  # the cell that each would be copied from, or -1
    log_probability: float
    ended: bool  # false if it ran into the maximum length

    def score(self, length_penalty: float) -> float:
        return self.log_probability / (len(self.ids) + 1) ** length_penalty


def exchange_for(layout: Ragged, rules: Rules, pinned: bool = False) -> tuple[Request, Reply]:
    rows = layout.rows * rules.beam

    def zeros(*shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
        return torch.zeros(shape, dtype=dtype, pin_memory=pinned)

    banned = zeros(rows, (rules.words + 7) // 8, dtype=torch.uint8)
    request = Request(zeros(layout.rows + 1), zeros(rows), zeros(rows), zeros(rows), banned)
    per_cell = zeros(2, rows, layout.steps, dtype=torch.float32)
    return request, Reply(zeros(rows, rules.beam, dtype=torch.float32), zeros(rows, rules.beam), *per_cell)


def search_with(
    step: Callable[[int], None], rules: Rules, cells: Cells, request: Request, reply: Reply
) -> list[list[Hypothesis]]:
    """Each table's hypotheses. `step(rows)` fills the reply to the first rows of the request."""
    found = extension.library().beam_search(*extension.addresses((rules, cells, request, reply)), step)
    return _by_table(found, cells)


def search_packed(weights: Any, memory: Any, rules: Rules, cells: Cells) -> list[list[Hypothesis]]:
    """The same with the step in C++ too, from the fields of csrc/cpu/decoder.h's `DecoderWeights` and `Memory`."""
    exchange = exchange_for(cells.layout, rules)
    return _by_table(extension.run("decode", weights, memory, rules, cells, *exchange), cells)


def _by_table(found: list[Any], cells: Cells) -> list[list[Hypothesis]]:
    tables: list[list[Hypothesis]] = [[] for _ in range(cells.layout.rows)]
    for table, *fields in found:
        tables[table].append(Hypothesis(*fields))
    return tables
