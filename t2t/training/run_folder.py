"""The folder that a run writes: the model, the log, and the state for resuming."""

import itertools
import json
import logging
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from t2t.config.merging import CONFIG, read_config
from t2t.config.migration import FORMAT_VERSION, migrate
from t2t.config.settings import RESUMABLE, Settings, flag
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.formats import staging
from t2t.formats.files import read_json_object, replacing, write_text
from t2t.formats.tensors import read_tensors, write_tensors
from t2t.inference.fast_path import FAST
from t2t.inference.folder import (
    PHRASEBOOK,
    VOCABULARY,
    WEIGHTS,
    Description,
    Metadata,
    read_vocabulary,
    write_description,
)

if TYPE_CHECKING:  # a model without a network is saved without torch
    from t2t.training.step import TrainingStep

log = logging.getLogger(__name__)

LAST, LOG, PLOT = "last.safetensors", "metrics.jsonl", "metrics.png"
NETWORK_FILES = (WEIGHTS, FAST, LAST, LOG, PLOT)
FILES = (CONFIG, VOCABULARY, PHRASEBOOK, *NETWORK_FILES)


@dataclass
class Position:
    """How far a run has come."""

    fingerprint: str
    settings: dict[str, Any]
    step: int = 0
    seconds: float = 0.0
    best_score: float | None = None
    stale_validations: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


