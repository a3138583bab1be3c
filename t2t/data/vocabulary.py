"""The words and fields that a model knows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from t2t.data.corpus import Corpus, sorted_set

# These ids have no spelling, so a cell that says "<unk>" is an ordinary word.
PAD, START, END, UNKNOWN = range(4)
FIRST_WORD = 4
UNKNOWN_FIELD, FIRST_FIELD = 0, 1


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    fields: list[str]  # in the order in which the training tables have them
    facts: list[str] = field(default_factory=list)  # words that a text may use only if its table has them
    quoted_fields: list[str] = field(default_factory=list)  # texts give these values whole or not at all
    pretokenized: bool = False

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
        return {name: index for index, name in enumerate(self.fields, FIRST_FIELD)}

    def id_of(self, word: str) -> int:
        return self._word_ids.get(word, UNKNOWN)

    def word_ids(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self._word_ids.get(word, UNKNOWN) for word in words], np.int64)

    def field_ids(self, fields: Sequence[str]) -> np.ndarray:
        return np.array([self._field_ids.get(name, UNKNOWN_FIELD) for name in fields], np.int64)


def frequent_words(corpus: Corpus, most: int, min_tables: int) -> list[str]:
    size = len(corpus.words)
    counts = np.bincount(corpus.table_symbols, minlength=size) + np.bincount(corpus.text_symbols, minlength=size)
    if min_tables > 1:
        counts[tables_per_symbol(corpus) < min_tables] = 0
    return _most_frequent(corpus.words, counts, most)


def frequent_fields(corpus: Corpus, most: int) -> list[str]:
    return _most_frequent(corpus.fields, np.bincount(corpus.record_fields), most)


def in_table_order(fields: list[str], corpus: Corpus) -> list[str]:
    """Sort fields as the corpus's tables do: by a sheet's columns, or else by their mean place."""
    counts = np.diff(corpus.table_offsets)
    place = np.arange(len(corpus.record_fields)) - np.repeat(corpus.table_offsets[:-1], counts)
    keys = np.arange(len(corpus.fields), dtype=float)
    if (np.diff(corpus.record_fields)[place[1:] > 0] < 0).any():
        totals = np.bincount(corpus.record_fields, (place + 0.5) / np.repeat(counts, counts), len(keys))
        keys = totals / np.bincount(corpus.record_fields, minlength=len(keys)).clip(1)
    known = dict(zip(corpus.fields, keys, strict=True))
    return sorted(fields, key=lambda name: known.get(name, np.inf))


def symbols_by_table(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The (distinct table, symbol) pairs in cells, and those in texts, each as `table << 32 | symbol`."""
    base = corpus.first_with_same_table << 32
    in_cells = np.repeat(base, corpus.table_lengths) | corpus.table_symbols
    return in_cells, np.repeat(base, corpus.text_lengths) | corpus.text_symbols


def tables_per_symbol(corpus: Corpus) -> np.ndarray:
    """How many distinct tables have each symbol, in a cell or in one of their texts."""
    pairs = sorted_set(np.concatenate(symbols_by_table(corpus)))
    return np.bincount(pairs & 0xFFFFFFFF, minlength=len(corpus.words))


def _most_frequent(names: list[str], counts: np.ndarray, most: int) -> list[str]:
    return [names[index] for index in np.argsort(-counts, kind="stable")[:most] if counts[index]]
