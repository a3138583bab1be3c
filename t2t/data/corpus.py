"""Tables and their texts, as flat arrays."""

from __future__ import annotations

import hashlib
import itertools
import json
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

Record = tuple[str, list[str]]  # a field and its tokens, of which there is at least one


class Example(NamedTuple):
    table: list[Record]
    text: list[str]  # empty when there is none


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def runs(offsets: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the chosen runs, one run after another, and the offsets of the result."""
    starts = offsets[chosen]
    lengths = offsets[chosen + 1] - starts
    new_offsets = offsets_of(lengths)
    return np.repeat(starts - new_offsets[:-1], lengths) + np.arange(new_offsets[-1]), new_offsets


def _runs_as_bytes(values: np.ndarray, offsets: np.ndarray) -> list[bytes]:
    whole = values.tobytes()
    ends = offsets * values[:1].nbytes
    return [whole[start:end] for start, end in itertools.pairwise(ends.tolist())]


def sorted_set(keys: np.ndarray) -> np.ndarray:
    """np.unique hashes, which is tens of times slower on millions of distinct integers."""
    keys = np.sort(keys)
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys[is_first]


@dataclass(frozen=True, eq=False)
class Corpus:
    """A symbol is an index into `words`, which holds every distinct token, whether a model knows it or not."""

    pretokenized: bool  # the texts came as tokens between spaces, as WikiBio's do
    words: list[str]
    fields: list[str]
    table_offsets: np.ndarray  # example -> its records
    record_fields: np.ndarray
    record_offsets: np.ndarray  # record -> its symbols
    table_symbols: np.ndarray
    text_offsets: np.ndarray  # example -> its text's symbols
    text_symbols: np.ndarray

    @classmethod
    def from_examples(
        cls, examples: Iterable[Example], pretokenized: bool = False, columns: Sequence[str] = ()
    ) -> Corpus:
        """`columns` come first in `fields`, in their order."""
        words: dict[str, int] = defaultdict(itertools.count().__next__)
        fields: dict[str, int] = defaultdict(itertools.count().__next__)
        record_fields = array("i")
        table_symbols = array("i")
        text_symbols = array("i")
        table_offsets = array("q", [0])
        record_offsets = array("q", [0])
        text_offsets = array("q", [0])
        symbol = words.__getitem__
        for column in columns:
            fields[column]
        for table, text in examples:
            for field, tokens in table:
                record_fields.append(fields[field])
                table_symbols.extend(map(symbol, tokens))
                record_offsets.append(len(table_symbols))
            table_offsets.append(len(record_fields))
            text_symbols.extend(map(symbol, text))
            text_offsets.append(len(text_symbols))
        arrays = table_offsets, record_fields, record_offsets, table_symbols, text_offsets, text_symbols
        return cls(pretokenized, list(words), list(fields), *map(np.asarray, arrays))

    def __len__(self) -> int:
        return len(self.table_offsets) - 1

    @cached_property
    def token_offsets(self) -> np.ndarray:
        """Example -> its table's symbols."""
        return self.record_offsets[self.table_offsets]

    @property
    def table_lengths(self) -> np.ndarray:
        return np.diff(self.token_offsets)

    @property
    def text_lengths(self) -> np.ndarray:
        return np.diff(self.text_offsets)

    def table(self, example: int) -> list[Record]:
        return [
            (self.fields[self.record_fields[record]], self._spell(self.table_symbols, self.record_offsets, record))
            for record in range(self.table_offsets[example], self.table_offsets[example + 1])
        ]

    def tables(self) -> list[list[Record]]:
        """Every table, several times as fast as one by one."""
        tokens = list(map(self.words.__getitem__, self.table_symbols.tolist()))
        values = [tokens[start:end] for start, end in itertools.pairwise(self.record_offsets.tolist())]
        records = list(zip(map(self.fields.__getitem__, self.record_fields.tolist()), values, strict=True))
        return [records[start:end] for start, end in itertools.pairwise(self.table_offsets.tolist())]

    def text(self, example: int) -> list[str]:
        return self._spell(self.text_symbols, self.text_offsets, example)

    def _spell(self, symbols: np.ndarray, offsets: np.ndarray, run: int) -> list[str]:
        return [self.words[symbol] for symbol in symbols[offsets[run] : offsets[run + 1]].tolist()]

    def select(self, examples: np.ndarray | Sequence[int]) -> Corpus:
        chosen = np.asarray(examples, np.int64)
        records, table_offsets = runs(self.table_offsets, chosen)
        tokens, text_offsets = runs(self.text_offsets, chosen)
        return replace(
            self.with_records(records),
            table_offsets=table_offsets,
            text_offsets=text_offsets,
            text_symbols=self.text_symbols[tokens],
        )

    def sample(self, most: int) -> Corpus:
        """Evenly spaced examples."""
        return self.select(range(0, len(self), max(-(-len(self) // most), 1)))

    def without_fields(self, names: Collection[str]) -> Corpus:
        is_kept = np.array([name not in names for name in self.fields], bool)[self.record_fields]
        return replace(
            self.with_records(np.flatnonzero(is_kept)), table_offsets=offsets_of(is_kept)[self.table_offsets]
        )

    def with_records(self, records: np.ndarray) -> Corpus:
        tokens, offsets = runs(self.record_offsets, records)
        fields, symbols = self.record_fields[records], self.table_symbols[tokens]
        return replace(self, record_fields=fields, record_offsets=offsets, table_symbols=symbols)

    @cached_property
    def first_with_same_table(self) -> np.ndarray:
        """For each example, the first one whose table is equal to its own."""
        shapes = np.stack([self.record_fields, np.diff(self.record_offsets)], 1, dtype=np.int32)
        keys = zip(
            _runs_as_bytes(shapes, self.table_offsets),
            _runs_as_bytes(self.table_symbols, self.token_offsets),
            strict=True,
        )
        first: dict[tuple[bytes, bytes], int] = {}
        return np.fromiter(map(first.setdefault, keys, itertools.count()), np.int64, len(self))

    @property
    def distinct_tables(self) -> np.ndarray:
        """The first example of each."""
        return np.flatnonzero(self.first_with_same_table == np.arange(len(self)))

    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self.words, self.fields]).encode())
        for part in (self.table_offsets, self.record_fields, self.record_offsets, self.table_symbols):
            digest.update(part.data)
        digest.update(self.text_offsets.data)
        digest.update(self.text_symbols.data)
        return digest.hexdigest()
