"""The one model. Every row of the papers' tables is a choice of its settings."""

import functools
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from t2t.config.settings import Settings
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import UNKNOWN, Vocabulary
from t2t.model.attention import ATTENTIONS
from t2t.model.base import TextModel
from t2t.model.batch import Batch, Tables
from t2t.model.copying import Copier, copied_tags, tags_of_previous
from t2t.model.dropout import Dropout
from t2t.model.embeddings import TagEmbedding, WordEmbedding, Words
from t2t.model.encoders import ENCODERS, Encoding, LSTMState
from t2t.model.starting import field_log_frequencies, start_embeddings, word_log_frequencies
from t2t.model.stepping import Reply, Rows, State, Stepper
from t2t.model.supervision import Labeller, MultiLabel, loss_weights_of
from t2t_kernels import FieldGatedLSTM, Linear, PackedLinear, Ragged, choose_backend, linear_cross_entropy, linear_top_k


class Memory(NamedTuple):
    """All that the decoder knows of a batch of tables."""

    tables: Tables
    tags: Tensor | None  # z: [table tokens, tag size]
    encoding: Encoding  # h: [table tokens, hidden]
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
        input_size = settings.word_size + tag_size if settings.copying else settings.word_size
        self.decoder = FieldGatedLSTM(input_size, hidden, backend=backend)
        self.attention = ATTENTIONS[settings.attention](settings, tag_size, backend)
        self.mix = Linear(2 * hidden, hidden, backend)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(hidden, vocabulary.word_count)
        self.copier = Copier(hidden) if settings.copying else None

        self.labeller = Labeller(settings, vocabulary, backend) if settings.has_labeller else None
        self.text_encoder = (
            FieldGatedLSTM(settings.word_size, hidden, backend=backend) if settings.autoencoder_weight else None
        )
        self.multilabel = MultiLabel(settings, vocabulary) if settings.multilabel_weight else None
        self.loss_weights = loss_weights_of(settings)
        self._initialise()

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        table_words, text_words = self.words.embed(batch.tables.words, batch.texts.inputs)
        memory = self.encode(batch.tables, table_words)  # h and z
        if self.settings.labeller_only:
            return self._auxiliary_losses(batch, text_words, memory)
        states = self._decode(batch, text_words, memory, memory.encoding.last)  # s
        outputs, attention = self.read(states, batch.texts.layout, memory)  # tanh(Wt [s; a]) and γ
        return {"text": self._text_loss(outputs, attention, batch)} | self._auxiliary_losses(batch, text_words, memory)

    def outputs_for(self, batch: Batch) -> Tensor:
        """What `forward` gives the output layer: [text tokens, hidden]."""
        memory = self.encode(batch.tables)
        states = self._decode(batch, self.words.embed(batch.texts.inputs)[0], memory, memory.encoding.last)
        return self.read(states, batch.texts.layout, memory)[0]

    def encode(self, tables: Tables, words: Words | None = None) -> Memory:
        """The table encoder, and the keys that attention will need."""
        tags = self.tags(tables) if self.tags else None
        encoding = self.encoder(tables, words or self.words.embed(tables.words)[0], tags)
        return Memory(tables, tags, encoding, self.attention.keys_of(tables, encoding, tags))

    def _decode(self, batch: Batch, words: Words, memory: Memory, first: LSTMState) -> Tensor:
        """s: [text tokens, hidden]. The decoder is not fed the attention vector, so it can run over a whole text."""
        if self.copier and memory.tags is not None:
            words = words.joined_with(copied_tags(batch, memory.tags))
        states, _ = self.decoder.recur(words.per_token(self.decoder.project), batch.texts.layout, state=first)
        return states

    def read(self, states: Tensor, layout: Ragged, memory: Memory) -> tuple[Tensor, Tensor]:
        """tanh(Wt [s; a]) for the decoder's states s, and the attention γ that gave a: [states, table steps]."""
        context, attention = self.attention.attend(states, layout, memory.keys)
        return self._mix(states, context), attention

    def _mix(self, states: Tensor, context: Tensor) -> Tensor:
        return self.dropout(self.mix(torch.cat([states, context], -1), tanh=True))

    def _text_loss(self, outputs: Tensor, attention: Tensor, batch: Batch) -> Tensor:
        losses = self._word_losses(outputs, batch)
        if self.copier:
            losses = self.copier(losses, outputs, attention, batch)
        return losses.sum()

    def _word_losses(self, outputs: Tensor, batch: Batch) -> Tensor:
        """-log softmax(Ws g)[target]: [text tokens]."""
        return linear_cross_entropy(
            outputs,
            self.output.weight,
            self.output.bias,
            batch.texts.targets,
            label_smoothing=self.settings.label_smoothing if self.training else 0.0,
            sample=batch.sample,
            sparse=self.words.sparse,
            backend=self.backend,
        )

    # Paper 2's auxiliary supervision

    def _auxiliary_losses(self, batch: Batch, words: Words, memory: Memory) -> dict[str, Tensor]:
        table_vectors, _ = memory.encoding.last
        losses = {}
        if self.text_encoder:
            text = Encoding(*self.text_encoder.recur(words.per_token(self.text_encoder.project), batch.texts.layout))
            text_vectors, _ = text.last
            losses["autoencoder"] = self._word_losses(self._rebuild(batch, words, memory, text), batch).sum()
            losses["distance"] = torch.linalg.vector_norm(table_vectors - text_vectors, dim=1).sum()
        if self.labeller:
            losses["labelling"] = self.labeller(memory.encoding.record_states, batch.tables)
        if self.multilabel:
            losses["multilabel"] = self.multilabel(table_vectors, batch.tables)
        return losses

    def _rebuild(self, batch: Batch, words: Words, memory: Memory, text: Encoding) -> Tensor:
        """The same decoder, on the text's encoding in place of the table's: [text tokens, hidden]."""
        states = self._decode(batch, words, memory, text.last)
        if not self.settings.autoencoder_attends:
            return self._mix(states, torch.zeros_like(states))
        return self._mix(states, self.attention.attend_to_text(states, text.states, batch.texts.layout))

    # The same model, one word at a time. csrc/runtime/decoder.h is its twin.

    def stepper(self) -> Stepper:
        weight = self.output.weight
        on_cpu_kernels = choose_backend(self.backend, weight.device, weight.dtype) == "cpu"
        output = PackedLinear(weight, self.output.bias) if on_cpu_kernels else self.output
        return Stepper(self._begin_texts, functools.partial(self._next_words, output), self.settings.copying)

    def _begin_texts(self, tables: Tables) -> tuple[tuple[Memory, Tensor | None], State]:
        memory = self.encode(tables)
        padded_tags = tables.layout.pad(memory.tags) if self.copier and memory.tags is not None else None
        return (memory, padded_tags), memory.encoding.last

    def _next_words(
        self, output: nn.Linear | PackedLinear, shared: tuple[Memory, Tensor | None], state: State, rows: Rows
    ) -> tuple[State, Reply]:
        memory, padded_tags = shared
        inputs = self.words(rows.previous.masked_fill(rows.previous >= self.vocabulary.word_count, UNKNOWN))
        if padded_tags is not None:
            inputs = torch.cat([inputs, tags_of_previous(rows, padded_tags)], -1)
        states, cell = self.decoder.step(inputs, (state[0], state[1]))
        outputs, attention = self.read(states, rows.layout, memory)
        copyable = rows.cells if self.copier else None
        best = linear_top_k(outputs, output, rows.beam, rows.banned, copyable, backend=self.backend)
        reply = Reply(*best, attention)
        if self.copier:
            return (states, cell), self.copier.mix_into(reply, outputs, rows.cells)
        return (states, cell), reply._replace(cell_scores=attention)  # unread, but a graph needs the shape

    # Initialisation

    def _initialise(self) -> None:
        for parameter in self.parameters():
            if parameter.dim() == 2:
                nn.init.xavier_uniform_(parameter)
        start_embeddings(self.modules(), self.settings.embedding_spread)
        if self.tags and self.tags.names:
            nn.init.zeros_(self.tags.names.weight)  # so that a part of a name that training never met adds nothing

    def word_matrices(self) -> list[Tensor]:
        """Those with a row for each word, whose gradients are sparse once `words.sparse` is set."""
        return [self.words.weight, self.output.weight]

    def start_from(self, corpus: Corpus) -> None:
        if self.settings.unigram_bias:
            self.output.bias.detach().copy_(word_log_frequencies(corpus, self.vocabulary, self.settings.copying))
            if self.labeller:
                self.labeller.output.bias.detach().copy_(field_log_frequencies(corpus, self.vocabulary))
        if self.multilabel:
            self.multilabel.start_at_log_odds(corpus, self.vocabulary)
