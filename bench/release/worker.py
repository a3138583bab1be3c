"""Runs under any release: does the job on each line of its input, and answers with a line of its own."""

import contextlib
import functools
import io
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import t2t
from t2t.__main__ import main


def command(arguments: list[str]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main(arguments)
        except SystemExit as stop:
            if stop.code:
                raise
    return printed.getvalue()


@functools.cache
def loaded(folder: str) -> "t2t.Model":
    return t2t.load(folder)


def generate(folder: str, tables: str, options: dict[str, int]) -> list[str]:
    return [result.text for result in loaded(folder).generate(tables, **options)]


class Prepared(BaseException):
    """Stops a run as it is about to take its first step."""


steppers: dict[str, Iterator[object]] = {}


def prepare_training(name: str, arguments: list[str]) -> None:
    from t2t.training.trainer import Trainer

    def keep_learner(trainer: Trainer, *unused: object) -> None:
        learner = trainer.learner
        steppers[name] = (learner.learn(number, batch, 0.1) for number, batch in enumerate(learner.batches(0)))
        raise Prepared

    with mock.patch.object(Trainer, "run", keep_learner), contextlib.suppress(Prepared):
        main(arguments)


def take_steps(name: str, count: int) -> None:
    """Each with the preparation of its batch."""
    for _ in range(count):
        next(steppers[name])


def peak_megabytes() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 // 10**6


if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), flush=True)
