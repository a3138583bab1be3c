"""A whole run, from paths and settings to a model folder."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from t2t.config.presets import DEFAULT_PRESET, preset_settings
from t2t.data.sources import Source
from t2t.errors import InputError
from t2t.inference.folder import CONFIG, read_config
from t2t.inference.loading import build_model
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.data import prepare_data
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks
from t2t.training.run_folder import RunFolder
from t2t.training.trainer import Trainer, follow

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
    runtime: Placement,
    *,
    valid: Source | None = None,
    sheet: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    model_class: type[TableToText] = TableToText,
) -> None:
    started = time.monotonic()
    if runtime.int8:
        raise InputError("--precision int8 is for generation. Train without it, and pass it to generate.")
    ranks = Ranks.join(runtime.device)
    folder = RunFolder(out, resume, overwrite) if ranks.leads else None
    settings = ranks.leaders(settings) if resume else settings  # they may have come from the leader's folder
    backend = runtime.describe()
    data = prepare_data(source, valid, settings, sheet)
    if not ranks.all_equal((data.fingerprint, data.settings, data.vocabulary)):
        raise InputError("The ranks have different data or settings. Give every machine the same files and flags.")
    torch.manual_seed(data.settings.seed)
    model = build_model(data.settings, data.vocabulary, runtime.backend, model_class)
    model.start_from(data.train)
    model.to(runtime.device)
    learner = Learner(model, data, runtime, ranks)
    if folder:
        words, size = len(data.vocabulary.words), sum(tensor.numel() for tensor in model.state_dict().values())
        log.info("%s\nModel:       %d words, %.1f million parameters", data.describe(), words, size / 1e6)
        log.info(backend + f", {ranks.count} ranks" * (ranks.count > 1))
        with folder:
            Trainer(learner, data, folder, started).run()
        log.info("The model is in %s", out)
    else:
        follow(learner)
    ranks.wait()
