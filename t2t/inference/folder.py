"""A model on disk: `config.json`, `vocabulary.json` and `model.safetensors`. Loading it runs no pickle."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from t2t.config.settings import Settings
from t2t.data.columns import Schema
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.formats.files import open_text, write_text
from t2t.model.base import TextModel
from t2t.model.table_to_text import TableToText
from t2t.training.tensor_files import read_tensors

FORMAT_VERSION = 1
CONFIG, VOCABULARY, WEIGHTS = "config.json", "vocabulary.json", "model.safetensors"


def write_description(folder: Path, settings: Settings, vocabulary: Vocabulary) -> None:
    write_text(folder / VOCABULARY, json.dumps(asdict(vocabulary), ensure_ascii=False))
    write_text(folder / CONFIG, json.dumps({"format_version": FORMAT_VERSION, **asdict(settings)}, indent=2) + "\n")


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a saved or hand-written configuration."""
    config = _read_object(path)
    version = config.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, newer than the {FORMAT_VERSION} that this t2t reads. Upgrade t2t."
        )
    return config


def load_model(folder: Path, build: Callable[[Settings, Vocabulary], TextModel] = TableToText) -> TextModel:
    for name in (CONFIG, VOCABULARY, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not a trained model: it has no {name}. Pass the folder that train wrote.")
    settings, vocabulary = Settings().updated(read_config(folder / CONFIG)), _read_object(folder / VOCABULARY)
    weights, _ = read_tensors(folder / WEIGHTS)
    try:
        model = build(settings, Vocabulary(**vocabulary))
        model.load_state_dict(weights)
    except (RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[-1].strip()
        raise InputError(f"The files in {folder} do not belong to one model of this class: {cause}") from None
    return model.eval()


def schema_of(model: TextModel, sheet: str | None = None, text_column: str | None = None) -> Schema:
    """How this model's input files are read."""
    settings, vocabulary = model.settings, model.vocabulary
    return Schema(
        text_column or settings.text_column, vocabulary.fields, settings.field_names, vocabulary.pretokenized, sheet
    )


def _read_object(path: Path) -> dict[str, Any]:
    with open_text(path) as file:
        try:
            content = json.load(file)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is truncated or is not JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold one JSON object.")
    return content