class RunFolder:
    """While entered, no other run can write the folder. A run that replaces a model works beside it until it ends."""

    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        if resume and overwrite:
            raise InputError("--resume and --overwrite contradict each other. Pass one of them.")
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, but --out names a folder. Choose another.")
        self.out = path
        self.path = path  # where the run writes
        self.resume = resume
        self.overwrite = overwrite
        self.lock = filelock.FileLock(path / ".lock", timeout=0)
        self._refuse_to_lose_anything()

    def __enter__(self) -> "RunFolder":
        self.out.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire()
        except filelock.Timeout:
            raise InputError(f"Another run is writing {self.out}. Wait for it, or choose another --out.") from None
        try:
            self._prepare()
        except BaseException:
            self.lock.release()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.lock.release()

    def _prepare(self) -> None:
        self._refuse_to_lose_anything()
        staging.finish(self.out)
        for name in NETWORK_FILES if self.saved_without_network() else ():  # of the model before, after a kill
            (self.out / name).unlink(missing_ok=True)
        continues = self.resume and staging.latest(self.out, LAST).exists()
        if not continues and any((self.out / name).exists() for name in (WEIGHTS, LAST, PHRASEBOOK, staging.NEXT)):
            staging.begin(self.out)
            if self.resume and (self.out / PHRASEBOOK).exists() and self.saved_without_network():
                shutil.copyfile(self.out / PHRASEBOOK, self.out / staging.NEXT / PHRASEBOOK)
        self.path = staging.latest(self.out, LAST).parent

    def save_without_network(self, description: Description, given: Collection[str]) -> None:
        """It appears whole or not at all. It keeps only the `given` settings, since a size would ask for a network."""
        if self.resume and self.saved_without_network():
            saved = Settings().updated(read_config(self.out / CONFIG))
            self._refuse_other_settings(asdict(saved), asdict(description.settings))
        if self.path == self.out:
            staging.begin(self.out)
            self.path = self.out / staging.NEXT
        write_description(self.path, description, given)
        self.publish()

    def publish(self) -> None:
        if self.path != self.out:
            self._keep_edits()
            lacking = [name for name in FILES if not (self.path / name).exists()]
            staging.commit(self.out)
            for name in lacking:
                (self.out / name).unlink(missing_ok=True)
            self.path = self.out

    def _keep_edits(self) -> None:
        """A copy of an edited phrasebook that is about to be replaced."""
        old, new = self.out / PHRASEBOOK, self.path / PHRASEBOOK
        if not old.exists() or (new.exists() and new.read_bytes() == old.read_bytes()):
            return
        with suppress(InputError, FileNotFoundError, UnicodeError):
            if old.read_text("utf-8-sig") == read_json_object(self.out / VOCABULARY).get("phrasebook"):
                return
        names = (self.out / f"phrasebook.edited-{number}.toml" for number in itertools.count(1))
        kept = next(name for name in names if not name.exists())
        with replacing(kept) as partial:
            shutil.copyfile(old, partial)
        log.warning("The phrasebook that you edited is kept as %s. --start-from would have carried its edits on.", kept)

    def _refuse_to_lose_anything(self) -> None:
        present = [name for name in FILES if staging.current(self.out, name).exists()]
        if present and not self._holds_a_run():
            raise InputError(
                f"{self.out} has a {present[0]} that is not part of a t2t model, and training would replace it. "
                "Move it, or choose another --out."
            )
        if present and not (self.resume or self.overwrite):
            raise InputError(
                f"{self.out} holds an earlier run. Pass --resume to continue it, --overwrite to replace it, "
                "or another --out."
            )
        has_lost_its_state = WEIGHTS in present and LAST not in present and not (self.out / staging.NEXT).exists()
        was_killed_in_first_save = LOG in present and not staging.current(self.out, LOG).stat().st_size
        if self.resume and has_lost_its_state and not (was_killed_in_first_save or self.saved_without_network()):
            raise InputError(
                f"{self.out} has a model but no {LAST} to resume from. To train on from it, pass "
                f"--start-from {self.out} and another --out. To replace it, pass --overwrite."
            )

    def _holds_a_run(self) -> bool:
        with suppress(InputError, FileNotFoundError):
            if "format_version" in read_json_object(staging.current(self.out, CONFIG)):
                return True
        with suppress(InputError, FileNotFoundError):
            return "position" in read_tensors(staging.current(self.out, LAST), "numpy").metadata
        return False

    def saved_vocabulary(self) -> tuple[Vocabulary, Metadata] | None:
        if all(staging.latest(self.out, name).exists() for name in (LAST, VOCABULARY)):
            return read_vocabulary(staging.latest(self.out, VOCABULARY))
        return self.saved_without_network()

    def saved_without_network(self) -> tuple[Vocabulary, Metadata] | None:
        path = staging.current(self.out, VOCABULARY)
        saved = read_vocabulary(path) if path.exists() else None
        return saved if saved and not saved[1].has_network else None

    def save_weights(self, step: "TrainingStep") -> None:
        write_tensors(self.path / WEIGHTS, step.weights())

    def save_state(self, step: "TrainingStep", position: Position) -> None:
        """One file holds all that resuming needs, so a kill cannot leave its parts at different steps."""
        write_tensors(self.path / LAST, step.state_dict(), {"position": json.dumps(asdict(position))})
        self._write_log(position)

    def describe(self, description: Description, position: Position) -> None:
        write_description(self.path, description)
        self._write_log(position)

    def _write_log(self, position: Position) -> None:
        write_text(self.path / LOG, "".join(json.dumps(entry) + "\n" for entry in position.history))

    def restore(self, step: "TrainingStep", fresh: Position, was_trimmed: bool = False) -> Position:
        """Continue from the last checkpoint, or from the start if there is none."""
        if not (self.path / LAST).exists():
            return fresh
        tensors, metadata = read_tensors(self.path / LAST)
        position = Position(**json.loads(metadata["position"]))
        if was_trimmed:
            position.fingerprint = fresh.fingerprint
        if position.fingerprint != fresh.fingerprint:
            raise InputError(f"Cannot resume {self.out}: the data has changed. Use the same data, or --overwrite.")
        self._refuse_other_settings(migrate(position.settings, FORMAT_VERSION), fresh.settings)
        step.load_state_dict(tensors)
        return position

    def _refuse_other_settings(self, saved: dict[str, Any], fresh: dict[str, Any]) -> None:
        for name, value in fresh.items():
            if name not in RESUMABLE and value != saved[name]:
                raise InputError(
                    f"Cannot resume {self.out}: {flag(name)} was {saved[name]} and is now {value}. "
                    "Use the same settings, or --overwrite."
                )

    def plot(self, history: list[dict[str, float]]) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 3.5), layout="constrained")
        panels = {"loss per token": ["loss", "valid_loss"], "BLEU": ["valid_bleu", "valid_bleu_tokens"]}
        for axes, (title, names) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            for name in names:
                if points := [(entry["step"], entry[name]) for entry in history if name in entry]:
                    axes.plot(*zip(*points, strict=True), ".-", label=name)
                    axes.legend()
            axes.set(xlabel="step", title=title)
        with replacing(self.path / PLOT) as partial:
            figure.savefig(partial)
