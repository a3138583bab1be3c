"""How well paper 2's labeller names the records' fields."""

import torch

from t2t.data.batches import Batcher, similar_length_batches
from t2t.data.corpus import Corpus
from t2t.model.base import TextModel
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import to_device


@torch.inference_mode()
def label_accuracy(model: TextModel, corpus: Corpus) -> dict[str, float]:
    """The percentage of records that get their own field, if the model labels. Unknown fields share one label."""
    if not (isinstance(model, TableToText) and model.labeller):
        return {}
    batcher, hits = Batcher(corpus, model.vocabulary, model.settings), []
    for examples in similar_length_batches(batcher.table_lengths, 128):
        tables = to_device(batcher.tables(batcher.corpus.select(examples)), model.device)
        states = model.encode(tables).encoding.record_states
        assert states is not None
        hits.append(model.labeller.predict(states, tables) == tables.record_fields)
    return {"label_accuracy": 100 * torch.cat(hits).float().mean().item()}
