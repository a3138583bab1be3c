"""Paper 1's Table 1: the shape of a corpus."""

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.vocabulary import symbols_by_table
from t2t.experiments.corpora import Corpora

PUBLISHED = {
    "tokens per text": 26.1,
    "table tokens per text": 9.5,
    "tokens per table": 53.1,
    "fields per table": 19.7,
}


def statistics_of(corpus: Corpus) -> list[float]:
    """In the order of PUBLISHED. Tables are not cut, and an empty record is none."""
    in_tables, in_texts = symbols_by_table(corpus)
    totals = len(in_texts), np.isin(in_texts, in_tables).sum(), len(in_tables), len(corpus.record_fields)
    return [total / len(corpus) for total in totals]


def cells(corpora: Corpora) -> list[list[str]]:
    lines = [["Split", "examples", *PUBLISHED]]
    for path, corpus in {corpora.train_path: corpora.train, corpora.test_path: corpora.test}.items():
        lines.append([path.name, str(len(corpus)), *(f"{mean:.1f}" for mean in statistics_of(corpus))])
    return [*lines, ["published, all of WikiBio", "728321", *map(str, PUBLISHED.values())]]
