"""Until a run with --start-from ends, its folder says how it began. So --resume alone still finds the user's edits."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from t2t.config.merging import CONFIG, read_config
from t2t.config.presets import DEFAULT_PRESET, preset_settings
from t2t.errors import InputError
from t2t.formats import staging
from t2t.formats.files import read_json_object, write_text
from t2t.training.run_folder import LAST, RunFolder

UNFINISHED = ".unfinished.json"


class Start(NamedTuple):
    start_from: Path
    settings: Mapping[str, Any]


def unfinished_start(out: Path, chosen: Mapping[str, Any]) -> Start | None:
    """`chosen` are the settings of the command that resumes. Those that its flags have changed still count."""
    if not (out / UNFINISHED).exists():
        return None
    saved = read_json_object(out / UNFINISHED)
    old, config = Path(saved["start_from"]), staging.latest(out, CONFIG)
    unchanged = read_config(config) if config.exists() else preset_settings(DEFAULT_PRESET)
    changed = {name: value for name, value in chosen.items() if name not in unchanged or unchanged[name] != value}
    return Start(old, saved["settings"] | changed)


def has_not_begun(folder: Path) -> bool:
    """Then any model in it is the one that the run replaces."""
    return (folder / staging.NEXT).exists() and not staging.latest(folder, LAST).exists()


@contextmanager
def remembered(start: Start | None, folders: Sequence[Path], resume: bool, overwrite: bool) -> Iterator[None]:
    """The first of the folders is the run's own."""
    note = folders[0] / UNFINISHED
    leads = os.environ.get("RANK", "0") == "0"
    begins = leads and not resume and bool(start or note.exists())
    if begins:
        for folder in folders:
            with RunFolder(folder, resume, overwrite):  # which sets a model that is to be replaced apart
                note.unlink(missing_ok=True)
        if start:
            saved = {"start_from": str(start.start_from.resolve()), "settings": dict(start.settings)}
            write_text(note, json.dumps(saved))
    try:
        yield
    except InputError:
        if begins and not staging.latest(folders[0], CONFIG).exists():
            note.unlink(missing_ok=True)
            for folder in folders:
                with suppress(OSError):  # unless it is empty
                    (folder / staging.NEXT).rmdir()
        raise
    if leads:
        note.unlink(missing_ok=True)
