"""Ragged batches: flat tensors and their layouts, with no padding."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from t2t.config.settings import Settings
from t2t.data.corpus import Corpus, offsets_of
from t2t.data.field_names import name_parts
from t2t.data.vocabulary import END, START, UNKNOWN, Vocabulary
from t2t_kernels import Ragged

MAX_POSITION = 30
NO_SYMBOL = -1


@dataclass
class Tables:
    layout: Ragged  # table -> its tokens
    words: Tensor  # [tokens]
    symbols: Tensor  # [tokens]; equal for equal spellings, even outside the vocabulary
    fields: Tensor  # [tokens]
    from_start: Tensor  # [tokens]; the paper's p+
    from_end: Tensor  # [tokens]; the paper's p-
    records: Ragged  # table -> its records
    record_tokens: Ragged  # record -> its tokens
    record_fields: Tensor  # [records]
    name_parts: Tensor  # [records * NAME_PARTS], or empty for a model that does not read names


@dataclass
class Texts:
    layout: Ragged  # text -> its steps, one more than its tokens
    inputs: Tensor  # [steps]; START, then the words
    targets: Tensor  # [steps]; the words, then END
    input_symbols: Tensor
    target_symbols: Tensor


@dataclass
class Batch:
    tables: Tables
    texts: Texts


class Batcher:
    """Cuts batches from a corpus, as a model with this vocabulary and these settings sees it."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, settings: Settings) -> None:
        seed = settings.shuffle_records
        self.corpus = corpus if seed is None else shuffle_records(corpus, seed)
        self.word_ids, self.field_ids = vocabulary.word_ids(corpus.words), vocabulary.field_ids(corpus.fields)
        self.name_parts = (
            name_parts(corpus.fields) if settings.field_names else np.zeros((len(corpus.fields), 0), np.int64)
        )
        self.cut = settings.max_table_tokens or np.iinfo(np.int32).max
        self.table_lengths = np.minimum(corpus.table_lengths, self.cut)

    def batch(self, examples: np.ndarray) -> Batch:
        return self.batch_of(self.corpus.select(examples))

    def batch_of(self, part: Corpus) -> Batch:
        return Batch(self.tables(part), self.texts(part))

    def _words(self, symbols: np.ndarray) -> np.ndarray:
        """A symbol past the corpus's own is a made-up word."""
        return np.where(symbols < len(self.word_ids), self.word_ids.take(symbols, mode="clip"), UNKNOWN)

    def tables(self, part: Corpus) -> Tables:
        sizes = np.diff(part.record_offsets)
        record = np.repeat(np.arange(len(sizes)), sizes)
        index = np.arange(len(record))
        # Positions are those of the whole record, even where the cut takes its end.
        kept = index - np.repeat(part.token_offsets[:-1], part.table_lengths) < self.cut
        record, index = record[kept], index[kept]
        kept_sizes = np.bincount(record, minlength=len(sizes))
        symbols, fields = part.table_symbols[kept].astype(np.int64), self.field_ids[part.record_fields]
        return Tables(
            layout=Ragged.from_lengths(np.minimum(part.table_lengths, self.cut)),
            words=torch.from_numpy(self._words(symbols)),
            symbols=torch.from_numpy(symbols),
            fields=torch.from_numpy(fields[record]),
            from_start=torch.from_numpy(np.minimum(index - part.record_offsets[record] + 1, MAX_POSITION)),
            from_end=torch.from_numpy(np.minimum(part.record_offsets[record + 1] - index, MAX_POSITION)),
            records=Ragged.from_lengths(np.diff(offsets_of(kept_sizes > 0)[part.table_offsets])),
            record_tokens=Ragged.from_lengths(kept_sizes[kept_sizes > 0]),
            record_fields=torch.from_numpy(fields[kept_sizes > 0]),
            name_parts=torch.from_numpy(self.name_parts[part.record_fields[kept_sizes > 0]].ravel()),
        )

    def texts(self, part: Corpus) -> Texts:
        symbols = part.text_symbols.astype(np.int64)
        words, starts, ends = self._words(symbols), part.text_offsets[:-1], part.text_offsets[1:]
        return Texts(
            layout=Ragged.from_lengths(part.text_lengths + 1),
            inputs=torch.from_numpy(np.insert(words, starts, START)),
            targets=torch.from_numpy(np.insert(words, ends, END)),
            input_symbols=torch.from_numpy(np.insert(symbols, starts, NO_SYMBOL)),
            target_symbols=torch.from_numpy(np.insert(symbols, ends, NO_SYMBOL)),
        )


def extended_ids(tables: Tables, word_count: int) -> Tensor:
    """The ids to copy by. A token outside the vocabulary gets `word_count` plus its first place in its table."""
    words, symbols, offsets = (part.cpu().numpy() for part in (tables.words, tables.symbols, tables.layout.offsets))
    starts = np.repeat(offsets[:-1], np.diff(offsets))
    _, first, inverse = np.unique(starts << 32 | symbols, return_index=True, return_inverse=True)
    return torch.from_numpy(np.where(words == UNKNOWN, word_count + first[inverse] - starts, words)).to(
        tables.words.device
    )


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
    order, pool_size = generator.permutation(len(lengths)), 50 * size
    pools = [order[start : start + pool_size] for start in range(0, len(order), pool_size)]
    batches = [pool[batch] for pool in pools for batch in similar_length_batches(lengths[pool], size)]
    return [batches[index] for index in generator.permutation(len(batches))]
