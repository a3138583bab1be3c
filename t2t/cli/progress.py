"""Progress on standard error: a bar on a terminal, and occasional plain lines in a pipe."""

import logging
import sys
import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 15


class ProgressDisplay:
    def __init__(self) -> None:
        self.on_terminal = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}")
        self.bar = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=2,
            redirect_stdout=sys.stdout.isatty(),
        )
        self.task, self.last_line = self.bar.add_task("starting", total=1), time.monotonic()

    def __enter__(self) -> "ProgressDisplay":
        if self.on_terminal:
            self.bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self.on_terminal:
            self.bar.stop()

    def update(self, status: str, done: float, seconds: float) -> None:
        """`done` is the share of the work that took `seconds`."""
        status += f"  {timedelta(seconds=round(seconds * max(1 - done, 0) / done))} left"
        if self.on_terminal:
            self.bar.update(self.task, completed=done, description=status)
        elif time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            log.info(status)
            self.last_line = time.monotonic()
