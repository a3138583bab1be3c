"""The folder that a run writes: the model, the log, and the state for resuming."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import filelock

from t2t.config.merging import AS_IN_VERSION_1, CONFIG
from t2t.config.settings import RESUMABLE, flag
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.formats.files import read_json_object, replacing, write_text
from t2t.formats.tensors import read_tensors, write_tensors
from t2t.inference.folder import VOCABULARY, WEIGHTS, files_of_one_model
from t2t.training.step import TrainingStep

LAST, LOG, PLOT = "last.safetensors", "metrics.jsonl", "metrics.png"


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
    """While entered, no other run can write the folder."""

    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        if resume and overwrite:
            raise InputError("--resume and --overwrite contradict each other. Pass one of them.")
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, but --out names a folder. Choose another.")
        self.path = path
        self.may_exist = resume or overwrite
        self.overwrite = overwrite
        self.lock = filelock.FileLock(path / ".lock", timeout=0)
        self._refuse_earlier_run()

    def __enter__(self) -> "RunFolder":
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire()
        except filelock.Timeout:
            raise InputError(f"Another run is writing {self.path}. Wait for it, or choose another --out.") from None
        self._refuse_earlier_run()
        if self.overwrite:
            for name in (LAST, WEIGHTS, CONFIG, VOCABULARY, LOG, PLOT):
                (self.path / name).unlink(missing_ok=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self.lock.release()

    def _refuse_earlier_run(self) -> None:
        if not self.may_exist and any((self.path / name).exists() for name in (CONFIG, WEIGHTS, LAST)):
            raise InputError(
                f"{self.path} holds an earlier run. Pass --resume to continue it, --overwrite to replace it, "
                "or another --out."
            )

    def saved_vocabulary(self) -> Vocabulary | None:
        if not all((self.path / name).exists() for name in (LAST, VOCABULARY)):
            return None
        with files_of_one_model(self.path):
            return Vocabulary(**read_json_object(self.path / VOCABULARY))

    def save_weights(self, step: TrainingStep) -> None:
        write_tensors(self.path / WEIGHTS, step.model.state_dict())

    def save_state(self, step: TrainingStep, position: Position) -> None:
        """One file holds all that resuming needs, so a kill cannot leave its parts at different steps."""
        write_tensors(self.path / LAST, step.state_dict(), {"position": json.dumps(asdict(position))})
        write_text(self.path / LOG, "".join(json.dumps(entry) + "\n" for entry in position.history))

    def restore(self, step: TrainingStep, fresh: Position) -> Position:
        """Continue from the last checkpoint, or from the start if there is none."""
        if not (self.path / LAST).exists():
            if (self.path / WEIGHTS).exists() and not (self.path / LOG).exists():
                raise InputError(
                    f"{self.path} has a model but no {LAST} to resume from. Pass --overwrite, or another --out."
                )
            (self.path / WEIGHTS).unlink(missing_ok=True)
            write_text(self.path / LOG, "")
            return fresh
        tensors, metadata = read_tensors(self.path / LAST)
        position = Position(**json.loads(metadata["position"]))
        if position.fingerprint != fresh.fingerprint:
            raise InputError(f"Cannot resume {self.path}: the data has changed. Use the same data, or --overwrite.")
        saved = AS_IN_VERSION_1 | position.settings
        for name, value in fresh.settings.items():
            if name not in RESUMABLE and value != saved[name]:
                raise InputError(
                    f"Cannot resume {self.path}: {flag(name)} was {saved[name]} and is now {value}. "
                    "Use the same settings, or --overwrite."
                )
        step.load_state_dict(tensors)
        return position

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
