"""Training a network, with or without a phrasebook."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from t2t.config.hardware import Hardware
from t2t.config.settings import Settings
from t2t.errors import InputError
from t2t.formats.reading import Source
from t2t.inference.folder import name_of_class, warn_if_class_is_missing
from t2t.inference.loading import load_engine
from t2t.model.building import build_model
from t2t.model.placement import Placement, take_over_torch
from t2t.model.table_to_text import TableToText
from t2t.training.board import Board
from t2t.training.data import prepare_data
from t2t.training.fast_path import record_fast_path
from t2t.training.inheritance import take_over_weights
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks
from t2t.training.restarts import how_to_start
from t2t.training.run_folder import RunFolder
from t2t.training.trainer import Progress, Trainer, follow, no_progress

log = logging.getLogger(__name__)


def fit_network(
    source: Source,
    out: Path,
    settings: Mapping[str, Any],
    hardware: Hardware,
    reading: Mapping[str, Any],
    owns_process: bool = False,
    **options: Any,
) -> Settings:
    """`reading` goes to `prepare_data`. A command `owns_process`, and may tune torch for good."""
    if owns_process:
        take_over_torch(hardware)
    placement = Placement(hardware)
    with placement.threads():
        return _fit(source, out, settings, placement, reading, **options)


def _fit(
    source: Source,
    out: Path,
    settings: Mapping[str, Any],
    placement: Placement,
    reading: Mapping[str, Any],
    *,
    valid: Source | None = None,
    resume: bool = False,
    overwrite: bool = False,
    start_from: Path | None = None,
    tensorboard: Path | None = None,
    model_class: type[TableToText] | None = None,
    progress: Progress = no_progress,
    tries_fast_paths: bool = True,
) -> Settings:
    started = time.monotonic() - (reading["rows"].seconds if reading["rows"] else 0)
    earlier = reading["earlier"]
    start = how_to_start(out, Ranks.join(placement.device), resume, overwrite)
    ranks, resume, overwrite, _ = start
    folder = RunFolder(out, resume, overwrite) if ranks.leads else None
    settings = ranks.leaders(settings) if resume else settings  # they may have come from the leader's folder
    placement.describe()  # so that a back end that cannot run is refused before the data is read
    resumed = ranks.leaders(folder.saved_vocabulary() if folder else None) if resume else None
    data = prepare_data(source, valid, settings, resumed=resumed, **reading)
    if trained_before := resumed[1] if resumed else earlier and earlier.metadata:
        warn_if_class_is_missing(start_from or out, trained_before, model_class)
    data.metadata = replace(data.metadata, model_class=name_of_class(model_class))
    if not ranks.all_equal((data.fingerprint, data.settings, data.vocabulary.words, data.vocabulary.fields)):
        raise InputError("The ranks have different data or settings. Give every machine the same files and flags.")
    placement = placement.for_training(data.settings)
    torch.manual_seed(data.settings.seed)
    model = build_model(data.settings, data.vocabulary, placement.hardware.backend, model_class)
    model.start_from(data.examples)
    if start_from and earlier.metadata.has_network:
        take_over_weights(model, start_from, earlier.vocabulary)
    model.to(placement.device)
    learner = Learner(model, data, placement, ranks)
    if folder:
        words = len(data.vocabulary.words)
        size = sum(tensor.numel() for tensor in model.state_dict().values())
        log.info("%s\nModel:       %d words, %.1f million parameters", data.describe(), words, size / 1e6)
        log.info(placement.describe() + (f", {ranks.count} ranks" if ranks.count > 1 else ""))
        with closing(Board(tensorboard)) if tensorboard else nullcontext() as board, folder:
            start.mark(folder.path)
            with closing(Trainer(learner, data, folder, started)) as trainer:
                trainer.run(progress, board)
            writes_freely = type(model) is TableToText and not (data.plans or data.settings.labeller_only)
            if tries_fast_paths and writes_freely and data.valid:
                record_fast_path(folder.path, data.train, data.valid, placement.hardware.threads)
            folder.publish()
            if data.plans:
                from t2t.training.report import report

                engine = load_engine(out, placement.for_generation().hardware, model_class)
                log.info(report(engine, data.plans.study))
        log.info("The model is in %s", out)
    else:
        follow(learner)
    ranks.wait()
    return data.settings
