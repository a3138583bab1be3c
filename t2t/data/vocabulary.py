"""The words and fields that a model knows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from t2t.data.corpus import Corpus, runs

# These ids have no spelling, so a cell that says "<unk>" is an ordinary word.
PAD, START, END, UNKNOWN = range(4)
FIRST_WORD = 4
UNKNOWN_FIELD, FIRST_FIELD = 0, 1


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    fields: list[str]

    @property
    def word_count(self) -> int:
        return FIRST_WORD + len(self.words)

    @property
    def field_count(self) -> int:
        return FIRST_FIELD + len(self.fields)

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words, FIRST_WORD)}

    @cached_property
    def _field_ids(self) -> dict[str, int]:
        return {field: index for index, field in enumerate(self.fields, FIRST_FIELD)}

    def word_ids(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self._word_ids.get(word, UNKNOWN) for word in words], np.int64)

    def field_ids(self, fields: Sequence[str]) -> np.ndarray:
        return np.array([self._field_ids.get(field, UNKNOWN_FIELD) for field in fields], np.int64)


def frequent_words(corpus: Corpus, most: int, min_tables: int) -> list[str]:
    size = len(corpus.words)
    counts = np.bincount(corpus.table_symbols, minlength=size) + np.bincount(corpus.text_symbols, minlength=size)
    if min_tables > 1:
        counts[tables_per_symbol(corpus) < min_tables] = 0
    return _most_frequent(corpus.words, counts, most)


def frequent_fields(corpus: Corpus, most: int) -> list[str]:
    return _most_frequent(corpus.fields, np.bincount(corpus.record_fields), most)


def tables_per_symbol(corpus: Corpus) -> np.ndarray:
    """How many distinct tables have each symbol, in a cell or in one of their texts."""
    size, table = len(corpus.words), corpus.first_with_same_table
    distinct = np.unique(table)
    tokens, offsets = runs(corpus.token_offsets, distinct)
    in_cells = np.repeat(distinct, np.diff(offsets)) * size + corpus.table_symbols[tokens]
    in_texts = np.repeat(table, corpus.text_lengths) * size + corpus.text_symbols
    return np.bincount(np.union1d(in_cells, in_texts) % size, minlength=size)


def _most_frequent(names: list[str], counts: np.ndarray, most: int) -> list[str]:
    return [names[index] for index in np.argsort(-counts, kind="stable")[:most] if counts[index]]
