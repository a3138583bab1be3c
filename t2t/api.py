"""Training and generation from Python."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from t2t.config.hardware import Hardware, let_openmp_sleep
from t2t.config.merging import choose_settings
from t2t.config.presets import preset_settings
from t2t.data.columns import between_commas
from t2t.data.sources import Input, read_input
from t2t.errors import needing_packages
from t2t.formats.files import UTF_8
from t2t.formats.folders import require_split
from t2t.formats.reading import Source
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.kinds import folders_for
from t2t.inference.loading import load_engine
from t2t.inference.results import Concerns, Result
from t2t.inference.search import search_of
from t2t.progress import ProgressDisplay

if TYPE_CHECKING:
    from t2t.inference.checking import Finding
    from t2t.model.table_to_text import TableToText

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[Mapping[str, Any]]


def _source(data: Data) -> Source:
    return Path(data) if isinstance(data, str | os.PathLike) else data


def _file_or_rows(data: Data) -> Source:
    source = _source(data)
    return require_split(source, "test") if isinstance(source, Path) else source


def _renames(rename: Mapping[str, str] | None) -> list[str]:
    return [f"{theirs}={ours}" for theirs, ours in (rename or {}).items()]


class Model:
    """A trained model, from `load` or `fit`. One can serve several threads, be pickled, and work in a forked child."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def module(self) -> Any:
        """The PyTorch model, loaded on first use, to inspect. `generate` runs on a packed copy of its weights."""
        return self._engine.module()

    def generate(
        self,
        rows: Data,
        *,
        beam: int | None = None,
        n_best: int = 1,
        faithful: bool = False,
        min_length: int = 1,
        max_length: int | None = None,
        batch_size: int = 64,
        sheet: str | None = None,
        require: str | Sequence[str] | None = None,
        max_characters: int | None = None,
        encoding: str = UTF_8,
        keep_flagged: bool = False,
        rename: Mapping[str, str] | None = None,
        vary: bool = False,
    ) -> list[Result]:
        """One result per row. `rows` is a list of dictionaries, a pandas DataFrame, or a file.

        `rename` gives the model's name for each column that has another.
        """
        search = search_of(
            self._engine.settings,
            beam,
            min_length=min_length,
            max_length=max_length,
            faithful=faithful,
            n_best=n_best,
            batch_size=batch_size,
            require=require,
            max_characters=max_characters,
            keep_flagged=keep_flagged,
            vary=vary,
        )
        opened = self._open(rows, sheet, encoding, rename, bool(require))
        corpus = opened.corpus()
        keys = list(itertools.islice(opened.keys(), len(corpus)))
        results = generate(self._engine, corpus, search, keys, is_whole_sheet=isinstance(rows, str | os.PathLike))
        concerns = Concerns()
        concerns.add(results, int((corpus.table_lengths == 0).sum()))
        concerns.warn()
        return list(opened.by_row(results, Result()))

    def check(
        self,
        rows: Data,
        *,
        since: Data | None = None,
        sheet: str | None = None,
        encoding: str = UTF_8,
        rename: Mapping[str, str] | None = None,
    ) -> "list[Finding]":
        """For each row, the fields that its text states with another value, and the text put right if that is sure.

        `since` has the rows as they were when their texts were right. Without it, only learned wording is read.
        """
        from t2t.inference.checking import check, opened

        schema = self._engine.schema(sheet, None, encoding, since is not None, _renames(rename))
        old = None if since is None else opened(_file_or_rows(since), schema)
        return list(check(self._engine, opened(_file_or_rows(rows), schema), old))

    def _open(
        self, rows: Data, sheet: str | None, encoding: str, rename: Mapping[str, str] | None, requires: bool = False
    ) -> Input:
        schema = self._engine.schema(sheet, None, encoding, requires, _renames(rename))
        return read_input(_file_or_rows(rows), schema, with_texts=False)


def load(
    folder: PathLike,
    *,
    backend: str = "auto",
    device: str = "auto",
    precision: str = "auto",
    model_class: "type[TableToText] | None" = None,
    threads: int | None = None,
    text_column: str | None = None,
) -> Model:
    """Open a model folder or a phrasebook. A subclass must be passed again, since a folder never names code to run.

    `text_column` chooses among several kinds of text.
    """
    hardware = Hardware(backend, device, precision, threads)
    return Model(load_engine(folders_for(Path(folder), text_column)[0], hardware, model_class, text_column))


def fit(
    data: Data,
    *,
    out: PathLike = "runs/model",
    preset: str | None = None,
    config: PathLike | None = None,
    valid: Data | None = None,
    sheet: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    backend: str = "auto",
    device: str = "auto",
    precision: str = "auto",
    model_class: "type[TableToText] | None" = None,
    threads: int | None = None,
    encoding: str = UTF_8,
    start_from: PathLike | None = None,
    tensorboard: PathLike | None = None,
    **settings: Any,
) -> Model:
    """Train as `t2t train` does, and return the best model. `settings` are its flags, with underscores."""
    for name in ("columns", "ignore", "more_texts"):
        if isinstance(settings.get(name), list | tuple):
            settings[name] = between_commas(settings[name])
    let_openmp_sleep()
    with needing_packages("Training"):
        from t2t.training import fit as training

    hardware = Hardware(backend, device, precision, threads)
    earlier = Path(start_from) if start_from else None
    training.fit(
        _source(data),
        Path(out),
        choose_settings(preset, Path(config) if config else None, settings, Path(out) if resume else None, earlier),
        hardware,
        valid=None if valid is None else _source(valid),
        sheet=sheet,
        encoding=encoding,
        resume=resume,
        overwrite=overwrite,
        start_from=earlier,
        tensorboard=Path(tensorboard) if tensorboard else None,
        model_class=model_class,
        progress=ProgressDisplay,
    )
    return Model(load_engine(Path(out), hardware.for_generation(), model_class))


def reproduce_table(
    table: str,
    data: PathLike,
    *,
    rows: Sequence[str] = (),
    add: "Mapping[str, type[TableToText]] | None" = None,
    preset: str = "structure-aware",
    seeds: int | None = None,
    out: PathLike = "runs/reproduce",
    config: PathLike | None = None,
    search: PathLike | None = None,
    backend: str = "auto",
    device: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    **settings: Any,
) -> str:
    """Run `t2t reproduce`, and return its Markdown. `add` names subclasses, which get rows with `preset`'s settings.

    Finished runs in `out` are kept, so a class that has changed needs a new name.
    """
    let_openmp_sleep()
    with needing_packages("Training"):
        from t2t.experiments.reproduction import Reproduction, choose_tables, settings_for_every_row
        from t2t.experiments.rows import Row
        from t2t.experiments.tuning import read_grid
        from t2t.model.placement import Placement

    added = [Row(f"added-{name}", preset_settings(preset), {}, kind) for name, kind in (add or {}).items()]
    overrides = settings_for_every_row(Path(config) if config else None) | settings
    placement = Placement(Hardware(backend, device, precision, threads))
    grid = read_grid(Path(search) if search else None)
    work = Reproduction(Path(data), Path(out), overrides, placement, ProgressDisplay, grid=grid)
    with placement.threads():
        return "\n".join(work.table(number, each) for number, each in choose_tables(table, rows, added, seeds).items())
