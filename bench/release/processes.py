"""The processes of a race against a release: the two sides, and those that compete with them for cores."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Worker:
    """It stays alive between jobs, so that they are timed without Python's start-up."""

    def __init__(self, python: Path | str) -> None:
        self.python = python
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([python, "-I", Path(__file__).with_name("worker.py")], text=True, **pipes)

    def ask(self, *job: Any) -> Any:
        print(json.dumps(job, default=str), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"{job} failed under {self.python}"
        return json.loads(answer)

    def command(self, *arguments: Any) -> str:
        return self.ask("command", list(map(str, arguments)))

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.communicate()


class BusyProcesses:
    """One for each core. They are stopped except inside `running`."""

    def __enter__(self) -> "BusyProcesses":
        self.processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
        self._signal(signal.SIGSTOP)
        return self

    def __exit__(self, *exception: object) -> None:
        self._signal(signal.SIGKILL)
        for process in self.processes:
            process.wait()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._signal(signal.SIGCONT)
        try:
            yield
        finally:
            self._signal(signal.SIGSTOP)

    def _signal(self, number: int) -> None:
        for process in self.processes:
            process.send_signal(number)
