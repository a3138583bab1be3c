"""From a table's tokens to the states that the decoder attends to."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from t2t.data.batches import Tables
from t2t.model.embeddings import Words
from t2t.settings import Settings
from t2t_kernels import FieldGatedLSTM

State = tuple[Tensor, Tensor]


class Encoding(NamedTuple):
    states: Tensor  # [tokens, hidden]
    last: State  # where the decoder starts


class FlatEncoder(nn.Module):
    """One LSTM over the table's tokens. Their tags are joined to the words, or drive the field gate, or go unused."""

    def __init__(self, settings: Settings, tag_size: int, backend: str) -> None:
        super().__init__()
        self.joins, self.gates = settings.fields == "concatenation", settings.fields == "gating"
        input_size = settings.word_size + tag_size * self.joins
        self.lstm = FieldGatedLSTM(input_size, settings.hidden_size, tag_size * self.gates, backend=backend)

    def forward(self, tables: Tables, words: Words, tags: Tensor | None) -> Encoding:
        if self.joins and tags is not None:
            words = Words(torch.cat([words.per_token(), tags], -1), None)
        gates = words.per_token(self.lstm.project)
        return Encoding(*self.lstm.recur(gates, tables.layout, tags if self.gates else None))
