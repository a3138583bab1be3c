"""The models on built-in operators. Each subclasses the real one, so all have the same weights and can be compared."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.builtin_operators import (
    Packing,
    State,
    cell,
    eager_recurrence,
    stock_additive_scores,
    stock_attention,
    stock_recurrence,
)
from t2t.config.settings import Settings
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import Batch
from t2t.model.copying import mean_of_matches
from t2t.model.table_to_text import TableToText
from t2t_kernels import FieldGatedLSTM, Ragged


class EagerStructureAware(TableToText):
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        table, text, attention = batch.tables.layout, batch.texts.layout, self.attention
        tags, real = table.pad(self.tags(batch.tables)), table.mask()
        states, (h, c) = eager_recurrence(self.encoder.lstm, self.words(table.pad(batch.tables.words)), tags, real)
        keys = attention.word_key(states).tanh(), attention.field_key(tags).tanh()
        words, targets, total = self.words(text.pad(batch.texts.inputs)), text.pad(batch.texts.targets), 0
        for word, target in zip(words.unbind(1), targets.unbind(1), strict=True):
            h, c = cell(self.decoder.project(word) + F.linear(h, self.decoder.weight_hh_l0), c, None)
            queries = attention.word_query(h).tanh(), attention.field_query(h).tanh()
            scores = sum((key @ query[..., None]).mT for key, query in zip(keys, queries, strict=True))
            context = scores.masked_fill(~real[:, None], -torch.inf).softmax(-1) @ states
            logits = self.output(self.mix(torch.cat([h, context[:, 0]], -1)).tanh())
            total = total + F.cross_entropy(logits, target, ignore_index=0, reduction="sum")
        return {"text": total}


class StockModel(TableToText):
    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "reference") -> None:
        super().__init__(settings, vocabulary, backend)
        self.cell: Callable[..., State] = cell
        self.packings: dict[int, tuple[Ragged, Packing]] = {}

    def packing(self, layout: Ragged) -> Packing:
        """Kept per batch, so that a repeated step does no work on the host. The layout is kept to keep its id."""
        if id(layout) not in self.packings:
            self.packings[id(layout)] = layout, Packing(layout, self.device)
        return self.packings[id(layout)][1]

    def recur(
        self,
        lstm: FieldGatedLSTM,
        gates: Tensor,
        packing: Packing,
        fields: Tensor | None = None,
        state: State | None = None,
    ) -> tuple[Tensor, State]:
        field_gates = None if fields is None else lstm.field_gate(fields)
        return stock_recurrence(gates, lstm.weight_hh_l0, packing, field_gates, state, self.cell)

    def packed_words(self, batch: Batch, table: Packing, text: Packing) -> list[Tensor]:
        ids = batch.tables.words[table.packed], batch.texts.inputs[text.packed]
        return self.words.dropout(self.words(torch.cat(ids))).split([len(part) for part in ids])


class StockStructureAware(StockModel):
    """With the settings of `default`, this is its stock version."""

    def use_nn_lstm(self) -> None:
        """Run the decoder on cuDNN or oneDNN, which cannot express the encoder's field gate."""
        weights = self.decoder.state_dict()
        self.decoder = nn.LSTM(
            weights["weight_ih_l0"].shape[1], self.settings.hidden_size, batch_first=True, device=self.device
        )
        self.decoder.load_state_dict(weights)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        tables, texts, attention, encoder = batch.tables, batch.texts, self.attention, self.encoder.lstm
        table, text = self.packing(tables.layout), self.packing(texts.layout)
        table_words, text_words = self.packed_words(batch, table, text)
        tags = self.tags(tables).index_select(0, table.packed)
        states, last = self.recur(encoder, encoder.project(table_words), table, tags)
        if self.copier:
            cells = table.pad(tables.symbols[table.packed] + 1)[:, None]
            fed, wanted = (
                (cells == text.pad(symbols[text.packed] + 1)[..., None]) & table.real[:, None]
                for symbols in (texts.input_symbols, texts.target_symbols)
            )
            text_words = torch.cat([text_words, text.unpad(mean_of_matches(fed, table.pad(tags)))], -1)
        if isinstance(self.decoder, nn.LSTM):
            s = text.unpad(self.decoder(text.pad(text_words), tuple(x[None].to(text_words.dtype) for x in last))[0])
        else:
            s, _ = self.recur(self.decoder, self.decoder.project(text_words), text, state=last)
        keys = torch.cat([attention.word_key(states), attention.field_key(tags)], -1).tanh()
        queries = torch.cat([attention.word_query(s), attention.field_query(s)], -1).tanh()
        queries, keys, values, scale = text.pad(queries), table.pad(keys), table.pad(states), attention.scale
        if self.copier:
            gamma = (queries @ keys.mT * scale).masked_fill(~table.real[:, None], -torch.inf).softmax(-1)
        context = text.unpad(
            gamma @ values if self.copier else stock_attention(queries, keys, values, table.real, scale)
        )
        outputs, targets = self.dropout(self.mix(torch.cat([s, context], -1)).tanh()), texts.targets[text.packed]
        losses = F.cross_entropy(self.output(outputs), targets, reduction="none")
        if self.copier:
            losses = self.copier.mix(losses, outputs, text.unpad(gamma), text.unpad(wanted), targets)
        return {"text": losses.sum()}


