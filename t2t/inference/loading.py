"""From a model folder to the engine that suits it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from t2t.config.hardware import Hardware, let_openmp_sleep
from t2t.config.merging import template_in
from t2t.errors import needing_packages
from t2t.inference.counts import CountsEngine
from t2t.inference.engine import Engine
from t2t.inference.fast_path import fastest_path
from t2t.inference.folder import (
    Description,
    files_of_one_model,
    read_description,
    read_weights,
    warn_if_class_is_missing,
)
from t2t.inference.runtime import RuntimeEngine


def read_model(path: Path) -> Description:
    """Of a model folder, or of a phrasebook alone."""
    if not (template := template_in(path)):
        return read_description(path)
    from t2t.inference.template import read_template

    return read_template(template)


def load_engine(
    folder: Path, hardware: Hardware, model_class: type[Any] | None = None, text_column: str | None = None
) -> Engine:
    """The runtime where it can run, which leaves torch unimported. Only a template needs to be told `text_column`."""
    description = read_model(folder)
    if description.metadata.is_template:
        description = description._replace(settings=description.settings.updated({"text_column": text_column}))
    warn_if_class_is_missing(folder, description.metadata, model_class)
    if not description.metadata.has_network:
        return CountsEngine(description)
    if description.metadata.planning:
        from t2t.inference.migration import with_phrasebook

        with files_of_one_model(folder):
            description = with_phrasebook(_engine(folder, description, Hardware("cpu", "cpu"), model_class))
    return _engine(folder, description, hardware.exact() if description.book else hardware, model_class)


def _engine(folder: Path, description: Description, hardware: Hardware, model_class: type[Any] | None) -> Engine:
    is_plain = description.settings.system == "liu" and model_class is None
    if is_plain and hardware.backend in ("auto", "cpu") and hardware.surely_on_cpu:
        with files_of_one_model(folder):
            weights = read_weights(folder)
            precision, screen = fastest_path(folder, weights, hardware.precision)
            return RuntimeEngine(description, weights, replace(hardware, precision=precision), screen)
    let_openmp_sleep()
    with needing_packages("Generating with a GPU, another back end or a comparison system"):
        from t2t.inference.pytorch.loading import load_on_torch
    return load_on_torch(folder, description, hardware, model_class)
