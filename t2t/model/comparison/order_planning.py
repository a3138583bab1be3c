"""Order-planning (Sha et al. 2018): attention that also follows learned links from one field to the next."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.config.settings import Settings
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import Batch, Tables
from t2t.model.comparison.dense import DenseModel, with_copy_scores
from t2t.model.dropout import Dropout
from t2t.model.embeddings import WordEmbedding
from t2t.model.encoders import BidirectionalEncoder
from t2t.model.starting import start_embeddings
from t2t.model.stepping import Rows, State
from t2t_kernels import FieldGatedLSTM


class Memory(NamedTuple):
    """Each is `[tables, steps, ...]`."""

    values: Tensor  # a token's state h, then its field's embedding f
    copy_keys: Tensor
    links: Tensor  # L[field of j, field of i]
    padding: Tensor  # 0, or -inf past a table's end


class OrderPlanning(DenseModel):
    """Its state is `(h, c, attention)`. The decoder is fed the attention vector, so training too goes step by step."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "auto") -> None:
        super().__init__(settings, vocabulary, backend)
        word = settings.word_size
        field = settings.field_size
        hidden = settings.hidden_size
        self.words = WordEmbedding(settings, vocabulary)
        self.fields = nn.Embedding(vocabulary.field_count, field)
        self.encoder = BidirectionalEncoder(settings.updated({"fields": "concatenation"}), field, backend)
        self.links = nn.Embedding.from_pretrained(torch.zeros(vocabulary.field_count**2, 1), freeze=False)
        self.query = nn.Linear(word + hidden, hidden + field)
        self.gate = nn.Linear(word + hidden + field, 1)
        self.feed = nn.Linear(hidden + word, word)
        self.decoder = FieldGatedLSTM(word, hidden, backend=backend)
        self.copy = nn.Linear(hidden, hidden)
        self.output = nn.Linear(hidden, vocabulary.word_count)
        self.dropout = Dropout(settings.dropout)
        start_embeddings([self.words, self.fields], settings.embedding_spread)

    def start(self, tables: Tables) -> tuple[Memory, State]:
        layout = tables.layout
        fields = self.fields(tables.fields)
        states, last, _ = self.encoder(tables, self.words.embed(tables.words)[0], fields)
        ids = layout.pad(tables.fields)
        links = self.links(ids[:, :, None] * self.vocabulary.field_count + ids[:, None])[..., 0]
        values = layout.pad(torch.cat([states, fields], 1))
        copy_keys = layout.pad(self.copy(states).tanh())
        padding = torch.where(layout.mask(), 0.0, -torch.inf)
        return Memory(values, copy_keys, links, padding[:, None]), (*last, torch.zeros_like(padding))

    def advance(self, memory: Memory, state: State, words: Tensor) -> State:
        """One step of `[tables, rows of each, size]`."""
        h, c, attention = state
        size = self.settings.hidden_size
        asking = torch.cat([words, h], -1)
        # One product with [h; f] is the sum of the word's score and the field's, and so the product of their softmaxes.
        content = (self.settings.attention_scale * self.query(asking) @ memory.values.mT + memory.padding).softmax(-1)
        link = (attention @ memory.links + memory.padding).softmax(-1)
        gate = 0.2 * self.gate(torch.cat([asking, link @ memory.values[..., size:]], -1)).sigmoid() + 0.5
        attention = gate * content + (1 - gate) * link
        inputs = self.feed(torch.cat([attention @ memory.values[..., :size], words], -1)).tanh()
        new_h, new_c = self.decoder.step(inputs.flatten(0, 1), (h.flatten(0, 1), c.flatten(0, 1)))
        return new_h.view(h.shape), new_c.view(c.shape), attention

    def score(self, memory: Memory, states: Tensor, rows: Rows) -> Tensor:
        states = self.dropout(states)
        copy_scores = rows.layout.unpad(states @ memory.copy_keys.mT)
        return with_copy_scores(self.output(rows.layout.unpad(states)), copy_scores, rows.cells)

    def predict(self, memory: Memory, state: State, rows: Rows) -> tuple[State, Tensor]:
        words = rows.layout.pad(self.words(self.known(rows.previous)))
        state = self.advance(memory, tuple(map(rows.layout.pad, state)), words)
        return tuple(map(rows.layout.unpad, state)), self.score(memory, state[0], rows)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        rows, targets = self.teacher(batch)
        memory, state = self.start(batch.tables)
        states = []
        state = tuple(part[:, None] for part in state)
        for words in rows.layout.pad(self.dropout(self.words(self.known(rows.previous)))).split(1, 1):
            state = self.advance(memory, state, words)
            states.append(state[0])
        return {"text": F.nll_loss(self.score(memory, torch.cat(states, 1), rows), targets, reduction="sum")}
