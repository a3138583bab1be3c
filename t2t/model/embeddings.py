"""Words, and the tags that say where a word stands in its table."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.config.groups import ModelSettings
from t2t.data.arrays import MAX_POSITION
from t2t.data.field_names import NAME_BUCKETS, NAME_PARTS
from t2t.data.vocabulary import UNKNOWN_FIELD, Vocabulary
from t2t.model.batch import Tables
from t2t.model.dropout import Dropout

POSING_AS_UNSEEN = 0.1


class Words(NamedTuple):
    """The embeddings of a run of tokens, each distinct word stored once when `rows` maps tokens to them."""

    vectors: Tensor
    rows: Tensor | None

    def per_token(self, function: Callable[[Tensor], Tensor] = lambda vectors: vectors) -> Tensor:
        result = function(self.vectors)
        # index_select, because the backward of result[rows] is not repeatable.
        return result if self.rows is None else result.index_select(0, self.rows)

    def joined_with(self, tags: Tensor) -> "Words":
        return Words(torch.cat([self.per_token(), tags], -1), None)


class WordEmbedding(nn.Embedding):
    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary.word_count, settings.word_size)
        self.dropout = Dropout(settings.dropout)

    def embed(self, *runs: Tensor) -> list[Words]:
        """One look-up for all the runs, since each look-up makes a gradient as large as the vocabulary."""
        # Equal words can share their products unless dropout tells them apart. A GPU would have to wait to count them.
        share = self.weight.is_cpu and not (self.training and self.dropout.p) and not torch.compiler.is_compiling()
        distinct = [run.unique(return_inverse=True) if share else (run, None) for run in runs]
        vectors = self.dropout(self(torch.cat([ids for ids, _ in distinct]))).split([len(ids) for ids, _ in distinct])
        return [Words(part, index) for part, (_, index) in zip(vectors, distinct, strict=True)]


class JoinedLookups(torch.autograd.Function):
    """Rows of several small tables, side by side.

    On a GPU, an embedding's backward pass walks its tokens in order. Here one product with the one-hot rows gives every
    table's gradient, and is as repeatable.
    """

    @staticmethod
    def forward(ctx: Any, ids: list[Tensor], *tables: Tensor) -> Tensor:
        ctx.ids = ids
        ctx.shapes = [table.shape for table in tables]
        return torch.cat([table.index_select(0, rows) for table, rows in zip(tables, ids, strict=True)], -1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        heights, widths = zip(*ctx.shapes, strict=True)
        *firsts, rows = itertools.accumulate(heights, initial=0)
        places = torch.stack([ids + first for ids, first in zip(ctx.ids, firsts, strict=True)], 1)
        one_hot = gradient.new_zeros(len(places), rows + -rows % 4).scatter_(1, places, 1)
        sums = one_hot.T @ F.pad(gradient, (0, -sum(widths) % 4))  # rows of whole vectors, for cuBLAS
        blocks = zip(sums[:rows, : sum(widths)].split(widths, 1), firsts, heights, strict=True)
        return None, *(columns[first : first + height] for columns, first, height in blocks)


class TagEmbedding(nn.Module):
    """z = [field; p+; p-], or the field alone when positions have no width."""

    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.size = settings.field_size + 2 * settings.position_size
        self.added = 0  # zeros that align it on a GPU
        self.field = nn.Embedding(vocabulary.field_count, settings.field_size)
        self.names = nn.Embedding(NAME_BUCKETS, settings.field_size, padding_idx=0) if settings.field_names else None
        sides = range(2 if settings.position_size else 0)
        self.positions = nn.ModuleList(nn.Embedding(MAX_POSITION + 1, settings.position_size) for _ in sides)

    def forward(self, tables: Tables) -> Tensor:
        lookups: list[tuple[Any, Tensor]] = [(self.field, tables.fields)] if not self.names else []
        lookups += zip(self.positions, (tables.from_start, tables.from_end), strict=False)
        parts = [self._named_fields(self.names, tables)] if self.names else []
        if lookups and not tables.fields.is_cpu:
            parts.append(JoinedLookups.apply([ids for _, ids in lookups], *(table.weight for table, _ in lookups)))
        else:
            parts += [table(ids) for table, ids in lookups]
        tags = torch.cat(parts, -1) if len(parts) > 1 else parts[0]
        return F.pad(tags, (0, self.added)) if self.added else tags

    def _named_fields(self, names: nn.Embedding, tables: Tables) -> Tensor:
        fields = tables.record_fields
        parts = tables.name_parts.view(-1, NAME_PARTS)
        if self.training:  # some fields pose as unseen, so that their names learn to stand in for them
            fields = fields.masked_fill(torch.rand(len(fields), device=fields.device) < POSING_AS_UNSEEN, UNKNOWN_FIELD)
        named = names(parts).sum(1) / parts.count_nonzero(1).clamp(min=1).sqrt()[:, None]
        record, _ = tables.record_tokens.locate(len(tables.fields))
        return (self.field(fields) + named).index_select(0, record.clamp(max=len(fields) - 1))
