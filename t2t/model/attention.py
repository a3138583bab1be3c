"""The decoder's attentions. Each computes its keys once per table, and can then `attend` from any number of states."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from t2t.config.groups import ModelSettings
from t2t.model.batch import Tables
from t2t.model.encoders import Encoding
from t2t_kernels import DualAttention, Linear, Ragged, additive_scores, coarse_to_fine, dual_attention


class ProductAttention(DualAttention):
    """Paper 1's word attention, or its dual attention."""

    def __init__(self, settings: ModelSettings, tag_size: int, backend: str) -> None:
        hidden = settings.hidden_size
        field_size = tag_size if settings.attention == "dual" else 0
        super().__init__(hidden, hidden, field_size, scale=settings.attention_scale, backend=backend)

    def keys_of(self, tables: Tables, encoding: Encoding, tags: Tensor | None) -> DualAttention.Keys:
        return self.keys(encoding.states, tags if self.field_key else None, tables.layout)

    def attend_to_text(self, states: Tensor, values: Tensor, layout: Ragged) -> Tensor:
        """The auto-encoder's attention vectors. A text has no fields, so this is word attention alone."""
        queries = self.word_query(states, tanh=True)
        keys = self.word_key(values, tanh=True)
        return dual_attention(queries, keys, values, layout, layout, scale=self.scale, backend=self.backend)[0]

    def maps(self, states: Tensor, keys: DualAttention.Keys) -> dict[str, Tensor]:
        """For display: one table's attentions by name, as `[states, tokens]`. The model uses the last."""
        word = self.scale * self.word_query(states).tanh() @ keys.words.T
        if self.field_query is None or keys.fields is None:
            return {"word": word.softmax(1)}
        field = self.scale * self.field_query(states).tanh() @ keys.fields.T
        return {"word": word.softmax(1), "field": field.softmax(1), "dual": (word + field).softmax(1)}


class AdditiveScore(nn.Module):
    """g(k, s) = v · tanh(W k + U s)"""

    def __init__(self, size: int, backend: str) -> None:
        super().__init__()
        self.backend = backend
        self.key = Linear(size, size, backend)
        self.query = Linear(size, size, backend)
        self.v = nn.Linear(size, 1, bias=False)

    def forward(self, states: Tensor, layout: Ragged, keys: Tensor, key_layout: Ragged) -> Tensor:
        return additive_scores(self.query(states), keys, self.v.weight[0], layout, key_layout, backend=self.backend)


class AdditiveKeys(NamedTuple):
    values: Tensor
    words: Tensor
    records: Tensor | None
    tables: Tables


class AdditiveAttention(nn.Module):
    """Paper 2's attention: α_i = β_i γ_r(i) from coarse to fine, or β alone."""

    def __init__(self, settings: ModelSettings, tag_size: int, backend: str) -> None:
        super().__init__()
        self.within_records = settings.within_records
        self.backend = backend
        self.word = AdditiveScore(settings.hidden_size, backend)
        self.record = AdditiveScore(settings.hidden_size, backend) if settings.attention == "coarse-to-fine" else None

    def keys_of(self, tables: Tables, encoding: Encoding, tags: Tensor | None) -> AdditiveKeys:
        records = self.record.key(encoding.record_states) if self.record else None
        return AdditiveKeys(encoding.states, self.word.key(encoding.states), records, tables)

    def attend(self, states: Tensor, layout: Ragged, keys: AdditiveKeys) -> tuple[Tensor, Tensor]:
        tables = keys.tables
        word_scores = self.word(states, layout, keys.words, tables.layout)
        if self.record:
            record_scores = self.record(states, layout, keys.records, tables.records)
        else:
            record_scores = word_scores.new_zeros(len(states), 1)
        records, record_tokens = self.structure(tables)
        return coarse_to_fine(
            word_scores,
            record_scores,
            keys.values,
            layout,
            records,
            record_tokens,
            within_records=self.within_records,
            backend=self.backend,
        )

    def attend_to_text(self, states: Tensor, values: Tensor, layout: Ragged) -> Tensor:
        """The auto-encoder's attention vectors. A text is one record."""
        scores = self.word(states, layout, self.word.key(values), layout)
        of_record = scores.new_zeros(len(states), 1)
        return coarse_to_fine(scores, of_record, values, layout, _one_each(layout), layout, backend=self.backend)[0]

    def structure(self, tables: Tables) -> tuple[Ragged, Ragged]:
        """Each table's records, and each record's tokens. Without record attention, a table is one record."""
        if self.record:
            return tables.records, tables.record_tokens
        return _one_each(tables.layout), tables.layout

    def maps(self, states: Tensor, keys: AdditiveKeys) -> dict[str, Tensor]:
        """As `ProductAttention.maps`."""
        tables = keys.tables
        layout = Ragged.from_lengths([len(states)], states.device)
        words = self.word(states, layout, keys.words, tables.layout)
        if not self.record:
            return {"word": words.softmax(1)}
        sizes = tables.record_tokens.lengths
        groups = words.split(sizes.tolist(), 1) if self.within_records else [words]
        beta = torch.cat([group.softmax(1) for group in groups], 1)
        gamma = self.record(states, layout, keys.records, tables.records).softmax(1).repeat_interleave(sizes, 1)
        return {"word": beta, "record": gamma, "product": beta * gamma}


def _one_each(layout: Ragged) -> Ragged:
    return Ragged(torch.arange(layout.rows + 1, device=layout.offsets.device), 1, layout.rows)


ATTENTIONS: dict[str, type[ProductAttention | AdditiveAttention]] = {
    "word": ProductAttention,
    "dual": ProductAttention,
    "additive": AdditiveAttention,
    "coarse-to-fine": AdditiveAttention,
}
