"""A corpus as a model sees it: flat arrays of ids and their offsets, with no padding."""

import zlib
from dataclasses import dataclass

import numpy as np

from t2t.config.settings import Settings
from t2t.data.corpus import Corpus, offsets_of
from t2t.data.field_names import name_parts
from t2t.data.vocabulary import END, START, UNKNOWN, Vocabulary

MAX_POSITION = 30
NO_SYMBOL = -1


@dataclass
class TableArrays:
    token_offsets: np.ndarray  # table -> its tokens
    words: np.ndarray  # [tokens]
    symbols: np.ndarray  # [tokens]; equal for equal spellings, even outside the vocabulary
    fields: np.ndarray  # [tokens]
    from_start: np.ndarray  # [tokens]; the paper's p+
    from_end: np.ndarray  # [tokens]; the paper's p-
    record_offsets: np.ndarray  # table -> its records
    record_token_offsets: np.ndarray  # record -> its tokens
    record_fields: np.ndarray  # [records]
    name_parts: np.ndarray  # [records * NAME_PARTS], or empty for a model that does not read names

    def __len__(self) -> int:
        return len(self.token_offsets) - 1


@dataclass
class TextArrays:
    offsets: np.ndarray  # text -> its steps, one more than its tokens
    inputs: np.ndarray  # [steps]; START, then the words
    targets: np.ndarray  # [steps]; the words, then END
    input_symbols: np.ndarray
    target_symbols: np.ndarray


class Batcher:
    """Cuts arrays from a corpus, as a model with this vocabulary and these settings sees it."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, settings: Settings) -> None:
        seed = settings.shuffle_records
        self.corpus = corpus if seed is None else shuffle_records(corpus, seed)
        self.word_ids = vocabulary.word_ids(corpus.words)
        self.field_ids = vocabulary.field_ids(corpus.fields)
        no_parts = np.zeros((len(corpus.fields), 0), np.int64)
        self.name_parts = name_parts(corpus.fields) if settings.field_names else no_parts
        self.cut = settings.max_table_tokens or np.iinfo(np.int32).max
        self.table_lengths = np.minimum(corpus.table_lengths, self.cut)

    def _words(self, symbols: np.ndarray) -> np.ndarray:
        """A symbol past the corpus's own is a made-up word."""
        return np.where(symbols < len(self.word_ids), self.word_ids.take(symbols, mode="clip"), UNKNOWN)

    def tables(self, part: Corpus) -> TableArrays:
        sizes = np.diff(part.record_offsets)
        place_in_table = np.arange(len(part.table_symbols)) - np.repeat(part.token_offsets[:-1], part.table_lengths)
        tokens = np.flatnonzero(place_in_table < self.cut)
        record = np.repeat(np.arange(len(sizes)), sizes)[tokens]
        kept_sizes = np.bincount(record, minlength=len(sizes))
        is_kept = kept_sizes > 0
        symbols = part.table_symbols[tokens].astype(np.int64)
        fields = self.field_ids[part.record_fields]
        return TableArrays(
            token_offsets=offsets_of(np.minimum(part.table_lengths, self.cut)),
            words=self._words(symbols),
            symbols=symbols,
            fields=fields[record],
            # Positions are those of the whole record, even where the cut takes its end.
            from_start=np.minimum(tokens - part.record_offsets[record] + 1, MAX_POSITION),
            from_end=np.minimum(part.record_offsets[record + 1] - tokens, MAX_POSITION),
            record_offsets=offsets_of(is_kept)[part.table_offsets],
            record_token_offsets=offsets_of(kept_sizes[is_kept]),
            record_fields=fields[is_kept],
            name_parts=self.name_parts[part.record_fields[is_kept]].ravel(),
        )

    def texts(self, part: Corpus) -> TextArrays:
        symbols = part.text_symbols.astype(np.int64)
        words = self._words(symbols)
        starts = part.text_offsets[:-1]
        ends = part.text_offsets[1:]
        return TextArrays(
            offsets=offsets_of(part.text_lengths + 1),
            inputs=np.insert(words, starts, START),
            targets=np.insert(words, ends, END),
            input_symbols=np.insert(symbols, starts, NO_SYMBOL),
            target_symbols=np.insert(symbols, ends, NO_SYMBOL),
        )


def extended_ids(words: np.ndarray, symbols: np.ndarray, token_offsets: np.ndarray, word_count: int) -> np.ndarray:
    """The ids to copy by. A token outside the vocabulary gets `word_count` plus its first place in its table."""
    unknown = np.flatnonzero(words == UNKNOWN)
    starts = np.repeat(token_offsets[:-1], np.diff(token_offsets))[unknown]
    _, first, inverse = np.unique(starts << 32 | symbols[unknown], return_index=True, return_inverse=True)
    ids = words.copy()
    ids[unknown] = word_count + unknown[first][inverse] - starts
    return ids


def shuffle_records(corpus: Corpus, seed: int) -> Corpus:
    """One fixed order per table. It depends on the seed and the table's content, and not on where the table stands."""
    word_hashes = np.array([zlib.crc32(word.encode()) for word in corpus.words], np.int64)
    table_hashes = np.diff(offsets_of(word_hashes[corpus.table_symbols])[corpus.token_offsets])
    orders = [
        start + np.random.default_rng([seed, content]).permutation(count)
        for start, count, content in zip(
            corpus.table_offsets, np.diff(corpus.table_offsets), table_hashes, strict=False
        )
    ]
    return corpus.with_records(np.concatenate(orders))


def similar_length_batches(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    order = np.argsort(-lengths, kind="stable")
    return [order[start : start + size] for start in range(0, len(order), size)]


def epoch_batches(lengths: np.ndarray, size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Batches of similar length in random order. Sorting only within pools gives each epoch new neighbours."""
    generator = np.random.default_rng([seed, epoch])
    order = generator.permutation(len(lengths))
    pool_size = 50 * size
    pools = [order[start : start + pool_size] for start in range(0, len(order), pool_size)]
    batches = [pool[batch] for pool in pools for batch in similar_length_batches(lengths[pool], size)]
    return [batches[index] for index in generator.permutation(len(batches))]
