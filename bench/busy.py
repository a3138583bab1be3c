"""Processes that compete with a benchmark for the cores."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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
