"""A corpus as scoring sees it: distinct tables, each with all of its texts."""

from typing import NamedTuple

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.tokens import detokenize
from t2t.errors import InputError


class References(NamedTuple):
    examples: np.ndarray  # the first example of each distinct table that has a text
    texts: list[list[str]]


def references_of(corpus: Corpus) -> References:
    texts: dict[int, list[str]] = {}
    for example in np.flatnonzero((corpus.text_lengths > 0) & (corpus.table_lengths > 0)).tolist():
        texts.setdefault(int(corpus.first_with_same_table[example]), []).append(detokenize(corpus.text(example)))
    examples = sorted(texts)
    return References(np.array(examples, np.int64), [texts[example] for example in examples])


def align_predictions(
    lines: list[str], corpus: Corpus, references: References, examples_by_row: list[int], source: object
) -> list[str]:
    """Take one line per distinct table, or one per row, of which each table's first counts.

    A row with several references is several examples, and has one prediction.
    """
    counts = examples_by_row or [1] * len(corpus)
    if len(lines) == len(counts):
        row_of = np.repeat(np.arange(len(counts)), counts)
        return [lines[row] for row in row_of[references.examples]]
    distinct = corpus.distinct_tables
    if len(lines) == len(distinct):
        return [lines[index] for index in np.searchsorted(distinct, references.examples)]
    if len(lines) == len(references.examples):  # only the tables that can be scored
        return lines
    raise InputError(
        f"{source} has {len(lines)} lines, but the data has {len(counts)} rows and {len(distinct)} distinct tables. "
        "Give one line for each row, or one for each table."
    )
