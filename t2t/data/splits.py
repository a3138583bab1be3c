"""Which examples train and which validate."""

import logging
import zlib
from collections.abc import Collection

import numpy as np

from t2t.data.corpus import Corpus
from t2t.errors import InputError

log = logging.getLogger(__name__)

FEWEST_TABLES_TO_HOLD_OUT = 10


def usable(corpus: Corpus, name: object) -> Corpus:
    """The examples that have both a table and a text."""
    has_table, has_text = corpus.table_lengths > 0, corpus.text_lengths > 0
    keep = has_table & has_text
    if not keep.any():
        raise InputError(f"{name} has no usable rows: none of its {len(corpus)} has both a table and a text.")
    if keep.all():
        return corpus
    counts = {"without a text": (has_table & ~has_text).sum(), "with an empty table": (~has_table).sum()}
    log.warning(
        "%s: skipped %s.", name, " and ".join(f"{n} row{'s' * int(n > 1)} {why}" for why, n in counts.items() if n)
    )
    return corpus.select(np.flatnonzero(keep))


def checksums(corpus: Corpus, examples: np.ndarray) -> list[int]:
    """Of the texts, by which a row is known again after its sheet has gained columns."""
    return [zlib.crc32("\n".join(corpus.text(example)).encode()) for example in examples.tolist()]


def hold_out(corpus: Corpus, name: object, held_before: Collection[int] = ()) -> tuple[Corpus, Corpus]:
    """Set a tenth of the tables aside, 500 at most, each with all of its texts. Every run picks the same ones.

    A model that goes on from another has seen the rest, so it takes those that the other held out.
    """
    tables = corpus.distinct_tables
    if len(tables) < FEWEST_TABLES_TO_HOLD_OUT:
        raise InputError(
            f"{name} has too few tables to validate on: {len(tables)} distinct ones, where {FEWEST_TABLES_TO_HOLD_OUT} "
            "are needed. Add rows, pass --valid FILE, or turn validation off with --validate-every 0."
        )
    held = np.random.default_rng(0).permutation(tables)[: min(max(len(tables) // 10, 2), 500)]
    if held_before and set(held_before) != set(checksums(corpus, held)):
        again = tables[np.isin(checksums(corpus, tables), list(held_before))]
        held = again if 2 <= len(again) <= len(tables) / 2 else held
    is_held = np.isin(corpus.first_with_same_table, held)
    return corpus.select(np.flatnonzero(~is_held)), corpus.select(np.flatnonzero(is_held))
