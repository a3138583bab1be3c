"""A sequence that can be longer than memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Generic, TypeVar

Item = TypeVar("Item")

CHUNK = 2048


class Spool(Generic[Item]):
    """Takes all the items at once, so that a bad row is found before any work is done, and gives them any number of
    times. All but the last few wait in a temporary file that has no name."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._file: IO[bytes] | None = None
        self._starts: list[int] = []
        self._last: list[Item] = []
        for item in items:
            self._last.append(item)
            if len(self._last) == CHUNK:
                self._spill()

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._starts.append(self._file.tell())
        pickle.dump(self._last, self._file)
        self._last = []

    def __len__(self) -> int:
        return CHUNK * len(self._starts) + len(self._last)

    def __iter__(self) -> Iterator[Item]:
        for start in self._starts:
            assert self._file
            self._file.seek(start)
            yield from pickle.load(self._file)
        yield from self._last
