"""Training and generation from Python."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from t2t.data.sources import Source, read_corpus, require_split
from t2t.inference import generation
from t2t.inference.engine import Engine
from t2t.inference.folder import schema_of
from t2t.inference.loading import load_engine
from t2t.inference.search import search_of
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training import fit as training

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[Mapping[str, Any]]


def _source(data: Data) -> Source:
    return Path(data) if isinstance(data, str | os.PathLike) else data


class Model:
    """A trained model, from `load` or `fit`. One can serve several threads."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def module(self) -> torch.nn.Module:
        """The PyTorch model, to inspect. `generate` runs on a packed copy of its weights."""
        return self._engine.model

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
    ) -> list[generation.Result]:
        """One result per row. `rows` is a list of dictionaries, a pandas DataFrame, or a file."""
        model, source = self._engine.model, _source(rows)
        search = search_of(model.settings, beam, min_length, max_length, faithful)
        source = require_split(source, "test") if isinstance(source, Path) else source
        corpus = read_corpus(source, schema_of(model, sheet), with_texts=False)
        results = generation.generate(self._engine, corpus, search, batch_size, n_best)
        generation.warn_about(generation.concerns(results, corpus))
        return results


def load(
    folder: PathLike,
    *,
    backend: str = "auto",
    device: str = "auto",
    precision: str = "auto",
    model_class: type[TableToText] = TableToText,
) -> Model:
    """Open a model folder. A subclass must be passed again, since a folder never names code to run."""
    return Model(load_engine(Path(folder), Placement(backend, device, precision), model_class))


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
    model_class: type[TableToText] = TableToText,
    **settings: Any,
) -> Model:
    """Train as `t2t train` does, and return the best model. `settings` are its flags, with underscores."""
    chosen = training.choose_settings(preset, Path(config) if config else None, settings, Path(out) if resume else None)
    training.fit(
        _source(data),
        Path(out),
        chosen,
        Placement(backend, device, precision),
        valid=None if valid is None else _source(valid),
        sheet=sheet,
        resume=resume,
        overwrite=overwrite,
        model_class=model_class,
    )
    return load(out, backend=backend, device=device, precision=precision, model_class=model_class)
