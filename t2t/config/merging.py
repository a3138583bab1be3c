"""Settings from files, and the one rule that merges them with a preset and flags."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from t2t.config.presets import DEFAULT_PRESET, preset_settings
from t2t.config.settings import Settings
from t2t.errors import InputError
from t2t.formats.files import read_json_object, write_text

FORMAT_VERSION = 2
CONFIG = "config.json"
# The settings that version 1 lacked, with the values that give its behaviour.
AS_IN_VERSION_1 = {
    "key": None,
    "columns": None,
    "ignore": None,
    "sampled_words": 0,
    "planning": False,
    "grounded": False,
    "fewest_examples": Settings.fewest_examples,
}


def write_config(path: Path, settings: Settings) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **asdict(settings)}, indent=2) + "\n")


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
    config.pop("plainness", None)  # some folders of version 2 have it, and it has no meaning
    return AS_IN_VERSION_1 | config


def choose_settings(
    preset: str | None, config: Path | None, overrides: Mapping[str, Any], resumed: Path | None
) -> dict[str, Any]:
    """A preset, then a configuration file, then single settings. A resumed run given neither starts from its own."""
    chosen = dict(preset_settings(preset or DEFAULT_PRESET))
    if resumed and (resumed / CONFIG).exists():
        own = read_config(resumed / CONFIG)
        # A preset may have gained settings since the run began.
        chosen |= {name: own[name] for name in AS_IN_VERSION_1 if name in own} if preset or config else own
    return chosen | (read_config(config) if config else {}) | dict(overrides)
