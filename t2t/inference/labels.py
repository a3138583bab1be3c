"""How well paper 2's labeller names the records' fields."""

import numpy as np

from t2t.data.arrays import TableArrays, similar_length_batches
from t2t.data.corpus import Corpus
from t2t.inference.engine import Engine


def label_accuracy(engine: Engine, corpus: Corpus) -> dict[str, float]:
    """The percentage of records that get their own field, if the model labels. Unknown fields share one label."""
    if not engine.settings.has_labeller:
        return {}
    batcher = engine.batcher(corpus)
    hits = []
    for examples in similar_length_batches(batcher.table_lengths, 128):
        tables = batcher.tables(batcher.corpus.select(examples))
        hits.append(predict_labels(engine, tables) == tables.record_fields)
    return {"label_accuracy": 100 * float(np.concatenate(hits).mean())}


def predict_labels(engine: Engine, tables: TableArrays) -> np.ndarray:
    scores = engine.label_scores(tables)
    if engine.settings.labeller != "crf":
        return scores.argmax(1)
    viterbi = Viterbi(*(engine.weight(f"labeller.crf.{name}") for name in ("start", "transitions", "end")))
    return np.concatenate([viterbi.best_path(part) for part in np.split(scores, tables.record_offsets[1:-1])])


class Viterbi:
    """Over the paths of model/crf.py."""

    def __init__(self, start: np.ndarray, transitions: np.ndarray, end: np.ndarray) -> None:
        self.start = start
        self.transitions = transitions
        self.end = end
        self.reach = np.ptp(transitions)

    def best_path(self, emissions: np.ndarray) -> list[int]:
        """emissions: [records, labels]."""
        scores = self.start + emissions[0]
        pointers = []
        for emission in emissions[1:]:
            # A label that trails the best by more than any transition can make up is on no best path.
            [rivals] = np.nonzero(~(scores < scores.max() - self.reach))
            options = scores[rivals, None] + self.transitions[rivals]
            pointers.append(rivals[options.argmax(0)])
            scores = options.max(0) + emission
        path = [int((scores + self.end).argmax())]
        for pointer in reversed(pointers):
            path.append(int(pointer[path[-1]]))
        return path[::-1]
