"""Training and scoring the rows of the papers' tables, each run once."""

import itertools
import json
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from t2t.config.groups import DataSettings
from t2t.config.merging import read_config
from t2t.config.migration import FORMAT_VERSION, migrate
from t2t.config.settings import Settings
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus
from t2t.data.sources import read_corpus, split_to_score
from t2t.data.splits import usable
from t2t.errors import InputError
from t2t.experiments import report
from t2t.experiments.evaluation import evaluate_model
from t2t.experiments.paper_tables import ROW_SETTINGS, TABLES, Row, Table
from t2t.formats.delimited import write_delimited
from t2t.formats.files import UTF_8, write_text
from t2t.formats.folders import require_split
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

WIKIBIO_EXAMPLES = 582_659


def row_of_config(path: Path) -> Row:
    return Row(f"added-{path.parent.name if path.stem == 'config' else path.stem}", read_config(path), {})


def choose_tables(number: str, names: Sequence[str], added: list[Row]) -> dict[str, Table]:
    if number != "all" and number not in TABLES:
        raise InputError(f"There is no table {number!r}. Choose from {', '.join(TABLES)} and all.")
    tables = TABLES if number == "all" else {number: TABLES[number]}
    known = list(dict.fromkeys(row.name for table in tables.values() for row in table.rows))
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no row named {unknown[0]!r} here. Choose from {', '.join(known)}.")
    if len({row.name for row in added}) < len(added):
        raise InputError("Two files of --add have the same name, which also names their row. Rename one.")
    kept = {key: [row for row in table.rows if not names or row.name in names] for key, table in tables.items()}
    return {key: Table(tables[key].title, rows + added) for key, rows in kept.items() if rows}


def settings_for_every_row(config: Path | None) -> dict[str, Any]:
    """A saved configuration also says which row it was, and that part cannot hold for all of them."""
    settings = read_config(config) if config else {}
    if ignored := sorted(ROW_SETTINGS.intersection(settings)):
        log.warning("%s: each row keeps its own %s.", config, ", ".join(ignored))
    return {name: value for name, value in settings.items() if name not in ROW_SETTINGS}


@dataclass
class Reproduction:
    data: Path
    out: Path
    overrides: dict[str, Any]
    placement: Placement
    progress: Progress = no_progress
    encoding: str = UTF_8

    def __post_init__(self) -> None:
        if not self.data.is_dir():
            raise InputError(
                f"{self.data} is not a folder. reproduce needs one with a training split and a split to score."
            )

    @cached_property
    def schema(self) -> Schema:
        given = {
            entry.name: self.overrides[entry.name] for entry in fields(DataSettings) if entry.name in self.overrides
        }
        return Schema.of(DataSettings(**given), encoding=self.encoding)

    @cached_property
    def scored(self) -> Corpus:
        path = split_to_score(self.data, schema=self.schema)
        return usable(read_corpus(path, replace(self.schema, fields=self.training.fields, reads_unseen=True)), path)

    @cached_property
    def counter(self) -> FactCounter:
        return FactCounter(self.scored)

    @cached_property
    def training(self) -> Corpus:
        return read_corpus(require_split(self.data, "train"), self.schema)

    @cached_property
    def fingerprint(self) -> str:
        return self.training.fingerprint() + self.scored.fingerprint()

    def caveat(self) -> str:
        """What a reader must know before setting the measured figures beside the published ones."""
        scored = split_to_score(self.data, schema=self.schema)
        notes = [f"{len(self.training):,} training examples of {self.data.name}, scored on {scored.name}."]
        if len(self.training) != WIKIBIO_EXAMPLES or not self.training.pretokenized:
            notes.append("This is not the whole of WikiBio, so the published figures cannot be compared with these.")
        if self.overrides:
            notes.append("Changed settings: " + ", ".join(f"{k} {v}" for k, v in self.overrides.items()) + ".")
        return " ".join(notes)

    def settings(self, row: Row, run: int) -> Settings:
        """Each run has its own seed, and its own shuffle where records are shuffled."""
        chosen = row.settings | self.overrides
        seed = self.overrides.get("seed", 0) + run
        shuffle = chosen.get("shuffle_records")
        return Settings().updated(
            chosen | {"seed": seed, "shuffle_records": None if shuffle is None else shuffle + run}
        )

    def finished(self, row: Row, run: int) -> dict[str, Any] | None:
        path = self._scores_path(row, run)
        saved = json.loads(path.read_text("utf-8")) if path.exists() else {}
        return saved["scores"] if migrate(saved.get("run", {}), FORMAT_VERSION) == self._identity(row, run) else None

    def scores(self, row: Row, run: int) -> dict[str, Any]:
        if done := self.finished(row, run):
            return done
        settings, path = self.settings(row, run), self._scores_path(row, run)
        log.info("== %s, seed %d", row.name, settings.seed)
        fit(
            self.data,
            path.parent,
            asdict(settings),
            self.placement.hardware,
            encoding=self.encoding,
            resume=True,
            model_class=row.model_class,
            progress=self.progress,
            tries_fast_paths=False,
        )
        scores = evaluate_model(
            load_engine(path.parent, self.placement.for_generation().hardware.exact(), row.model_class),
            self.scored,
            settings.beam,
            resamples=0,
            counter=self.counter,
        )
        write_text(path, json.dumps({"scores": scores, "run": self._identity(row, run)}, indent=2))
        return scores

    def table(self, number: str, table: Table, seeds: int) -> str:
        """Do the runs that are missing, write the reports, and return the Markdown."""
        runs = {row.name: [self.scores(row, run) for run in range(seeds)] for row in table.rows}
        page = report.markdown(table, runs, self.caveat())
        write_text(self.out / f"table-{number}.md", page)
        write_text(self.out / f"table-{number}.tex", report.latex(table, runs))
        write_delimited(self.out / f"table-{number}.csv", report.grid(table, runs))
        report.plot(table, runs, self.out / f"table-{number}.png")
        return page

    @cached_property
    def _sample(self) -> TrainingData:
        return prepare_data(self.data, None, self.overrides, encoding=self.encoding)

    def estimate_seconds(self, row: Row) -> float:
        """One run's training time, from a few real steps."""
        data = self._sample
        settings = self.settings(row, 0)
        model = build_model(settings, data.vocabulary, self.placement.hardware.backend).to(self.placement.device)
        if not list(model.parameters()):
            return 0  # an n-gram model only counts
        learner = Learner(model, data, self.placement, Ranks())
        times = []
        for number, examples in enumerate(itertools.islice(learner.batches(0), 4)):
            start = time.perf_counter()
            learner.learn(number, examples, 0)["loss"].item()
            times.append(time.perf_counter() - start)
        return min(learner.total_steps * sum(times[1:]) / 3, 60 * (settings.max_minutes or math.inf))

    def _scores_path(self, row: Row, run: int) -> Path:
        settings = self.settings(row, run)
        return self.out / row.trained_as / f"seed-{settings.seed}" / f"scores-beam-{settings.beam}.json"

    def _identity(self, row: Row, run: int) -> dict[str, Any]:
        return asdict(self.settings(row, run)) | {"data": self.fingerprint}
