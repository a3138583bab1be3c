"""The training loop: the leader's, which also validates and saves, and that of the other ranks."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from t2t.errors import InputError, Interrupted
from t2t.formats.tensors import read_tensors
from t2t.inference.folder import WEIGHTS
from t2t.training.board import Board
from t2t.training.data import TrainingData
from t2t.training.interruption import deferred_signals
from t2t.training.learner import Learner
from t2t.training.run_folder import Position, RunFolder
from t2t.training.stalling import step_to_look_at, why_stalled
from t2t.training.validation import Validator

log = logging.getLogger(__name__)

STEPS_BETWEEN_REPORTS = {"cpu": 5, "cuda": 200}  # reading a loss makes the host wait for a GPU
SECONDS_BETWEEN_SAVES = 300

Report = Callable[[str, float, float], None]  # a status, the share of the work that is done, and the seconds it took
Progress = Callable[[], AbstractContextManager[Report]]


def no_progress() -> AbstractContextManager[Report]:
    return nullcontext(lambda status, done, seconds: None)


def _start_together(learner: Learner) -> None:
    """Give every rank the leader's weights and Adam state."""
    learner.ranks.copy_from_leader(tensor for _, _, tensor in learner.step.saved_tensors())


def follow(learner: Learner) -> None:
    """Take the steps that the leader names. Its clock sets the learning rate."""
    _start_together(learner)
    last = -1.0
    with deferred_signals() as signals:
        while learner.learns:
            number, done, signal = learner.ranks.largest(0, 0, max(signals, default=0))
            if signal:
                learner.ranks.wait()
                raise Interrupted(f"Rank {learner.ranks.index} has stopped.", int(signal))
            if done >= 1:
                break
            if number <= last:
                learner.recover()
            learner.learn(int(number), done)
            last = number


