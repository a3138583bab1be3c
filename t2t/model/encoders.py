"""From a table's tokens to the states that the decoder attends to."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from t2t.config.groups import ModelSettings
from t2t.model.batch import Tables
from t2t.model.embeddings import Words
from t2t_kernels import FieldGatedLSTM, Ragged

LSTMState = tuple[Tensor, Tensor]  # h and c


class Encoding(NamedTuple):
    states: Tensor  # [tokens, hidden]
    last: LSTMState  # where the decoder starts; its h is the table's vector
    record_states: Tensor | None = None  # [records, hidden]


class FlatEncoder(nn.Module):
    """One LSTM over the table's tokens. Their tags are joined to the words, or drive the field gate, or go unused."""

    def __init__(self, settings: ModelSettings, tag_size: int, backend: str, hidden_size: int | None = None) -> None:
        super().__init__()
        self.joins = settings.fields == "concatenation"
        self.gates = settings.fields == "gating"
        input_size = settings.word_size + tag_size if self.joins else settings.word_size
        field_size = tag_size if self.gates else 0
        self.lstm = FieldGatedLSTM(input_size, hidden_size or settings.hidden_size, field_size, backend=backend)

    def forward(self, tables: Tables, words: Words, tags: Tensor | None) -> Encoding:
        if self.joins and tags is not None:
            words = words.joined_with(tags)
        gates = words.per_token(self.lstm.project)
        return Encoding(*self.lstm.recur(gates, tables.layout, tags if self.gates else None))


class StackedEncoder(FlatEncoder):
    def __init__(self, settings: ModelSettings, tag_size: int, backend: str) -> None:
        super().__init__(settings, tag_size, backend)
        self.upper = FieldGatedLSTM(settings.hidden_size, settings.hidden_size, backend=backend)

    def forward(self, tables: Tables, words: Words, tags: Tensor | None) -> Encoding:
        return Encoding(*self.upper(super().forward(tables, words, tags).states, None, tables.layout))


class BidirectionalEncoder(nn.Module):
    """Each direction has half the hidden size, and their states are joined."""

    def __init__(self, settings: ModelSettings, tag_size: int, backend: str) -> None:
        super().__init__()
        self.ahead, self.back = (FlatEncoder(settings, tag_size, backend, settings.hidden_size // 2) for _ in range(2))

    def forward(self, tables: Tables, words: Words, tags: Tensor | None) -> Encoding:
        mirror = _mirror(tables.layout, len(tables.words))
        mirrored = Words(words.vectors, mirror if words.rows is None else words.rows[mirror])
        ahead = self.ahead(tables, words, tags)
        back = self.back(tables, mirrored, None if tags is None else tags.index_select(0, mirror))
        h, c = (torch.cat(halves, -1) for halves in zip(ahead.last, back.last, strict=True))
        return Encoding(torch.cat([ahead.states, back.states.index_select(0, mirror)], -1), (h, c))


class TwoLevelEncoder(FlatEncoder):
    """A second LSTM reads the state at each record's last word (Liu et al. 2019)."""

    def __init__(self, settings: ModelSettings, tag_size: int, backend: str) -> None:
        super().__init__(settings, tag_size, backend)
        field_size = tag_size if self.gates else 0
        self.records = FieldGatedLSTM(settings.hidden_size, settings.hidden_size, field_size, backend=backend)

    def forward(self, tables: Tables, words: Words, tags: Tensor | None) -> Encoding:
        states = super().forward(tables, words, tags).states
        last_words = tables.record_tokens.offsets[1:] - 1
        fields = tags.index_select(0, last_words) if self.gates and tags is not None else None
        record_states, last = self.records(states.index_select(0, last_words), fields, tables.records)
        return Encoding(states, last, record_states)


def _mirror(layout: Ragged, tokens: int) -> Tensor:
    """The permutation that reverses each row, and leaves spare tokens where they are."""
    row, step = layout.locate(tokens)
    end = layout.offsets[(row + 1).clamp(max=layout.rows)]
    return torch.where(row < layout.rows, end - 1 - step, end + step)


ENCODERS = {
    "flat": FlatEncoder,
    "stacked": StackedEncoder,
    "bidirectional": BidirectionalEncoder,
    "two-level": TwoLevelEncoder,
}
