"""A model on disk: `config.json`, `vocabulary.json` and `model.safetensors`. Loading it runs no pickle."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from t2t.config.merging import CONFIG, read_config, write_config
from t2t.config.settings import Settings
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.formats.files import read_json_object, write_text

VOCABULARY, WEIGHTS = "vocabulary.json", "model.safetensors"


def write_description(folder: Path, settings: Settings, vocabulary: Vocabulary) -> None:
    write_text(folder / VOCABULARY, json.dumps(asdict(vocabulary), ensure_ascii=False))
    write_config(folder / CONFIG, settings)


def read_description(folder: Path) -> tuple[Settings, Vocabulary]:
    for name in (CONFIG, VOCABULARY, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not a trained model: it has no {name}. Pass the folder that train wrote.")
    settings = Settings().updated(read_config(folder / CONFIG))
    with files_of_one_model(folder):
        return settings, Vocabulary(**read_json_object(folder / VOCABULARY))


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
