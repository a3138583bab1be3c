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

FORMAT_VERSION = 1
CONFIG = "config.json"


def write_config(path: Path, settings: Settings) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **asdict(settings)}, indent=2) + "\n")


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a saved or hand-written configuration."""
    config = read_json_object(path)
    version = config.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, newer than the {FORMAT_VERSION} that this t2t reads. Upgrade t2t."
        )
    return config


def choose_settings(
    preset: str | None, config: Path | None, overrides: Mapping[str, Any], resumed: Path | None
) -> dict[str, Any]:
    """A preset, then a configuration file, then single settings. A resumed run given neither starts from its own."""
    if resumed and not (preset or config) and (resumed / CONFIG).exists():
        config = resumed / CONFIG
    chosen = preset_settings(preset or DEFAULT_PRESET) | (read_config(config) if config else {})
    return chosen | dict(overrides)
