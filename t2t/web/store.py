"""The files of a model's folder that the page changes. They are replaced as one, and never over another's change."""

from pathlib import Path

import filelock

from t2t.config.merging import CONFIG
from t2t.errors import InputError
from t2t.formats import staging
from t2t.formats.files import replacing
from t2t.inference.descriptions import DESCRIPTIONS, as_json
from t2t.inference.folder import PHRASEBOOK, VOCABULARY, WEIGHTS
from t2t.training.run_folder import LAST

Files = dict[str, bytes]


class Conflict(InputError):
    """The change was meant for a state that has passed."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files, self._weights = self._read()

    def _read(self) -> tuple[Files, int]:
        paths = {name: staging.current(self.folder, name) for name in (CONFIG, VOCABULARY, PHRASEBOOK, DESCRIPTIONS)}
        files = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
        weights = staging.current(self.folder, WEIGHTS)
        return {DESCRIPTIONS: as_json([]).encode()} | files, weights.stat().st_mtime_ns if weights.exists() else 0

    def has_changed(self) -> bool:
        return self._read() != (self.files, self._weights)

    def write(self, files: Files) -> None:
        try:
            with filelock.FileLock(self.folder / ".lock", timeout=0):
                self._replace({name: content for name, content in files.items() if content != self.files.get(name)})
        except filelock.Timeout:
            raise Conflict(f"Another run is writing {self.folder}, so nothing was saved. Wait for it.") from None
        self.files = files

    def _replace(self, changed: Files) -> None:
        if self.has_changed():
            raise Conflict(f"The files in {self.folder} were changed meanwhile, so nothing was saved.")
        if (self.folder / staging.NEXT / LAST).exists():
            raise Conflict(f"{self.folder} has an unfinished run, so nothing was saved. End it with train --resume.")
        staging.finish(self.folder)
        staging.begin(self.folder)
        for name, content in changed.items():
            with replacing(self.folder / staging.NEXT / name) as partial:
                partial.write_bytes(content)
        staging.commit(self.folder)
