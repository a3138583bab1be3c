"""A whole run, from paths and settings to a model folder."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from t2t.config.hardware import Hardware
from t2t.config.merging import CONFIG, choose_settings
from t2t.config.settings import Settings
from t2t.data.columns import between_commas, names_in
from t2t.errors import InputError
from t2t.formats.files import UTF_8
from t2t.formats.reading import Source
from t2t.inference.folder import name_of_class, read_description, warn_if_class_is_missing
from t2t.inference.kinds import further_folders
from t2t.inference.loading import load_engine
from t2t.model.building import build_model
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.board import Board
from t2t.training.data import prepare_data
from t2t.training.fast_path import record_fast_path
from t2t.training.inheritance import take_over_weights
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks
from t2t.training.report import report
from t2t.training.restarts import how_to_start
from t2t.training.run_folder import RunFolder
from t2t.training.trainer import Progress, Trainer, follow, no_progress

log = logging.getLogger(__name__)


def fit(source: Source, out: Path, settings: Mapping[str, Any], placement: Placement, **options: Any) -> None:
    """A model of the text column, and one inside it for each further one. None of them reads another's texts."""
    further = further_folders(out, settings.get("more_texts"))
    if further and not (isinstance(source, Path) or hasattr(source, "columns")):
        source = list(source)
    first = _fit_one(source, out, settings, placement, **options)
    old = options.get("start_from")
    earlier = further_folders(old, read_description(old).settings.more_texts) if old else {}
    for name, folder in further.items():
        log.info("\nText column: %s", name)
        others = [first.text_column or "", *(each for each in further if each != name), *names_in(first.ignore)]
        own = {"text_column": name, "more_texts": None, "ignore": None if first.columns else between_commas(others)}
        resumed = folder if options.get("resume") else None
        inherited = choose_settings(None, None, {}, resumed, earlier.get(name))
        is_settled = name in earlier or (resumed and (folder / CONFIG).exists())
        lengths = {each: settings[each] for each in ("epochs", "max_steps") if each in settings and not resumed}
        chosen = inherited | lengths if is_settled else settings
        options["start_from"] = earlier.get(name)
        _fit_one(source, folder, dict(chosen) | own, placement, **options)


def _fit_one(
    source: Source,
    out: Path,
    settings: Mapping[str, Any],
    placement: Placement,
    *,
    valid: Source | None = None,
    sheet: str | None = None,
    encoding: str = UTF_8,
    resume: bool = False,
    overwrite: bool = False,
    start_from: Path | None = None,
    tensorboard: Path | None = None,
    model_class: type[TableToText] | None = None,
    progress: Progress = no_progress,
    tries_fast_paths: bool = True,
) -> Settings:
    started = time.monotonic()
    if placement.hardware.int8:
        raise InputError("--precision int8 is for generation. Train without it, and pass it to generate.")
    if start_from and out.exists() and out.samefile(start_from):
        raise InputError("--start-from leaves the old model as it is. Choose another --out.")
    earlier = read_description(start_from) if start_from else None
    writer = (
        load_engine(start_from, Hardware("cpu", "cpu"))
        if start_from and earlier and earlier.book and not model_class
        else None
    )
    start = how_to_start(out, Ranks.join(placement.device), resume, overwrite)
    ranks, resume, overwrite, _ = start
    folder = RunFolder(out, resume, overwrite) if ranks.leads else None
    settings = ranks.leaders(settings) if resume else settings  # they may have come from the leader's folder
    placement.describe()  # so that a back end that cannot run is refused before the data is read
    resumed = ranks.leaders(folder.saved_vocabulary() if folder else None) if resume else None
    data = prepare_data(source, valid, settings, sheet, resumed, encoding, earlier, writer)
    if trained_before := resumed[1] if resumed else earlier and earlier.metadata:
        warn_if_class_is_missing(start_from or out, trained_before, model_class)
    data.metadata = replace(data.metadata, model_class=name_of_class(model_class))
    if not ranks.all_equal((data.fingerprint, data.settings, data.vocabulary.words, data.vocabulary.fields)):
        raise InputError("The ranks have different data or settings. Give every machine the same files and flags.")
    placement = placement.for_training(data.settings)
    torch.manual_seed(data.settings.seed)
    model = build_model(data.settings, data.vocabulary, placement.hardware.backend, model_class)
    model.start_from(data.examples)
    if start_from and earlier:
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
                engine = load_engine(out, placement.for_generation().hardware, model_class)
                log.info(report(engine, data.plans.undescribed, data.valid, data.plans.left_out))
        log.info("The model is in %s", out)
    else:
        follow(learner)
    ranks.wait()
    return data.settings
