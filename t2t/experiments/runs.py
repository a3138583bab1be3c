"""Training a row, and decoding and scoring with it. Each step is done once, and its result is kept on disk."""

import json
import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from t2t.config.migration import FORMAT_VERSION, migrate
from t2t.config.settings import Settings
from t2t.data.references import references_of
from t2t.experiments.corpora import Corpora
from t2t.experiments.evaluation import System
from t2t.experiments.paper_tables import Split
from t2t.experiments.rows import Row
from t2t.formats.files import write_lines, write_text
from t2t.inference.loading import load_engine
from t2t.metrics.facts import FactCounter
from t2t.model.building import build_model
from t2t.model.placement import Placement
from t2t.training.data import TrainingData, prepare_data
from t2t.training.fit import fit
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks
from t2t.training.trainer import Progress, no_progress

log = logging.getLogger(__name__)


@dataclass
class Runs:
    """A row's runs are numbered from 0."""

    corpora: Corpora
    out: Path
    overrides: dict[str, Any]
    placement: Placement
    progress: Progress = no_progress
    _counters: dict[Split, FactCounter] = field(default_factory=dict)

    def settings(self, row: Row, run: int) -> Settings:
        """Each run has its own seed, and its own shuffle where records are shuffled."""
        chosen = row.settings | self.overrides | row.varied
        shuffle = chosen.get("shuffle_records")
        seed = self.overrides.get("seed", 0) + (0 if row.only_counts and shuffle is None else run)
        return Settings().updated(
            chosen | {"seed": seed, "shuffle_records": None if shuffle is None else shuffle + run}
        )

    def folder(self, row: Row, run: int) -> Path:
        return self.out / row.trained_as / f"seed-{self.settings(row, run).seed}"

    def is_done(self, row: Row, run: int, split: Split) -> bool:
        return self._saved("texts", row, run, split) is not None

    def system(self, row: Row, run: int, split: Split) -> System:
        """What the run writes for the split's tables."""
        corpus = self.corpora[split]
        written = self._kept("texts", row, run, split, lambda: self._train_and_write(row, run, split))
        return System(corpus, references_of(corpus), written["lines"], written["labels"])

    def scores(self, row: Row, run: int, split: Split) -> dict[str, Any]:
        system = self.system(row, run, split)
        return self._kept("scores", row, run, split, lambda: system.summary(0, self._counter(split)))

    def _counter(self, split: Split) -> FactCounter:
        if split not in self._counters:
            self._counters[split] = FactCounter(self.corpora[split])
        return self._counters[split]

    def _train_and_write(self, row: Row, run: int, split: Split) -> dict[str, Any]:
        settings = self.settings(row, run)
        folder = self.folder(row, run)
        log.info("== %s, seed %d", row.name, settings.seed)
        fit(
            self.corpora.source,
            folder,
            asdict(settings),
            self.placement.hardware,
            encoding=self.corpora.encoding,
            resume=True,
            model_class=row.model_class,
            progress=self.progress,
            tries_fast_paths=False,
        )
        engine = load_engine(folder, self.placement.for_generation().hardware.exact(), row.model_class)
        system = System.of_model(engine, self.corpora.as_read_by(engine, split), settings.beam)
        if system.texts is not None:
            lines = (" ".join(text.splitlines()) for text in system.texts)
            write_lines(self._path("texts", row, run, split).with_suffix(".txt"), lines)
        self._path("scores", row, run, split).unlink(missing_ok=True)
        return {"lines": system.texts, "labels": system.labels}

    def _kept(self, kind: str, row: Row, run: int, split: Split, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        content = self._saved(kind, row, run, split)
        if content is None:
            content = make()
            saved = {kind: content, "run": self._identity(row, run)}
            write_text(self._path(kind, row, run, split), json.dumps(saved, indent=2, ensure_ascii=False))
        return content

    def _saved(self, kind: str, row: Row, run: int, split: Split) -> dict[str, Any] | None:
        path = self._path(kind, row, run, split)
        saved = json.loads(path.read_text("utf-8")) if path.exists() else {}
        return saved[kind] if migrate(saved.get("run", {}), FORMAT_VERSION) == self._identity(row, run) else None

    def _path(self, kind: str, row: Row, run: int, split: Split) -> Path:
        prefix = "" if split == "test" else f"{split}-"
        return self.folder(row, run) / f"{prefix}{kind}-beam-{self.settings(row, run).beam}.json"

    def _identity(self, row: Row, run: int) -> dict[str, Any]:
        return asdict(self.settings(row, run)) | {"data": self.corpora.fingerprint}

    @cached_property
    def _sample(self) -> TrainingData:
        return prepare_data(self.corpora.source, None, self.overrides, encoding=self.corpora.encoding)

    def estimate_seconds(self, row: Row) -> float:
        """One run's training time, from a few real steps."""
        if row.only_counts:
            return 0
        data = self._sample
        settings = self.settings(row, 0)
        model = build_model(settings, data.vocabulary, self.placement.hardware.backend).to(self.placement.device)
        learner = Learner(model, data, self.placement, Ranks())
        times = []
        for number in range(4 if learner.learns else 0):
            start = time.perf_counter()
            learner.learn(number, 0)["loss"].item()
            times.append(time.perf_counter() - start)
        return min(learner.total_steps * sum(times[1:]) / 3, 60 * (settings.max_minutes or math.inf))
