"""How well paper 2's labeller names the records' fields."""

import torch

from t2t.data.batches import Batcher, similar_length_batches
from t2t.data.corpus import Corpus
from t2t.data.transfer import to_device
from t2t.model.table_to_text import TableToText


@torch.inference_mode()
def label_accuracy(model: TableToText, corpus: Corpus) -> float:
    """The percentage of records that get their own field. Fields outside the vocabulary share one label."""
    assert model.labeller
    batcher, hits = Batcher(corpus, model.vocabulary, model.settings), []
    for examples in similar_length_batches(batcher.table_lengths, 128):
        tables = to_device(batcher.tables(batcher.corpus.select(examples)), model.device)
        states = model.encode(tables).encoding.record_states
        assert states is not None
        hits.append(model.labeller.predict(states, tables) == tables.record_fields)
    return 100 * torch.cat(hits).float().mean().item()
