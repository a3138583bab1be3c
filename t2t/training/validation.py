"""Scoring a model on held-out examples while it trains."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from t2t.data.batches import Batcher, similar_length_batches
from t2t.data.corpus import Corpus
from t2t.data.references import references_of
from t2t.data.tokens import detokenize
from t2t.inference.engine import Engine
from t2t.inference.generation import tokens_of
from t2t.inference.labels import label_accuracy
from t2t.inference.search import ranked, search_of
from t2t.metrics.bleu import Bleu
from t2t.model.base import TextModel
from t2t.model.placement import Placement
from t2t.model.transfer import to_device

log = logging.getLogger(__name__)

BEAMS, LENGTH_PENALTIES = (1, 5), (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
LOSS_SAMPLE, BLEU_SAMPLE = 1000, 3000  # examples and tables; more would slow validation and tell little more


class Validator:
    def __init__(self, model: TextModel, corpus: Corpus, runtime: Placement) -> None:
        sample = corpus.select(range(0, len(corpus), math.ceil(len(corpus) / LOSS_SAMPLE)))
        self.model, self.batcher = model, Batcher(sample, model.vocabulary, model.settings)
        distinct = corpus.distinct_tables
        chosen = np.isin(corpus.first_with_same_table, distinct[:: math.ceil(len(distinct) / BLEU_SAMPLE)])
        corpus = corpus.select(np.flatnonzero(chosen))
        self.runtime, references = runtime, references_of(corpus)
        self.tables = corpus.select(references.examples)
        self.references = references.texts

    @cached_property
    def scorers(self) -> dict[str, Bleu]:
        return {"bleu": Bleu(self.references, "13a"), "bleu_tokens": Bleu(self.references, "none")}

    def __call__(self) -> dict[str, float]:
        """Each loss per token, the label accuracy, and BLEU: greedy, or of the best beam if that is to be tuned."""
        self.model.eval()
        with self.runtime.autocast():
            scores = self._losses() | label_accuracy(self.model, self.tables)
        if not self.model.settings.labeller_only:
            search = (BEAMS[-1], LENGTH_PENALTIES) if self.model.settings.tune_search else (1, [0.0])
            scores |= max((bleu for _, bleu in self._bleu(*search)), key=lambda bleu: bleu["bleu_tokens"])
        self.model.train()
        return {f"valid_{name}": value for name, value in scores.items()}

    def best_search(self) -> dict[str, float]:
        self.model.eval()
        tried = [
            (scores, beam, penalty)
            for beam in BEAMS
            for penalty, scores in self._bleu(beam, LENGTH_PENALTIES[: 1 if beam == 1 else None])
        ]
        scores, beam, penalty = max(tried, key=lambda trial: trial[0]["bleu_tokens"])
        log.info(
            "Best search: beam %d, length penalty %g; bleu %.2f, bleu_tokens %.2f", beam, penalty, *scores.values()
        )
        return {"beam": beam, "length_penalty": penalty}

    def _bleu(self, beam: int, penalties: Sequence[float]) -> list[tuple[float, dict[str, float]]]:
        """A length penalty only ranks the finished hypotheses, so one search serves them all."""
        model, texts = self.model, [[""] * len(self.tables) for _ in penalties]
        batcher = Batcher(self.tables, model.vocabulary, model.settings)
        for example, table, hypotheses in Engine(model, self.runtime).search(
            batcher, search_of(model.settings, beam), 128
        ):
            for chosen, penalty in zip(texts, penalties, strict=True):
                for best in ranked(hypotheses, penalty)[:1]:
                    chosen[example] = detokenize(tokens_of(best, table, model.vocabulary))
        scores = [{name: scorer.score(chosen) for name, scorer in self.scorers.items()} for chosen in texts]
        return list(zip(penalties, scores, strict=True))

    @torch.inference_mode()
    def _losses(self) -> dict[str, float]:
        totals: Counter[str] = Counter()
        for examples in similar_length_batches(self.batcher.table_lengths, max(self.model.settings.batch_size, 32)):
            totals.update(self.model(to_device(self.batcher.batch(examples), self.model.device)))
        tokens = int((self.batcher.corpus.text_lengths + 1).sum())
        losses = {name: float(total) / tokens for name, total in totals.items()}
        return {"loss": sum(weight * losses[name] for name, weight in self.model.loss_weights.items())} | losses
