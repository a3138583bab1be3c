"""The one model. Every row of the papers' tables is a choice of its settings."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from t2t.data.batches import Batch, Tables
from t2t.data.vocabulary import Vocabulary
from t2t.model.embeddings import TagEmbedding, WordEmbedding, Words
from t2t.model.encoders import Encoding, FlatEncoder
from t2t.settings import Settings
from t2t_kernels import DualAttention, FieldGatedLSTM, Ragged, linear_cross_entropy


class Memory(NamedTuple):
    """All that the decoder knows of a batch of tables."""

    tables: Tables
    encoding: Encoding
    keys: Any


class TableToText(nn.Module):
    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "auto") -> None:
        super().__init__()
        self.settings, self.vocabulary, self.backend = settings, vocabulary, backend
        hidden, dual = settings.hidden_size, settings.attention == "dual"
        self.words = WordEmbedding(settings, vocabulary)
        self.tags = TagEmbedding(settings, vocabulary) if dual or settings.fields != "none" else None
        tag_size = self.tags.size if self.tags else 0
        self.encoder = FlatEncoder(settings, tag_size, backend)
        self.decoder = FieldGatedLSTM(settings.word_size, hidden, backend=backend)
        self.attention = DualAttention(hidden, hidden, tag_size * dual, scale=settings.attention_scale, backend=backend)
        self.mix = nn.Linear(2 * hidden, hidden)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(hidden, vocabulary.word_count)
        self.loss_weights = {"text": 1.0}
        for parameter in self.parameters():
            if parameter.dim() == 2:
                nn.init.xavier_uniform_(parameter)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def encode(self, tables: Tables, words: Words | None = None) -> Memory:
        tags = self.tags(tables) if self.tags else None
        encoding = self.encoder(tables, words or self.words.embed(tables.words)[0], tags)
        keys = self.attention.keys(encoding.states, tags if self.settings.attention == "dual" else None, tables.layout)
        return Memory(tables, encoding, keys)

    def read(self, states: Tensor, layout: Ragged, memory: Memory) -> tuple[Tensor, Tensor]:
        """tanh(Wt [s; a]) for the decoder's states s, and the attention that gave a."""
        context, attention = self.attention.attend(states, layout, memory.keys)
        return self.dropout(self.mix(torch.cat([states, context], -1)).tanh_()), attention

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Each loss by name, summed over the batch. Training minimises their sum under `loss_weights`."""
        tables, texts = batch.tables, batch.texts
        table_words, text_words = self.words.embed(tables.words, texts.inputs)
        memory = self.encode(tables, table_words)
        # The decoder is not fed the attention vector, so it runs over the whole text before attention does.
        gates = text_words.per_token(self.decoder.project)
        states, _ = self.decoder.recur(gates, texts.layout, state=memory.encoding.last)
        outputs, _ = self.read(states, texts.layout, memory)
        losses = linear_cross_entropy(
            outputs, self.output.weight, self.output.bias, texts.targets, backend=self.backend
        )
        return {"text": losses.sum()}
