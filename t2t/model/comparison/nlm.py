"""NLM and Table NLM (Lebret, Grangier and Auli 2016): feed-forward models of the last ten words."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from t2t.config.settings import Settings
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import Tables
from t2t.model.comparison.dense import WindowModel, with_copy_scores
from t2t.model.dropout import Dropout
from t2t.model.starting import start_embeddings
from t2t.model.stepping import Rows
from t2t_kernels import linear_cross_entropy

POSITIONS = 10  # a (field, position) pair has its own embedding up to here


class NLM(WindowModel):
    """It sees no table."""

    copies, window = False, 10

    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "auto") -> None:
        super().__init__(settings, vocabulary, backend)
        self.words = nn.Embedding(vocabulary.word_count, settings.word_size)
        self.dropout = Dropout(settings.dropout)
        self.hidden = nn.Linear(self.window * settings.word_size, settings.hidden_size)
        self.output = nn.Linear(settings.hidden_size, vocabulary.word_count)
        start_embeddings(self.modules(), settings.embedding_spread)

    def from_words(self, contexts: Tensor) -> Tensor:
        return self.hidden(self.dropout(self.words(self.known(contexts))).flatten(1))

    def score(self, memory: "Conditions", contexts: Tensor, rows: Rows) -> Tensor:
        return self.output(self.dropout(self.from_words(contexts).tanh())).log_softmax(1)

    def losses(self, memory: "Conditions", contexts: Tensor, rows: Rows, targets: Tensor) -> Tensor:
        hidden = self.dropout(self.from_words(contexts).tanh())
        return linear_cross_entropy(hidden, self.output.weight, self.output.bias, targets, backend=self.backend)


class Conditions(NamedTuple):
    """A word's occurrences are pooled into its first cell, and its other cells hold zeros."""

    local: Tensor  # [tables, steps, 2 * word_size]
    copy: Tensor  # [tables, steps, hidden]
    whole: Tensor  # [tables, hidden]: the global conditioning's share of the hidden layer


class Places(nn.Module):
    """The embeddings of a token's (field, p+) and (field, p-)."""

    def __init__(self, vocabulary: Vocabulary, size: int) -> None:
        super().__init__()
        self.from_start, self.from_end = (nn.Embedding(vocabulary.field_count * POSITIONS, size) for _ in range(2))

    def forward(self, tables: Tables) -> Tensor:
        start, end = (
            tables.fields * POSITIONS + p.clamp(max=POSITIONS) - 1 for p in (tables.from_start, tables.from_end)
        )
        return torch.cat([self.from_start(start), self.from_end(end)], 1)


def _max_pooled(vectors: Tensor, slots: Tensor, count: int) -> Tensor:
    pooled = vectors.new_zeros(count, vectors.shape[1])
    return pooled.scatter_reduce(0, slots[:, None].expand_as(vectors), vectors, "amax", include_self=False)


class TableNLM(NLM):
    copies = True
    losses = WindowModel.losses

    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "auto") -> None:
        super().__init__(settings, vocabulary, backend)
        size = settings.word_size
        whole = settings.field_size
        hidden = settings.hidden_size
        self.local_places = Places(vocabulary, size)
        self.copy_places = Places(vocabulary, size)
        self.table_fields, self.table_words = (
            nn.Embedding(n, whole) for n in (vocabulary.field_count, vocabulary.word_count)
        )
        self.from_local = nn.Linear(self.window * 2 * size, hidden, False)
        self.from_whole = nn.Linear(2 * whole, hidden, False)
        self.copy = nn.Linear(2 * size, hidden)
        start_embeddings(self.modules(), settings.embedding_spread)

    def remember(self, tables: Tables) -> Conditions:
        layout = tables.layout
        cells = self.cells_of(tables)
        table, _ = layout.locate(len(tables.words))
        first = table * layout.steps + layout.unpad((cells[:, :, None] == cells[:, None]).byte().argmax(2))
        local, copy = (
            _max_pooled(vectors, first, cells.numel()).unflatten(0, cells.shape)
            for vectors in (self.local_places(tables), self.copy(self.copy_places(tables)).tanh())
        )
        whole = torch.cat([self.table_fields(tables.fields), self.table_words(tables.words)], 1)
        return Conditions(local, copy, self.from_whole(self.dropout(_max_pooled(whole, table, layout.rows))))

    def score(self, memory: Conditions, contexts: Tensor, rows: Rows) -> Tensor:
        matches = contexts[..., None] == rows.cells[:, None]
        first = rows.tables[:, None] * matches.shape[2] + matches.byte().argmax(2)
        local = memory.local.flatten(0, 1).index_select(0, first.flatten()) * matches.any(2).view(-1, 1)
        table = self.from_local(self.dropout(local.view(len(contexts), -1))) + memory.whole.index_select(0, rows.tables)
        hidden = self.dropout((self.from_words(contexts) + table).tanh())
        # Unscaled, sums of this many terms would start by saturating the softmax.
        copy_scores = rows.layout.unpad(rows.layout.pad(hidden) @ memory.copy.mT) * hidden.shape[1] ** -0.25
        return with_copy_scores(self.output(hidden), copy_scores, rows.cells)
