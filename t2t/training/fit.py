"""A whole run, from paths and settings to a model folder."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from t2t.data.sources import Source
from t2t.errors import InputError
from t2t.loading import build_model
from t2t.model.folder import CONFIG, read_config
from t2t.model.table_to_text import TableToText
from t2t.presets import DEFAULT_PRESET, preset_settings
from t2t.runtime import Runtime
from t2t.training.data import prepare_data
from t2t.training.run_folder import RunFolder
from t2t.training.trainer import Trainer

log = logging.getLogger(__name__)


def choose_settings(
    preset: str | None, config: Path | None, overrides: Mapping[str, Any], resumed: Path | None
) -> dict[str, Any]:
    """A preset, then a configuration file, then single settings. A resumed run given neither starts from its own."""
    if resumed and not (preset or config) and (resumed / CONFIG).exists():
        config = resumed / CONFIG
    chosen = preset_settings(preset or DEFAULT_PRESET) | (read_config(config) if config else {})
    return chosen | dict(overrides)


def fit(
    source: Source,
    out: Path,
    settings: Mapping[str, Any],
    runtime: Runtime,
    *,
    valid: Source | None = None,
    sheet: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    model_class: type[TableToText] = TableToText,
) -> list[dict[str, float]]:
    """Train, and return the log."""
    started = time.monotonic()
    if runtime.int8:
        raise InputError("--precision int8 is for generation. Train without it, and pass it to generate.")
    folder = RunFolder(out, resume, overwrite)
    backend = runtime.describe()
    data = prepare_data(source, valid, settings, sheet)
    torch.manual_seed(data.settings.seed)
    model = build_model(data.settings, data.vocabulary, runtime.backend, model_class)
    model.start_from(data.train)
    model.to(runtime.device)
    millions = sum(tensor.numel() for tensor in model.state_dict().values()) / 1e6
    log.info(
        "%s\nModel:       %d words, %.1f million parameters", data.describe(), len(data.vocabulary.words), millions
    )
    log.info(backend)
    with folder:
        trainer = Trainer(model, data, folder, runtime, started)
        trainer.run()
    return trainer.position.history
