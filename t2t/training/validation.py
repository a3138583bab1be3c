"""Scoring a model on held-out examples while it trains."""

import logging
import math
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from t2t.data.arrays import similar_length_batches
from t2t.data.references import references_of
from t2t.data.tokens import detokenize
from t2t.data.vocabulary import UNKNOWN
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.labels import label_accuracy
from t2t.inference.pytorch.loading import engine_of
from t2t.inference.search import best_of, search_of, tokens_of
from t2t.metrics.bleu import Bleu, tokenizers_for
from t2t.model.base import TextModel
from t2t.model.batch import TensorBatcher
from t2t.model.placement import Placement
from t2t.model.transfer import to_device
from t2t.training.data import LOSS_SAMPLE, TrainingData
from t2t_kernels import redone_after_timeout

log = logging.getLogger(__name__)

BEAMS, LENGTH_PENALTIES = (1, 5), (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
BLEU_SAMPLE = 3000  # tables; more would slow validation and tell little more
LONGER = ({"length_penalty": 0.5}, {"length_penalty": 1.0}, {"fact_bonus": 3.0})
FEWEST_TABLES_TO_TUNE = 50  # under a plan, whose usual search is good enough that fewer would only add noise


class Trial(NamedTuple):
    search: dict[str, Any]  # settings
    scores: dict[str, float]


def _best(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.scores["bleu_tokens"])


class Validator:
    def __init__(self, model: TextModel, data: TrainingData, placement: Placement) -> None:
        self.model = model
        self.placement = placement.for_generation()
        self.description = data.description
        self.engine: Engine | None = None
        assert data.valid
        corpus = data.valid
        examples = (data.plans.valid or data.plans.train) if data.plans else corpus
        self.batcher = TensorBatcher(examples.sample(LOSS_SAMPLE), model.vocabulary, model.settings)
        distinct = corpus.distinct_tables
        chosen = np.isin(corpus.first_with_same_table, distinct[:: math.ceil(len(distinct) / BLEU_SAMPLE)])
        corpus = corpus.select(np.flatnonzero(chosen))
        references = references_of(corpus)
        self.tables = corpus.select(references.examples)
        self.references = references.texts
        # Under a plan, later weights are nearly always better, so earlier ones must win by more than noise.
        self.benefit_of_the_doubt = 100 / math.sqrt(len(self.tables)) if data.plans else 0

    @cached_property
    def scorers(self) -> dict[str, Bleu]:
        return {name: Bleu(self.references, tokens) for name, tokens in tokenizers_for(self.references).items()}

    def _current_engine(self) -> Engine:
        """On a GPU one engine serves the whole run, so its graphs are recorded once."""
        self.model.eval()
        if not (self.engine and self.engine.follow_weights()):
            self.close()
            self.engine = engine_of(self.model, self.placement, self.description)
        return self.engine

    def close(self) -> None:
        if self.engine:
            self.engine.close()
        self.engine = None

    def __call__(self) -> dict[str, float]:
        """Each loss per token, the label accuracy, BLEU, and the percentage of written words that were unknown ones.

        The search is greedy, or the best beam if that is to be tuned.
        """
        settings = self.model.settings
        engine = self._current_engine()
        scores = redone_after_timeout(self.losses, self.model.device)
        scores |= label_accuracy(engine, self.tables)
        if engine.grammar:
            scores |= self._whole_trial(engine).scores
        elif not settings.labeller_only:
            scores |= _best(self._trials(engine, BEAMS[-1] if settings.tune_search else 1)).scores
        self.model.train()
        return {f"valid_{name}": value for name, value in scores.items()}

    def best_search(self) -> dict[str, float]:
        engine = self._current_engine()
        search, scores = self._tune_planned(engine) if engine.grammar else self._tune_free(engine)
        chosen = ", ".join(f"{name.replace('_', ' ')} {value:g}" for name, value in search.items())
        log.info("Best search: %s; %s", chosen, ", ".join(f"{name} {value:.2f}" for name, value in scores.items()))
        return search

    def _tune_planned(self, engine: Engine) -> Trial:
        """A search for likely texts favours short ones, which a length penalty or a bonus for facts may make up for."""
        usual = self._whole_trial(engine, length_penalty=0.0, fact_bonus=0.0)
        if len(self.tables) < FEWEST_TABLES_TO_TUNE:
            return usual
        return _best([usual, *(self._whole_trial(engine, **usual.search | change) for change in LONGER)])

    def _tune_free(self, engine: Engine) -> Trial:
        return _best([trial for beam in BEAMS for trial in self._trials(engine, beam)])

    def _whole_trial(self, engine: Engine, **search: Any) -> Trial:
        results = generate(engine, self.tables, search_of(engine.settings.updated(search), keep_flagged=True))
        return Trial(search, self._bleu([result.text for result in results]))

    def _trials(self, engine: Engine, beam: int) -> list[Trial]:
        """A length penalty only ranks the finished hypotheses, so one search that keeps them all serves every one."""
        penalties = LENGTH_PENALTIES if beam > 1 else (0.0,)
        plain = engine.settings.updated({"length_penalty": 0.0})
        search = search_of(plain, beam, n_best=beam, batch_size=128)
        texts = {penalty: [""] * len(self.tables) for penalty in penalties}
        written: dict[float, Counter[int]] = {penalty: Counter() for penalty in penalties}
        for example, table, hypotheses in engine.search(engine.batcher(self.tables), search):
            for penalty in penalties if hypotheses else ():
                best = best_of(hypotheses, penalty)
                texts[penalty][example] = detokenize(tokens_of(best, table, engine.vocabulary))
                written[penalty].update(best.ids)
        return [
            Trial(
                {"beam": beam, "length_penalty": penalty},
                self._bleu(texts[penalty]) | {"replaced_words": 100 * ids[UNKNOWN] / max(ids.total(), 1)},
            )
            for penalty, ids in written.items()
        ]

    def _bleu(self, texts: list[str]) -> dict[str, float]:
        return {name: scorer.score(texts) for name, scorer in self.scorers.items()}

    @torch.inference_mode()
    def losses(self) -> dict[str, float]:
        """Per token, and over the whole vocabulary."""
        totals: Counter[str] = Counter()
        for examples in similar_length_batches(self.batcher.table_lengths, max(self.model.settings.batch_size, 32)):
            with self.placement.autocast():
                totals.update(self.model(to_device(self.batcher.batch(examples), self.model.device)))
        tokens = int((self.batcher.corpus.text_lengths + 1).sum())
        losses = {name: float(total) / tokens for name, total in totals.items()}
        return {"loss": sum(weight * losses[name] for name, weight in self.model.loss_weights.items())} | losses
