"""A corpus as scoring sees it: distinct tables, each with all of its texts."""

from typing import NamedTuple

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.tokens import detokenize


class References(NamedTuple):
    examples: np.ndarray  # the first example of each distinct table that has a text
    texts: list[list[str]]


def references_of(corpus: Corpus) -> References:
    texts: dict[int, list[str]] = {}
    for example in np.flatnonzero((corpus.text_lengths > 0) & (corpus.table_lengths > 0)).tolist():
        texts.setdefault(int(corpus.first_with_same_table[example]), []).append(detokenize(corpus.text(example)))
    examples = sorted(texts)
    return References(np.array(examples, np.int64), [texts[example] for example in examples])
