"""The one model. Every row of the papers' tables is a choice of its settings."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from t2t.config.settings import Settings
from t2t.data.batches import Batch, Tables
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import END, Vocabulary
from t2t.model.attention import ATTENTIONS
from t2t.model.base import TextModel
from t2t.model.copying import Copier, copied_tags
from t2t.model.dropout import Dropout
from t2t.model.embeddings import TagEmbedding, WordEmbedding, Words
from t2t.model.encoders import ENCODERS, Encoding
from t2t.model.supervision import Labeller, MultiLabel, decode_from_both
from t2t_kernels import FieldGatedLSTM, Ragged, linear_cross_entropy
from t2t_kernels.linear.function import linear
from t2t_kernels.linear.module import Linear


class Memory(NamedTuple):
    """All that the decoder knows of a batch of tables."""

    tables: Tables
    tags: Tensor | None
    encoding: Encoding
    keys: Any


class TableToText(TextModel):
    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "auto") -> None:
        super().__init__(settings, vocabulary, backend)
        hidden = settings.hidden_size
        tagged = settings.copying or settings.attention == "dual" or settings.fields in ("concatenation", "gating")
        self.words = WordEmbedding(settings, vocabulary)
        self.tags = TagEmbedding(settings, vocabulary) if tagged else None
        tag_size = self.tags.size if self.tags else 0
        self.encoder = ENCODERS[settings.encoder](settings, tag_size, backend)
        self.decoder = FieldGatedLSTM(settings.word_size + tag_size * settings.copying, hidden, backend=backend)
        self.attention = ATTENTIONS[settings.attention](settings, tag_size, backend)
        self.mix = Linear(2 * hidden, hidden, backend)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(hidden, vocabulary.word_count)
        self.copier = Copier(hidden) if settings.copying else None

        self.labeller = Labeller(settings, vocabulary, backend) if settings.fields == "labelling" else None
        self.text_encoder = (
            FieldGatedLSTM(settings.word_size, hidden, backend=backend) if settings.autoencoder_weight else None
        )
        self.multilabel = MultiLabel(settings, vocabulary) if settings.multilabel_weight else None
        weights = {
            "text": 1.0,
            "labelling": settings.labelling_weight if self.labeller else 0,
            "autoencoder": settings.autoencoder_weight,
            "distance": settings.distance_weight / hidden,
            "multilabel": settings.multilabel_weight,
        }
        self.loss_weights = {"labelling": 1.0} if settings.labeller_only else {k: w for k, w in weights.items() if w}
        self._initialise()

    def _initialise(self) -> None:
        for parameter in self.parameters():
            if parameter.dim() == 2:
                nn.init.xavier_uniform_(parameter)
        for module in self.modules():
            if isinstance(module, nn.Embedding) and self.settings.embedding_spread:
                nn.init.normal_(module.weight, std=self.settings.embedding_spread)
        if self.tags and self.tags.names:
            nn.init.zeros_(self.tags.names.weight)  # so that a part of a name that training never met adds nothing

    def start_from(self, corpus: Corpus) -> None:
        if self.settings.unigram_bias:  # or the first steps saturate the network just to learn which words are common
            words = self.vocabulary.word_ids(corpus.words)[corpus.text_symbols]
            counts = torch.from_numpy(words).bincount(minlength=self.vocabulary.word_count) + 0.1
            counts[END] += len(corpus)
            self.output.bias.detach().copy_((counts / counts.sum()).log())
        if self.multilabel:
            self.multilabel.start_at_log_odds(corpus, self.vocabulary)

    def encode(self, tables: Tables, words: Words | None = None) -> Memory:
        tags = self.tags(tables) if self.tags else None
        encoding = self.encoder(tables, words or self.words.embed(tables.words)[0], tags)
        return Memory(tables, tags, encoding, self.attention.keys_of(tables, encoding, tags))

    def read(self, states: Tensor, layout: Ragged, memory: Memory) -> tuple[Tensor, Tensor]:
        """tanh(Wt [s; a]) for the decoder's states s, and the attention that gave a."""
        context, attention = self.attention.attend(states, layout, memory.keys)
        return self.dropout(self.mix(torch.cat([states, context], -1), tanh=True)), attention

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        table_words, text_words = self.words.embed(batch.tables.words, batch.texts.inputs)
        memory = self.encode(batch.tables, table_words)
        losses = {} if self.settings.labeller_only else self._text_losses(batch, text_words, memory)
        if self.labeller:
            losses["labelling"] = self.labeller(memory.encoding.record_states, batch.tables)
        if self.multilabel:
            losses["multilabel"] = self.multilabel(memory.encoding.last[0], batch.tables)
        return losses

    def _text_losses(self, batch: Batch, words: Words, memory: Memory) -> dict[str, Tensor]:
        # The decoder is not fed the attention vector, so it runs over the whole text before attention does.
        texts, table_state, inputs = batch.texts, memory.encoding.last, words
        if self.copier and memory.tags is not None:
            inputs = Words(torch.cat([words.per_token(), copied_tags(batch, memory.tags)], -1), None)
        gates, losses = inputs.per_token(self.decoder.project), {}

        if self.text_encoder:
            _, text_state = self.text_encoder.recur(words.per_token(self.text_encoder.project), texts.layout)
            states, rebuilding = decode_from_both(self.decoder, gates, texts.layout, table_state, text_state)
            outputs, attention = self.read(states, texts.layout, memory)
            # The auto-encoder's attention vector is zero, which leaves half of Wt.
            half = self.mix.weight[:, : states.shape[1]]
            rebuilt = self.dropout(linear(rebuilding, half, self.mix.bias, tanh=True, backend=self.backend))
            text, autoencoder = self._word_losses(torch.cat([outputs, rebuilt]), texts.targets.repeat(2)).chunk(2)
            distance = torch.linalg.vector_norm(table_state[0] - text_state[0], dim=1)
            losses = {"autoencoder": autoencoder.sum(), "distance": distance.sum()}
        else:
            states, _ = self.decoder.recur(gates, texts.layout, state=table_state)
            outputs, attention = self.read(states, texts.layout, memory)
            text = self._word_losses(outputs, texts.targets)

        if self.copier:
            text = self.copier(text, outputs, attention, batch)
        return {"text": text.sum()} | losses

    def _word_losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return linear_cross_entropy(outputs, self.output.weight, self.output.bias, targets, backend=self.backend)
