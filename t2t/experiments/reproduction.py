"""From the number of one of the papers' tables to its reports."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from t2t.config.groups import DataSettings
from t2t.config.merging import read_config
from t2t.config.settings import Settings
from t2t.errors import InputError
from t2t.experiments import corpus_statistics, report, side_by_side
from t2t.experiments.corpora import Corpora
from t2t.experiments.paper_tables import STATISTICS, TABLES, Split, Table
from t2t.experiments.rows import ROW_SETTINGS, Row
from t2t.experiments.runs import Runs
from t2t.experiments.tuning import Grid, best_of, candidates
from t2t.formats.delimited import write_delimited
from t2t.formats.files import UTF_8, write_text
from t2t.model.placement import Placement
from t2t.training.trainer import Progress, no_progress

log = logging.getLogger(__name__)

WIKIBIO_EXAMPLES = 582_659


class Pending(NamedTuple):
    """What is left to do for a row."""

    name: str
    to_do: int
    runs: int
    seconds: float  # of training


def row_of_config(path: Path) -> Row:
    return Row(f"added-{path.parent.name if path.stem == 'config' else path.stem}", read_config(path))


def choose_tables(number: str, names: Sequence[str], added: list[Row], seeds: int | None) -> dict[str, Table]:
    """The statistics are the table without rows. A sweep takes no added ones."""
    every = {STATISTICS: Table("Paper 1, Table 1: the corpus", [], 0)} | TABLES
    if number != "all" and number not in every:
        raise InputError(f"There is no table {number!r}. Choose from {', '.join(every)} and all.")
    tables = every if number == "all" else {number: every[number]}
    known = list(dict.fromkeys(row.name for table in tables.values() for row in table.rows))
    if unknown := [name for name in names if name not in known]:
        cure = f"Choose from {', '.join(known)}." if known else "This table has none, so leave --rows out."
        raise InputError(f"There is no row named {unknown[0]!r} here. {cure}")
    if len({row.name for row in added}) < len(added):
        raise InputError("Two files of --add have the same name, which also names their row. Rename one.")
    chosen = {}
    for key, table in tables.items():
        rows = [row for row in table.rows if not names or row.name in names]
        if rows or not names:
            more = added if rows and table.split == "test" else []
            chosen[key] = table._replace(rows=rows + more, seeds=seeds or table.seeds)
    return chosen


def settings_for_every_row(config: Path | None) -> dict[str, Any]:
    """A saved configuration also says which row it was, and that part cannot hold for all of them."""
    settings = read_config(config) if config else {}
    if ignored := sorted(ROW_SETTINGS.intersection(settings)):
        log.warning("%s: each row keeps its own %s.", config, ", ".join(ignored))
    return {name: value for name, value in settings.items() if name not in ROW_SETTINGS}


class Reproduction:
    def __init__(
        self,
        data: Path,
        out: Path,
        overrides: dict[str, Any],
        placement: Placement,
        progress: Progress = no_progress,
        encoding: str = UTF_8,
        grid: Grid | None = None,
    ) -> None:
        of_reading = {"field_names", "validate_every", *(entry.name for entry in fields(DataSettings))}
        reading = Settings(**{name: value for name, value in overrides.items() if name in of_reading})
        self.corpora = Corpora(data, reading, encoding)
        self.runs = Runs(self.corpora, out, overrides, placement, progress)
        self.out = out
        self.grid = grid or {}

    def tuned(self, row: Row) -> Row:
        """With the grid's best values. The search's winner is also the row's first run."""
        return best_of(self.runs, candidates(row, self.grid))

    def table(self, number: str, table: Table) -> str:
        """Do the runs that are missing, write the reports, and return the Markdown."""
        stem = self.out / f"table-{number}"
        if number == STATISTICS:
            cells = corpus_statistics.cells(self.corpora)
            self.out.mkdir(parents=True, exist_ok=True)
            return self._write(stem, table.title, "Means over the examples.", cells, cells)
        tuned = {row.name: self.tuned(row) for row in table.rows}
        scores = {
            name: [self.runs.scores(row, run, table.split) for run in range(table.seeds)] for name, row in tuned.items()
        }
        systems = {name: self.runs.system(row, 0, table.split) for name, row in tuned.items()}
        write_text(Path(f"{stem}.html"), side_by_side.page(table.title, systems))
        report.plot(table, scores, Path(f"{stem}.png"))
        chosen = {name: {key: row.varied[key] for key in self.grid if key in row.varied} for name, row in tuned.items()}
        note = f"{report.legend(table)} {self.caveat(table.split)}"
        cells = report.with_chosen_values(report.cells(table, scores), chosen)
        return self._write(
            stem, table.title, note, cells, report.with_chosen_values(report.grid(table, scores), chosen)
        )

    def _write(self, stem: Path, title: str, note: str, cells: report.Cells, figures: report.Cells) -> str:
        page = f"## {title}\n\n{note}\n\n{report.markdown(cells)}"
        write_text(Path(f"{stem}.md"), page)
        write_text(Path(f"{stem}.tex"), report.latex(cells))
        write_delimited(Path(f"{stem}.csv"), figures)
        return page

    def caveat(self, split: Split = "test") -> str:
        """What a reader must know before setting the measured figures beside the published ones."""
        corpora, overrides = self.corpora, self.runs.overrides
        notes = [
            f"{len(corpora.train):,} training examples of {corpora.folder.name}, scored on {corpora.name_of(split)}."
        ]
        if len(corpora.train) != WIKIBIO_EXAMPLES or not corpora.train.pretokenized:
            notes.append("This is not the whole of WikiBio, so the published figures cannot be compared with these.")
        if overrides:
            notes.append("Changed settings: " + ", ".join(f"{k} {v}" for k, v in overrides.items()) + ".")
        if self.grid:
            notes.append("Searched: " + ", ".join(f"{k} in {v}" for k, v in self.grid.items()) + ".")
        return " ".join(notes)

    def pending(self, tables: dict[str, Table]) -> Iterator[Pending]:
        """For each distinct row. A model that several share counts for the first."""
        trained: set[Path] = set()
        by_seeds = sorted(tables.values(), key=lambda table: table.seeds)
        distinct = {row.name: (row, table) for table in by_seeds for row in table.rows}
        for row, table in distinct.values():
            options = candidates(row, self.grid)
            search: list[tuple[Row, int, Split]] = [(each, 0, "valid") for each in options if len(options) > 1]
            is_decided = all(self.runs.is_done(*trial) for trial in search)
            winner = self.tuned(row) if is_decided else options[0]
            steps = search + [(winner, run, table.split) for run in range(table.seeds)]
            folders = {self.runs.folder(each, run) for each, run, _ in steps}
            to_do = {
                self.runs.folder(each, run) for each, run, split in steps if not self.runs.is_done(each, run, split)
            }
            fresh = to_do - trained
            trained |= folders
            yield Pending(
                row.name, len(to_do), len(folders), len(fresh) * self.runs.estimate_seconds(row) if fresh else 0
            )
