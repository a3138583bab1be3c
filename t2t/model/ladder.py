"""Rounding a batch up to a ladder of fixed sizes, so that a few CUDA graphs serve every batch.

What is added is empty rows, spare tokens and ignored targets, which change no loss and no gradient.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t.data.arrays import NO_SYMBOL
from t2t.data.vocabulary import PAD
from t2t.model.batch import Batch, Tables, Texts
from t2t_kernels import IGNORED, Ragged, WordSample


def rung(size: int) -> int:
    """The next of 8, 12, 16, 20, 24, 28, 32, 40, 48, ...: from 16 on, at most a quarter is spare."""
    unit = max(4, 1 << max(size.bit_length() - 3, 0))
    return max(8, -(-size // unit) * unit)


def _filled(tensor: Tensor, size: int, value: float = PAD) -> Tensor:
    return F.pad(tensor, (0, size - len(tensor)), value=value)


def _grown(layout: Ragged, rows: int, steps: int, tokens: int) -> Ragged:
    return Ragged(torch.cat([layout.offsets, layout.offsets[-1:].expand(rows - layout.rows)]), steps, tokens)


def round_up_tables(tables: Tables, rows: int) -> Tables:
    # A batch's tables have similar lengths, so their longest fixes all their sizes at little waste.
    steps = rung(tables.layout.steps)
    tokens = rows * steps
    record_steps = min(steps, 1 << (tables.records.steps - 1).bit_length())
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


def round_up(batch: Batch, rows: int, draws: int = 0) -> Batch:
    """A sample has room for its `draws` and for a word from every target, so that it adds no rungs."""
    texts = batch.texts
    targets = rung(batch.texts.layout.tokens)
    return Batch(
        round_up_tables(batch.tables, rows),
        Texts(
            layout=_grown(texts.layout, rows, rung(texts.layout.steps), targets),
            inputs=_filled(texts.inputs, targets),
            targets=_filled(texts.targets, targets, IGNORED),
            input_symbols=_filled(texts.input_symbols, targets, NO_SYMBOL),
            target_symbols=_filled(texts.target_symbols, targets, NO_SYMBOL),
        ),
        _filled_sample(batch.sample, targets + draws) if batch.sample else None,
    )
