"""Replacing a value by a made-up one in both a table and its text.

A corpus with a few dozen names can be learned by heart. A value that is new each time can only be copied.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from t2t.data.corpus import Corpus, offsets_of
from t2t.data.vocabulary import UNKNOWN, Vocabulary

LONGEST_NAME = 6
SAMPLE = 3000


def _as_string(symbols: np.ndarray) -> str:
    """One character per symbol, which lends runs of symbols str's fast search and replace."""
    return "".join(map(chr, symbols.tolist()))


class Renamer:
    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, share: float) -> None:
        self.made_up = len(corpus.words)
        self.is_word = np.array([word.isalpha() for word in corpus.words])
        self.cell_words = corpus.table_symbols[self.is_word[corpus.table_symbols]]
        # Only fields that texts usually quote whole are renamed. The others' values carry meaning, such as yes and no.
        sample = corpus.select(np.linspace(0, len(corpus) - 1, min(len(corpus), SAMPLE), dtype=int))
        _, records, texts = self._strings(sample)
        owner = np.repeat(np.arange(len(sample)), np.diff(sample.table_offsets))
        quoted = [record in texts[example] for record, example in zip(records, owner, strict=True)]
        # A value with a word that is too rare for the vocabulary teaches copying as it is.
        rare = offsets_of(vocabulary.word_ids(corpus.words)[sample.table_symbols] == UNKNOWN)
        recitable = np.diff(rare[sample.record_offsets]) == 0

        def per_field(flags: Sequence[bool] | np.ndarray) -> np.ndarray:
            size = len(corpus.fields)
            return np.bincount(sample.record_fields, flags, size) / np.bincount(sample.record_fields, None, size).clip(
                1
            )

        self.chances = share * (per_field(quoted) > 0.5) * np.maximum(per_field(recitable), 0.25)

    @staticmethod
    def _strings(part: Corpus) -> tuple[list[int], list[str], list[str]]:
        """The part's own symbols, and its records and texts as strings of indices into them."""
        symbols, codes = np.unique(np.concatenate([part.table_symbols, part.text_symbols]), return_inverse=True)
        cells, texts = map(_as_string, np.split(codes, [len(part.table_symbols)]))
        ends = part.record_offsets.tolist(), part.text_offsets.tolist()
        records, sentences = (
            [joined[a:b] for a, b in itertools.pairwise(end)] for joined, end in zip((cells, texts), ends, strict=True)
        )
        return symbols.tolist(), records, sentences

    def __call__(self, part: Corpus, generator: np.random.Generator) -> Corpus:
        symbols, records, texts = self._strings(part)
        chosen = generator.random(len(records)) < self.chances[part.record_fields]
        for record in np.flatnonzero(chosen).tolist():
            example = int(np.searchsorted(part.table_offsets, record, "right")) - 1
            old = records[record]
            old_symbols = [symbols[ord(code)] for code in old]
            if old not in texts[example] or max(old_symbols) >= self.made_up:
                continue
            new = ""
            for symbol in self._invent(old_symbols, len(symbols), generator):
                if symbol not in symbols:
                    symbols.append(symbol)
                new += chr(symbols.index(symbol))
            texts[example] = texts[example].replace(old, new)
            for other in range(part.table_offsets[example], part.table_offsets[example + 1]):
                records[other] = records[other].replace(old, new)

        def flat(strings: list[str]) -> tuple[np.ndarray, np.ndarray]:
            return np.array(symbols)[list(map(ord, "".join(strings)))], offsets_of(np.array(list(map(len, strings))))

        (cells, record_offsets), (words, text_offsets) = flat(records), flat(texts)
        return replace(
            part, table_symbols=cells, record_offsets=record_offsets, text_symbols=words, text_offsets=text_offsets
        )

    def _invent(self, old: list[int], serial: int, generator: np.random.Generator) -> list[int]:
        """A name gets a new length, and some known words. Anything else keeps its shape and hides some tokens."""
        if self.is_word[old].all():
            old = generator.choice(self.cell_words, generator.integers(1, max(LONGEST_NAME, len(old)) + 1)).tolist()
        hidden = generator.random(len(old)) < 0.6
        return [
            self.made_up + serial + n if hide else symbol
            for n, (symbol, hide) in enumerate(zip(old, hidden, strict=True))
        ]
