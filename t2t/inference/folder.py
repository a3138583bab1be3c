"""A model on disk: `config.json`, `vocabulary.json` and `model.safetensors`. Loading it runs no pickle."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np

from t2t.config.merging import CONFIG, read_config, write_config
from t2t.config.settings import Settings
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.formats.files import read_json_object, write_text
from t2t.formats.staging import current
from t2t.formats.tensors import read_tensors

log = logging.getLogger(__name__)

VOCABULARY, WEIGHTS = "vocabulary.json", "model.safetensors"


def write_description(folder: Path, settings: Settings, vocabulary: Vocabulary) -> None:
    """The configuration comes first, since it marks the other files as t2t's."""
    write_config(folder / CONFIG, settings)
    write_text(folder / VOCABULARY, json.dumps(asdict(vocabulary), ensure_ascii=False))


def read_description(folder: Path) -> tuple[Settings, Vocabulary]:
    for name in (CONFIG, VOCABULARY, WEIGHTS):
        if not current(folder, name).is_file():
            raise InputError(f"{folder} is not a trained model: it has no {name}. Pass the folder that train wrote.")
    settings = Settings().updated(read_config(current(folder, CONFIG)))
    with files_of_one_model(folder):
        return settings, Vocabulary(**read_json_object(current(folder, VOCABULARY)))


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    weights = read_tensors(current(folder, WEIGHTS), "numpy").tensors
    for name, array in weights.items():
        if not np.isfinite(array).all():
            raise InputError(f"{folder / WEIGHTS} is damaged: {name} is not finite. Copy it again, or train again.")
    return weights


def name_of_class(model_class: type | None) -> str | None:
    """Of a researcher's subclass. The name is only ever shown, and never imported."""
    if model_class is None or model_class.__module__.startswith("t2t."):
        return None
    return f"{model_class.__module__}.{model_class.__qualname__}"


def warn_if_class_is_missing(folder: Path, vocabulary: Vocabulary, model_class: type | None) -> None:
    if vocabulary.model_class and not name_of_class(model_class):
        log.warning(
            "%s was trained as %s, and now runs as the base class. From Python, pass that class as model_class.",
            folder,
            vocabulary.model_class,
        )


@contextmanager
def files_of_one_model(folder: Path) -> Iterator[None]:
    """Explain the errors of putting together parts that do not fit."""
    try:
        yield
    except InputError:
        raise
    except (RuntimeError, TypeError, ValueError) as error:
        cause = str(error).splitlines()[-1].strip()
        raise InputError(f"The files in {folder} do not belong to one model of this class: {cause}") from None
