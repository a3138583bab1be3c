"""Settings from files, and the one rule that merges them with a preset and flags."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from t2t.config.groups import DurationSettings
from t2t.config.migration import FORMAT_VERSION, LATER_SETTINGS, migrate
from t2t.config.presets import DEFAULT_PRESET, preset_settings
from t2t.config.settings import Settings
from t2t.errors import InputError
from t2t.formats import staging
from t2t.formats.files import read_json_object, write_text

CONFIG, PHRASEBOOK = "config.json", "phrasebook.toml"
START_SETTINGS = ("embedding_spread", "unigram_bias")


def template_in(model: Path) -> Path | None:
    """A model may be a phrasebook alone: the file, or a folder with no other part of a model."""
    if model.suffix.lower() == ".toml" and not model.is_dir():
        return model
    is_alone = not any(staging.current(model, name).exists() for name in (CONFIG, "vocabulary.json"))
    return model / PHRASEBOOK if is_alone and (model / PHRASEBOOK).is_file() else None


def config_as_json(settings: Settings, names: Collection[str] | None = None) -> str:
    """Those with these names, or all."""
    kept = {name: value for name, value in asdict(settings).items() if names is None or name in names}
    return json.dumps({"format_version": FORMAT_VERSION, **kept}, indent=2) + "\n"


def write_config(path: Path, settings: Settings, names: Collection[str] | None = None) -> None:
    write_text(path, config_as_json(settings, names))


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a saved or hand-written configuration."""
    config = read_json_object(path)
    version = config.pop("format_version", None)
    if version is None:
        return config
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format_version {version}, newer than the {FORMAT_VERSION} that this t2t reads. Upgrade t2t."
        )
    return migrate(config, version)


def _inherited(folder: Path) -> dict[str, Any]:
    """The settings of a model to start from, less those that the new data should decide."""
    if template_in(folder):
        return dict(preset_settings(DEFAULT_PRESET))
    if not staging.current(folder, CONFIG).is_file():
        raise InputError(f"{folder} is not a trained model: it has no {CONFIG}. Pass the folder that train wrote.")
    own = read_config(staging.current(folder, CONFIG))
    stale = {"max_length", "max_minutes"}
    if own.get("sized_by_data"):
        stale |= {entry.name for entry in fields(DurationSettings)}
        stale |= {"max_table_tokens", "min_tables", "no_repeat", "sampled_words", "tune_search"}
    return {name: value for name, value in own.items() if name not in stale}


def choose_settings(
    preset: str | None,
    config: Path | None,
    overrides: Mapping[str, Any],
    resumed: Path | None,
    start_from: Path | None = None,
) -> dict[str, Any]:
    """A preset, then a configuration file, then single settings. A resumed run given neither starts from its own."""
    if preset and start_from:
        raise InputError("--start-from takes its settings from the old model. Leave --preset out.")
    chosen = _inherited(start_from) if start_from else dict(preset_settings(preset or DEFAULT_PRESET))
    if resumed and staging.latest(resumed, CONFIG).exists():
        own = read_config(staging.latest(resumed, CONFIG))
        # A preset may have gained settings since the run began, or have come to start otherwise.
        kept = (*LATER_SETTINGS, *START_SETTINGS) if preset or config else own
        chosen |= {name: own[name] for name in kept if name in own}
    return chosen | (read_config(config) if config else {}) | dict(overrides)