class StockHierarchical(StockModel):
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        tables, texts, encoder = batch.tables, batch.texts, self.encoder
        table, records, text = (self.packing(layout) for layout in (tables.layout, tables.records, texts.layout))
        table_words, text_words = self.packed_words(batch, table, text)
        h, _ = self.recur(encoder.lstm, encoder.lstm.project(table_words), table)
        last_words = table.unpacked[tables.record_tokens.offsets[1:] - 1][records.packed]
        big_h, last = self.recur(encoder.records, encoder.records.project(h.index_select(0, last_words)), records)
        text_h, text_state = self.recur(self.text_encoder, self.text_encoder.project(text_words), text)

        # Each text twice in a row: once from the table's state, and once from its own.
        twice = Packing(Ragged.from_lengths(texts.layout.lengths.repeat_interleave(2)), self.device)
        start = tuple(torch.stack(pair, 1).flatten(0, 1) for pair in zip(last, text_state, strict=True))
        both, _ = self.recur(self.decoder, self.decoder.project(text_words).repeat_interleave(2, 0), twice, state=start)
        s, rebuilding = both.unflatten(0, (-1, 2)).unbind(1)

        def scores(score: nn.Module, queries: Tensor, states: Tensor, keys: Packing) -> Tensor:
            padded = text.pad(score.query(queries)), keys.pad(score.key(states))
            return (
                stock_additive_scores(*padded, score.v.weight[0], text, keys)
                .float()
                .masked_fill(~keys.real[:, None], -1e30)
            )

        word_scores, gamma = (
            scores(self.attention.word, s, h, table),
            scores(self.attention.record, s, big_h, records).softmax(-1),
        )
        owner = tables.layout.pad(tables.record_tokens.locate(len(h))[0]) - tables.records.offsets[:-1, None]
        owner = owner.clamp(min=0)[:, None].expand_as(word_scores)
        peaks = torch.full_like(gamma, -1e30).scatter_reduce_(2, owner, word_scores.detach(), "amax")
        grown = (word_scores - peaks.gather(2, owner)).exp()
        alpha = grown / torch.zeros_like(gamma).scatter_add(2, owner, grown).gather(2, owner) * gamma.gather(2, owner)

        attended = self.mix(torch.cat([s, text.unpad(alpha @ table.pad(h))], -1))
        on_text = scores(self.attention.word, rebuilding, text_h, text).softmax(-1)
        rebuilt = self.mix(torch.cat([rebuilding, text.unpad(on_text @ text.pad(text_h))], -1))
        targets = texts.targets[text.packed].repeat(2)
        losses = F.cross_entropy(self.output(torch.cat([attended, rebuilt]).tanh()), targets, reduction="none").chunk(2)
        return {
            "text": losses[0].sum(),
            "autoencoder": losses[1].sum(),
            "distance": (last[0] - text_state[0]).norm(dim=1).sum(),
            "labelling": F.cross_entropy(
                self.labeller.scores(big_h), tables.record_fields[records.packed], reduction="sum"
            ),
            "multilabel": self.multilabel(last[0], tables),
        }
