"""What a search needs of a model: one step at a time. csrc/runtime/exchange.h describes the same exchange."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

from t2t.model.batch import Tables
from t2t_kernels import Ragged

State = tuple[Tensor, ...]


class Rows(NamedTuple):
    """The live hypotheses. Spare rows may follow them, and whatever is computed for those is ignored."""

    layout: Ragged  # table -> its rows
    tables: Tensor
    previous: Tensor  # the ids to feed
    cells: Tensor  # [rows, steps]: the ids of each row's table, and PAD after its end
    banned: Tensor | None
    beam: int


class Reply(NamedTuple):
    scores: Tensor  # [rows, beam]: the log-probabilities of the best words
    words: Tensor  # [rows, beam]
    cell_scores: Tensor  # [rows, steps]: the log-probability of each cell's id, for a model that copies
    attention: Tensor  # [rows, steps]


class Stepper(NamedTuple):
    start: Callable[[Tables], tuple[Any, State]]  # what all steps share, as nested tuples of tensors, and first states
    step: Callable[[Any, State, Rows], tuple[State, Reply]]  # it reads nothing on the host, so a GPU can replay it
    copies: bool  # whether it gives tokens outside the vocabulary ids of their own, and scores the cells
