"""Progress on standard error: a bar on a terminal, and occasional plain lines in a pipe."""

import logging
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 15


class ProgressDisplay:
    def __init__(self) -> None:
        self.on_terminal = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
        self.last_line = time.monotonic()
        self.bar: Progress | None = None

    def __enter__(self) -> Callable[[str, float, float], None]:
        return self.update

    def __exit__(self, *exception: object) -> None:
        if self.bar:
            self.bar.stop()

    def update(self, status: str, done: float, seconds: float) -> None:
        """`done` is the share of the work that took `seconds`."""
        status += f"  {timedelta(seconds=round(seconds * max(1 - done, 0) / done))} left"
        if self.on_terminal and done < 1:  # a short job never pays for importing rich
            self.bar = self.bar or _started_bar()
            self.bar.update(self.bar.task_ids[0], completed=done, description=status)
        elif not self.on_terminal and time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            log.info(status)
            self.last_line = time.monotonic()


def _started_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    bar = Progress(
        BarColumn(20),
        TaskProgressColumn(),
        TextColumn("{task.description}"),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,
        redirect_stdout=sys.stdout.isatty(),
    )
    bar.add_task("starting", total=1)
    bar.start()
    return bar
