"""Rounding a batch up to a ladder of fixed sizes, so that a few CUDA graphs serve every batch.

What is added is empty rows, spare tokens and ignored targets, which change no loss and no gradient.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from t2t.data.arrays import NO_SYMBOL, Batcher
from t2t.data.vocabulary import PAD
from t2t.model.batch import Batch, Tables, Texts
from t2t_kernels import ALIGNED_WORDS, IGNORED, Ragged, WordSample

TABLE_RUNGS, TEXT_RUNGS = 8, 7  # a graph for each pair


def rung(size: int) -> int:
    """The next of 8, 12, 16, 20, 24, 28, 32, 40, 48, ...: from 16 on, at most a quarter is spare."""
    unit = max(4, 1 << max(size.bit_length() - 3, 0))
    return max(8, -(-size // unit) * unit)


def best_rungs(lengths: np.ndarray, count: int) -> list[int]:
    """The `count` sizes that these lengths round up to with the least waste."""
    sizes, uses = np.unique(lengths, return_counts=True)
    below = np.concatenate([[0], np.cumsum(uses)])
    # The cost of the sizes from the one in the row up to the one in the column, if that is their rung.
    costs = np.where(below[1:] > below[:-1, None], (below[1:] - below[:-1, None]) * sizes, np.inf)
    totals = costs[0]
    starts = []
    for _ in range(min(count, len(sizes)) - 1):
        options = np.concatenate([[np.inf], totals[:-1]])[:, None] + costs
        starts.append(options.argmin(0))
        totals = options.min(0)
    places = [len(sizes) - 1]
    for start in reversed(starts):
        places.append(start[places[-1]] - 1)
    return sizes[places[::-1]].tolist()


class Sizes(NamedTuple):
    rows: int
    table_steps: int
    record_steps: int
    text_steps: int


@dataclass(frozen=True)
class Ladder:
    """Training's rungs, which are fitted to its corpus. What is past the last goes to the next `rung`."""

    table_steps: list[int]
    record_steps: list[int]  # the most records in a table of each of those sizes
    text_steps: list[int]

    @classmethod
    def fitted_to(cls, batcher: Batcher) -> "Ladder":
        tables = batcher.table_lengths
        records = np.minimum(np.diff(batcher.corpus.table_offsets), tables)
        table_steps = best_rungs(tables, TABLE_RUNGS)
        record_steps = [int(records[tables <= steps].max()) for steps in table_steps]
        return cls(table_steps, record_steps, best_rungs(batcher.corpus.text_lengths + 1, TEXT_RUNGS))

    def sizes_of(self, batch: Batch, rows: int) -> Sizes:
        table = batch.tables.layout.steps
        records = batch.tables.records.steps
        text = batch.texts.layout.steps
        rungs = zip(self.table_steps, self.record_steps, strict=True)
        fitting = ((steps, most) for steps, most in rungs if steps >= table and most >= records)
        table_steps, record_steps = next(fitting, (rung(table), rung(table)))
        text_steps = next((steps for steps in self.text_steps if steps >= text), rung(text))
        return Sizes(rows, table_steps, record_steps, text_steps)

    def epoch_batches(self, batcher: Batcher, size: int, seed: int, epoch: int) -> list[np.ndarray]:
        """A GPU takes as long over a batch as over its longest table and text, so each holds one pair of rungs."""
        generator = np.random.default_rng([seed, epoch])
        tables = np.searchsorted(self.table_steps, batcher.table_lengths)
        texts = np.searchsorted(self.text_steps, batcher.corpus.text_lengths + 1)
        # Back and forth, so that a batch which spans two pairs spans neighbours.
        order = np.lexsort([generator.random(len(tables)), np.where(tables % 2, -texts, texts), tables])
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        return [batches[index] for index in generator.permutation(len(batches))]


def _filled(tensor: Tensor, size: int, value: float = PAD) -> Tensor:
    return F.pad(tensor, (0, size - len(tensor)), value=value)


def _grown(layout: Ragged, rows: int, steps: int, tokens: int) -> Ragged:
    return Ragged(torch.cat([layout.offsets, layout.offsets[-1:].expand(rows - layout.rows)]), steps, tokens)


def round_up_tables(tables: Tables, rows: int, steps: int, record_steps: int) -> Tables:
    # A batch's tables have similar lengths, so their longest fixes all their sizes at little waste.
    tokens = rows * steps
    return Tables(
        layout=_grown(tables.layout, rows, steps, tokens),
        words=_filled(tables.words, tokens),
        symbols=_filled(tables.symbols, tokens, NO_SYMBOL),
        fields=_filled(tables.fields, tokens),
        from_start=_filled(tables.from_start, tokens),
        from_end=_filled(tables.from_end, tokens),
        records=_grown(tables.records, rows, record_steps, rows * record_steps),
        record_tokens=_grown(tables.record_tokens, rows * record_steps, steps, tokens),
        record_fields=_filled(tables.record_fields, rows * record_steps),
        name_parts=_filled(tables.name_parts, rows * record_steps * len(tables.name_parts) // tables.records.tokens),
    )


def _filled_sample(sample: WordSample, size: int) -> WordSample:
    words = _filled(sample.words, size, int(sample.words[-1]))
    return WordSample(words, _filled(sample.log_chances, size, torch.inf))


def round_up(batch: Batch, sizes: Sizes, draws: int = 0, ranks: int = 1) -> Batch:
    """A sample has room for its `draws` and for a word from every rank's every target, so that it adds no rungs."""
    texts = batch.texts
    targets = sizes.rows * sizes.text_steps
    words = ranks * targets + draws
    return Batch(
        round_up_tables(batch.tables, sizes.rows, sizes.table_steps, sizes.record_steps),
        Texts(
            layout=_grown(texts.layout, sizes.rows, sizes.text_steps, targets),
            inputs=_filled(texts.inputs, targets),
            targets=_filled(texts.targets, targets, IGNORED),
            input_symbols=_filled(texts.input_symbols, targets, NO_SYMBOL),
            target_symbols=_filled(texts.target_symbols, targets, NO_SYMBOL),
        ),
        _filled_sample(batch.sample, words + -words % ALIGNED_WORDS) if batch.sample else None,
    )