class Trainer:
    def __init__(self, learner: Learner, data: TrainingData, folder: RunFolder, started: float) -> None:
        self.learner = learner
        self.step = learner.step
        self.settings = learner.settings
        self.folder = folder
        self.model = self.step.model
        self.validator = Validator(self.model, data, self.step.placement) if data.valid else None
        self.position = folder.restore(self.step, Position(data.fingerprint, asdict(self.settings)), data.was_trimmed)
        _start_together(learner)
        self.description = data.description
        folder.describe(self.description, self.position)
        self.started = started - self.position.seconds
        self.saved_at = self.reported_at = time.monotonic()
        self.seconds_to_finish = 0.0  # an estimate, from the last validation
        self.unreported: list[dict[str, Tensor]] = []
        self.unlogged: list[dict[str, float]] = []

    def run(self, progress: Progress, board: Board | None = None) -> None:
        self.board = board
        settings = self.settings
        position = self.position
        learner = self.learner
        validate_every = settings.validate_every or learner.steps_per_epoch
        early_step = step_to_look_at(learner)
        with deferred_signals() as signals, progress() as self.show:
            while learner.learns:
                done = 1 if self._out_of_patience() else self._done() if position.step else 0
                _, done, signal = learner.ranks.largest(position.step, done, max(signals, default=0))
                if signal:
                    self._save()
                    learner.ranks.wait()
                    message = f"Saved at step {position.step}. To continue, run it again (train needs --resume)."
                    raise Interrupted(message, int(signal))
                if done >= 1:
                    break
                self.unreported.append(learner.learn(position.step, done))
                position.step += 1
                is_last = position.step == learner.total_steps
                if is_last or len(self.unreported) >= STEPS_BETWEEN_REPORTS[self.model.device.type]:
                    self._report()
                if position.step == early_step and (reason := why_stalled(learner)):
                    log.warning("After %d steps this run is hardly learning. %s", position.step, reason)
                if position.step % validate_every == 0:
                    self._evaluate()
                if time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES:
                    self._save()
            if not position.history or position.history[-1]["step"] != position.step:
                self._evaluate()
        if self.validator and settings.tune_search and not settings.labeller_only:
            self.step.load_weights(read_tensors(self.folder.path / WEIGHTS).tensors)
            tuned = settings.updated(self.validator.best_search())
            self.folder.describe(self.description._replace(settings=tuned), position)
        self.folder.plot(position.history)

    def close(self) -> None:
        self.learner.close()
        if self.validator:
            self.validator.close()

    def _done(self) -> float:
        """The share of the run that is behind us, by steps or by the clock."""
        budget = 60 * (self.settings.max_minutes or math.inf)
        budget = max(budget - self.seconds_to_finish, 0.7 * budget)
        return max(self.position.step / self.learner.total_steps, (time.monotonic() - self.started) / budget)

    def _out_of_patience(self) -> bool:
        return self.position.stale_validations >= (self.settings.patience or math.inf)

    def _report(self) -> None:
        if self.step.adam.diverged:
            self._go_back_to(int(self.step.adam.steps))
        if not self.unreported:
            return
        names = list(self.unreported[0])
        rows = torch.stack([losses[name] for losses in self.unreported for name in names]).view(-1, len(names))
        self.unlogged += [dict(zip(names, row, strict=True)) for row in rows.tolist()]
        now = time.monotonic()
        speed = len(self.unreported) * self.settings.batch_size / (now - self.reported_at)
        loss = float(np.mean([losses["loss"] for losses in self.unlogged[-50:]]))
        status = f"step {self.position.step}  loss {loss:.3f}  {speed:.0f} examples/s"
        self.show(status, self._done(), now - self.started)
        self.unreported = []
        self.reported_at = now

    def _go_back_to(self, good_steps: int) -> None:
        if not self.learner.recover():
            self._stop_diverged(good_steps)
        del self.unreported[good_steps - self.position.step :]
        self.position.step = good_steps

    def _stop_diverged(self, good_steps: int) -> None:
        if self.position.best_score is None:
            self.folder.save_weights(self.step)
        raise InputError(
            f"The loss or its gradient is not finite at step {good_steps + 1}. {self.folder.path} keeps the last good "
            "weights. Train again with a lower --learning-rate."
        )

    def _evaluate(self) -> None:
        """Log the losses since the last time, validate, and keep the weights if they are the best."""
        self._report()
        position = self.position
        entry = {"step": position.step, "epoch": position.step / self.learner.steps_per_epoch}
        for name in self.unlogged[0] if self.unlogged else ():
            entry[name] = float(np.mean([losses[name] for losses in self.unlogged]))
        if self.validator:
            before = time.monotonic()
            entry |= self.validator()
            self.seconds_to_finish = 2 + (time.monotonic() - before) * (2.5 if self.settings.tune_search else 1)
            # The loss settles ties, such as the zeros of a young model.
            score = (
                entry["valid_label_accuracy" if self.settings.labeller_only else "valid_bleu_tokens"]
                + self.validator.benefit_of_the_doubt * self._done()
                - 1e-6 * entry["valid_loss"]
            )
            lowest = min((earlier.get("valid_loss", math.inf) for earlier in position.history), default=math.inf)
            position.stale_validations = 0 if entry["valid_loss"] < lowest else position.stale_validations + 1
            if position.best_score is None or score > position.best_score:
                position.best_score = score
                position.stale_validations = 0
                self.folder.save_weights(self.step)
        entry["seconds"] = time.monotonic() - self.started
        position.history.append(entry)
        if self.board:
            self.board(entry)
        names = (
            "loss",
            "valid_loss",
            "valid_bleu",
            "valid_bleu_tokens",
            "valid_replaced_words",
            "valid_label_accuracy",
        )
        shown = [name for name in names if name in entry]
        log.info(
            "step %d  epoch %.1f  %s", position.step, entry["epoch"], "  ".join(f"{n} {entry[n]:.2f}" for n in shown)
        )
        self._save()
        self.unlogged = []
        self.reported_at = time.monotonic()

    def _save(self) -> None:
        self._report()
        if self.position.best_score is None:
            self.folder.save_weights(self.step)
        self.saved_at = time.monotonic()
        self.position.seconds = self.saved_at - self.started
        self.folder.save_state(self.step, self.position)
