"""Replacing several files of a folder as one.

The new files are made in a folder inside it. One rename marks them ready, and from then on readers take them from
there, until each has been copied to its place. So a kill or a full disk leaves all the old files or all the new ones.
"""

import shutil
from pathlib import Path

from t2t.formats.files import PARTIAL, replacing

NEXT, READY = ".next", ".ready"


def current(folder: Path, name: str) -> Path:
    ready = folder / READY / name
    return ready if ready.exists() else folder / name


def latest(folder: Path, name: str) -> Path:
    """Of the files that are still being made, if there are such."""
    return folder / NEXT / name if (folder / NEXT).is_dir() else current(folder, name)


def begin(folder: Path) -> None:
    """Whatever an earlier attempt made is dropped, at once."""
    dropped = folder / (PARTIAL + NEXT)
    shutil.rmtree(dropped, ignore_errors=True)
    if (folder / NEXT).exists():
        (folder / NEXT).rename(dropped)
    (folder / NEXT).mkdir()
    shutil.rmtree(dropped, ignore_errors=True)


def commit(folder: Path) -> None:
    (folder / NEXT).rename(folder / READY)
    finish(folder)


def finish(folder: Path) -> None:
    """Copied and not moved, so that a link into another file system works too."""
    if not (folder / READY).is_dir():
        return
    for file in sorted((folder / READY).glob("[!.]*")):
        with replacing(folder / file.name) as partial:
            shutil.copyfile(file, partial)
    shutil.rmtree(folder / READY)
