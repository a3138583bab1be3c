"""Paper 2's auxiliary supervision. None of it runs at generation time."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.config.settings import Settings
from t2t.data.corpus import Corpus, sorted_set
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import Tables
from t2t.model.crf import CRF
from t2t_kernels import IGNORED, linear_cross_entropy


class FieldClassifier(nn.Module):
    """An MLP from a state to a score for each field."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.hidden = nn.Linear(settings.hidden_size, settings.hidden_size)
        self.output = nn.Linear(settings.hidden_size, vocabulary.field_count)

    def scores(self, states: Tensor) -> Tensor:
        return self.output(self.hidden(states).tanh())


class Labeller(FieldClassifier):
    """Names each record's field from its state (equations 5 and 6)."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, backend: str) -> None:
        super().__init__(settings, vocabulary)
        self.backend = backend
        self.crf = CRF(vocabulary.field_count) if settings.labeller == "crf" else None

    def forward(self, record_states: Tensor, tables: Tables) -> Tensor:
        if self.crf:
            return self.crf(self.scores(record_states), tables.record_fields, tables.records)
        targets = tables.record_fields.masked_fill(tables.record_tokens.lengths == 0, IGNORED)
        hidden = self.hidden(record_states).tanh()
        return linear_cross_entropy(hidden, self.output.weight, self.output.bias, targets, backend=self.backend).sum()


class MultiLabel(FieldClassifier):
    """Predicts from the table's vector which fields the table has (equation 10)."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.per_record = settings.multilabel_per_record

    def forward(self, table_vectors: Tensor, tables: Tables) -> Tensor:
        scores = self.scores(table_vectors)
        row, _ = tables.records.locate(len(tables.record_fields))
        present = scores.new_zeros(len(scores) + 1, scores.shape[1])  # spare records fall in the extra row
        present.view(-1).index_fill_(0, row * scores.shape[1] + tables.record_fields, 1)
        losses = F.binary_cross_entropy_with_logits(scores, present[:-1], reduction="none").sum(1)
        if self.per_record:  # the whole sum would rival the text's loss, and take the encoder over
            losses = losses / tables.records.lengths.clamp(min=1)
        return losses.masked_fill(tables.records.lengths == 0, 0).sum()

    def start_at_log_odds(self, corpus: Corpus, vocabulary: Vocabulary) -> None:
        """Otherwise the first steps go to learning that most fields are absent."""
        size = vocabulary.field_count
        example = np.repeat(np.arange(len(corpus)), np.diff(corpus.table_offsets))
        pairs = sorted_set(example * size + vocabulary.field_ids(corpus.fields)[corpus.record_fields])
        counts = np.bincount(pairs % size, minlength=size)
        with torch.no_grad():
            self.output.bias.copy_(torch.from_numpy(np.log((counts + 0.5) / (len(corpus) - counts + 0.5))))


def loss_weights_of(settings: Settings) -> dict[str, float]:
    if settings.labeller_only:
        return {"labelling": 1.0}
    weights = {
        "text": 1.0,
        "labelling": settings.labelling_weight if settings.has_labeller else 0,
        "autoencoder": settings.autoencoder_weight,
        "distance": settings.distance_weight / settings.hidden_size,
        "multilabel": settings.multilabel_weight,
    }
    return {name: weight for name, weight in weights.items() if weight}
