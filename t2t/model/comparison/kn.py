"""KN and Template KN (Lebret, Grangier and Auli 2016): 5-gram models of the texts."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from t2t.config.settings import Settings
from t2t.data.arrays import MAX_POSITION
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import END, PAD, Vocabulary
from t2t.model.batch import Tables, TensorBatcher
from t2t.model.comparison.dense import WindowModel
from t2t.model.comparison.ngrams import KneserNey
from t2t.model.stepping import Rows

ORDER = 5


class KN(WindowModel):
    """It sees no table."""

    copies = False
    window = ORDER - 1

    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str = "auto") -> None:
        super().__init__(settings, vocabulary, backend)
        slots = vocabulary.field_count * MAX_POSITION * self.copies
        self.ngrams = KneserNey(ORDER, vocabulary.word_count + slots)

    def start_from(self, corpus: Corpus) -> None:
        self.ngrams.count(self.tokens_of(corpus), corpus.text_offsets)

    def tokens_of(self, corpus: Corpus) -> np.ndarray:
        return self.vocabulary.word_ids(corpus.words)[corpus.text_symbols]

    def score(self, memory: Tensor, contexts: Tensor, rows: Rows) -> Tensor:
        return self.ngrams(contexts).log_()


class TemplateKN(KN):
    """A word that the table has is replaced by the slot of its first cell, such as name_1. Only the table's own slots
    and the vocabulary's words can come next, so their probabilities are renormalised."""

    copies = True

    def tokens_of(self, corpus: Corpus) -> np.ndarray:
        batcher = TensorBatcher(corpus, self.vocabulary, self.settings)
        parts = []
        for start in range(0, len(corpus), 256):
            batch = batcher.batch(np.arange(start, min(start + 256, len(corpus))))
            rows, targets = self.teacher(batch)
            parts.append(self.as_slots(targets[:, None], self.remember(batch.tables), rows)[targets != END, 0].int())
        return torch.cat(parts).numpy()

    def remember(self, tables: Tables) -> Tensor:
        return tables.layout.pad(self.vocabulary.word_count + tables.fields * MAX_POSITION + tables.from_start - 1)

    def as_slots(self, ids: Tensor, slots: Tensor, rows: Rows) -> Tensor:
        matches = ids[..., None] == rows.cells[:, None]
        return torch.where(matches.any(2), slots[rows.tables[:, None], matches.byte().argmax(2)], ids)

    def score(self, memory: Tensor, contexts: Tensor, rows: Rows) -> Tensor:
        tokens = self.ngrams(self.as_slots(contexts, memory, rows))
        filled = tokens.gather(1, memory[rows.tables]).masked_fill(rows.cells == PAD, PAD)
        ids = F.pad(tokens[:, : self.vocabulary.word_count], (0, filled.shape[1])).scatter_add_(1, rows.cells, filled)
        return (ids / ids.sum(1, keepdim=True)).log_()
