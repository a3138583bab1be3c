"""A whole run, from paths and settings to a model folder. Only a network needs torch, so it is imported for one."""

import logging
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from t2t.config.groups import LossSettings, ModelSettings, TrainingSettings
from t2t.config.hardware import Hardware
from t2t.config.merging import CONFIG, choose_settings
from t2t.config.presets import DEFAULT_PRESET, preset_settings
from t2t.config.settings import Settings
from t2t.data.columns import between_commas, names_in
from t2t.errors import InputError, needing_packages
from t2t.formats.files import UTF_8
from t2t.formats.reading import Source
from t2t.inference.descriptions import carry_descriptions
from t2t.inference.kinds import further_folders
from t2t.inference.loading import load_engine, read_model
from t2t.training.data import Prepared, data_without_network, prepare_rows
from t2t.training.run_folder import RunFolder
from t2t.training.unfinished import Start, has_not_begun, remembered, unfinished_start

log = logging.getLogger(__name__)

SIZES = ("hidden_size", "word_size", "learning_rate", "batch_size", "epochs", "max_steps")


def fit(source: Source, out: Path, settings: Mapping[str, Any], hardware: Hardware, **options: Any) -> None:
    """A model of the text column, and one inside it for each further one. None of them reads another's texts."""
    old, resume = options.get("start_from"), options.get("resume", False)
    if start := unfinished_start(out, settings) if resume else None:
        old, settings = old or start.start_from, start.settings
    if old and out.exists() and out.samefile(old):
        raise InputError("--start-from leaves the old model as it is. Choose another --out.")
    earlier = further_folders(old, read_model(old).settings.more_texts) if old else {}
    further = further_folders(out, settings.get("more_texts"))
    if further and not (isinstance(source, Path) or hasattr(source, "columns")):
        source = list(source)

    def fit_one(folder: Path, chosen: Mapping[str, Any], start_from: Path | None) -> Settings:
        own: dict[str, Any] = options | {"start_from": start_from}
        if start and has_not_begun(folder):
            own |= {"resume": False, "overwrite": True}
        fitted = _fit_one(source, folder, chosen, hardware, **own)
        if start_from:
            carry_descriptions(start_from, folder)
        return fitted

    with remembered(old and Start(old, settings), [out, *further.values()], resume, options.get("overwrite", False)):
        first = fit_one(out, settings, old)
        for name, folder in further.items():
            log.info("\nText column: %s", name)
            others = [first.text_column or "", *(each for each in further if each != name), *names_in(first.ignore)]
            own = {"text_column": name, "more_texts": None, "ignore": None if first.columns else between_commas(others)}
            resumed = folder if resume and not start else None
            inherited = choose_settings(None, None, {}, resumed, earlier.get(name))
            is_settled = name in earlier or (resumed and (folder / CONFIG).exists())
            lengths = {each: settings[each] for each in ("epochs", "max_steps") if each in settings and not resumed}
            fit_one(folder, dict(inherited | lengths if is_settled else settings) | own, earlier.get(name))


def _asks_for_a_network(given: Mapping[str, Any]) -> bool:
    """As a size, a rate or a number of steps does, and any change to how `default` builds and trains one."""
    usual, own = Settings().updated(preset_settings(DEFAULT_PRESET)), Settings().updated(given)
    names = [entry.name for group in (ModelSettings, LossSettings, TrainingSettings) for entry in fields(group)]
    is_changed = any(
        getattr(own, name) != getattr(usual, name) for name in (*names, "shuffle_records") if name != "seed"
    )
    return is_changed or not own.planning or any(given.get(name) for name in SIZES) or "WORLD_SIZE" in os.environ


def _fit_one(
    source: Source,
    out: Path,
    settings: Mapping[str, Any],
    hardware: Hardware,
    *,
    sheet: str | None = None,
    encoding: str = UTF_8,
    resume: bool = False,
    overwrite: bool = False,
    start_from: Path | None = None,
    **options: Any,
) -> Settings:
    if hardware.int8:
        raise InputError("--precision int8 is for generation. Train without it, and pass it to generate.")
    earlier = read_model(start_from) if start_from else None
    has_writer = start_from and earlier and earlier.book and not options.get("model_class")
    writer = load_engine(start_from, Hardware("cpu", "cpu")) if start_from and has_writer else None
    rows = None
    if not (options.get("model_class") or _asks_for_a_network(settings)):
        folder = RunFolder(out, resume, overwrite)
        resumed = folder.saved_vocabulary() if resume else None
        rows = prepare_rows(source, settings, sheet, resumed, encoding, earlier, writer)
        # A model that goes on keeps its way of choosing, so that its rows keep their texts.
        kept = resumed[1] if resumed else earlier and rows.wording and rows.wording.is_inherited and earlier.metadata
        if rows.wording and rows.study and not (kept.has_network if kept else rows.study.network_helps):
            for name in filter(options.get, ("valid", "tensorboard")):
                log.warning("--%s is for a network, and none is trained. --epochs N would train one.", name)
            return _save_without_network(rows, folder)
    with needing_packages("Training a network"):
        from t2t.training.network import fit_network
    reading = {"sheet": sheet, "encoding": encoding, "earlier": earlier, "writer": writer, "rows": rows}
    return fit_network(
        source, out, settings, hardware, reading, resume=resume, overwrite=overwrite, start_from=start_from, **options
    )


def _save_without_network(rows: Prepared, folder: RunFolder) -> Settings:
    from t2t.training.report import report

    assert rows.study
    data = data_without_network(rows)
    log.info("%s\nModel:       a phrasebook, with no network. --epochs N would train one.", data.describe())
    with folder:
        folder.save_without_network(data.description, rows.given)
        log.info(report(load_engine(folder.out, Hardware("cpu", "cpu")), rows.study))
    log.info("The model is in %s", folder.out)
    return data.settings
