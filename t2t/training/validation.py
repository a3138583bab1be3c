"""Scoring a model on held-out examples while it trains."""

from collections import Counter

import torch

from t2t.data.batches import Batcher, similar_length_batches
from t2t.data.corpus import Corpus
from t2t.data.references import references_of
from t2t.data.transfer import to_device
from t2t.decoding.generation import generate, search_of
from t2t.decoding.labels import label_accuracy
from t2t.decoding.search import Search
from t2t.metrics.bleu import Bleu
from t2t.model.table_to_text import TableToText


class Validator:
    def __init__(self, model: TableToText, corpus: Corpus) -> None:
        self.model, self.batcher = model, Batcher(corpus, model.vocabulary, model.settings)
        references = references_of(corpus)
        self.tables = corpus.select(references.examples)
        self.scorers = {"bleu": Bleu(references.texts, "13a"), "bleu_tokens": Bleu(references.texts, "none")}

    def __call__(self) -> dict[str, float]:
        """Each loss per token, the label accuracy, and the BLEU of greedy search."""
        self.model.eval()
        scores = self._losses()
        if self.model.labeller:
            scores["label_accuracy"] = label_accuracy(self.model, self.tables)
        if not self.model.settings.labeller_only:
            scores |= self.bleu(search_of(self.model, beam=1))
        self.model.train()
        return {f"valid_{name}": value for name, value in scores.items()}

    def bleu(self, search: Search) -> dict[str, float]:
        texts = [result.text for result in generate(self.model, self.tables, search, batch_size=128)]
        return {name: scorer.score(texts) for name, scorer in self.scorers.items()}

    @torch.inference_mode()
    def _losses(self) -> dict[str, float]:
        totals: Counter[str] = Counter()
        for examples in similar_length_batches(self.batcher.table_lengths, max(self.model.settings.batch_size, 32)):
            totals.update(self.model(to_device(self.batcher.batch(examples), self.model.device)))
        tokens = int((self.batcher.corpus.text_lengths + 1).sum())
        losses = {name: float(total) / tokens for name, total in totals.items()}
        return {"loss": sum(weight * losses[name] for name, weight in self.model.loss_weights.items())} | losses
