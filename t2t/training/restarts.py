"""Telling torchrun's restart of a job from a new job, so that only the first goes on by itself.

A job marks the folder that it writes with the names of its launchers, of which at least one outlives any restart.
"""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from t2t.formats import staging
from t2t.formats.files import write_text
from t2t.training.ranks import Ranks
from t2t.training.run_folder import LAST

MARK = ".job"


class Start(NamedTuple):
    ranks: Ranks
    resume: bool
    overwrite: bool
    launchers: set[str]

    def mark(self, folder: Path) -> None:
        if self.launchers:
            write_text(folder / MARK, "\n".join(sorted(self.launchers)))


def how_to_start(out: Path, ranks: Ranks, resume: bool, overwrite: bool) -> Start:
    """The leader is the first rank that has the run's folder, since torchrun may number the hosts anew."""
    launchers = {name for name in ranks.gathered(_launcher()) if name}
    mark = staging.latest(out, MARK)
    is_restart = mark.exists() and not launchers.isdisjoint(mark.read_text().split())
    has_checkpoint = staging.latest(out, LAST).exists()
    claims = ranks.gathered((is_restart, has_checkpoint and (is_restart or resume)))
    ranks = replace(ranks, leader=claims.index(max(claims)))
    is_restart, has_checkpoint = max(claims)
    if is_restart:
        resume, overwrite = has_checkpoint, not has_checkpoint
    return Start(ranks, resume, overwrite, launchers)


def _launcher() -> str:
    """torchrun makes a folder with a random name when it starts, which holds attempt_N/RANK/error.json."""
    path = os.environ.get("TORCHELASTIC_ERROR_FILE", "")
    return path and hashlib.sha256(path.rpartition("attempt_")[0].encode()).hexdigest()[:16]
