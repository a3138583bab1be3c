"""Parsed corpora, kept on disk and mapped into memory, so that a second run on a large file starts at once."""

import contextlib
import hashlib
import json
import logging
import os
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np

from t2t.data.columns import Schema
from t2t.data.corpus import Corpus
from t2t.data.layout import Layout
from t2t.data.sources import read_input
from t2t.errors import InputError
from t2t.formats import wikibio
from t2t.formats.reading import Source
from t2t.formats.tensors import map_arrays, write_tensors

log = logging.getLogger(__name__)

SMALLEST_CACHED_BYTES = 16 << 20  # a smaller file parses in a second or two
_ARRAYS = [entry.name for entry in fields(Corpus) if entry.type == "np.ndarray"]

_READERS = sorted(path for part in ("formats", "data") for path in (Path(__file__).parents[1] / part).glob("*.*"))


class Parsed(NamedTuple):
    corpus: Corpus
    text_column: str | None
    layout: Layout | None


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "t2t"


def read_cached(source: Source, schema: Schema) -> Parsed:
    """Each file has one entry, which a change to the file, the schema or the readers' own code replaces."""
    if not (isinstance(source, Path) and source.is_file() and source.stat().st_size >= SMALLEST_CACHED_BYTES):
        return _parse(source, schema)
    entry = cache_folder() / f"{hashlib.sha256(bytes(source.resolve())).hexdigest()[:32]}.safetensors"
    parsed = None
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(entry.with_suffix(".lock")):  # one rank parses, and all of them share its pages
            stamp = _stamp([source, *wikibio.text_files(source), *_READERS], schema)
            with contextlib.suppress(FileNotFoundError, InputError):
                if found := _load(entry, stamp):
                    return found
            log.info("Parsing %s, and keeping the result in %s", source, entry.parent)
            parsed = _parse(source, schema)
            _store(entry, stamp, parsed)
            return _load(entry, stamp) or parsed
    except OSError as error:
        log.warning("%s will be parsed again next time, since it could not be cached: %s", source, error)
        return parsed or _parse(source, schema)


def _parse(source: Source, schema: Schema) -> Parsed:
    opened = read_input(source, schema)
    return Parsed(opened.corpus(), opened.text_column, opened.layout)


def _stamp(paths: Iterable[Path], schema: Schema) -> str:
    """The change time catches an edit that keeps the size and restores the modification time."""
    states = [path.stat() if path.exists() else None for path in paths]
    files = [state and (state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]
    return hashlib.sha256(repr((files, schema)).encode()).hexdigest()


def _store(entry: Path, stamp: str, parsed: Parsed) -> None:
    corpus, text_column, layout = parsed
    described = {"pretokenized": corpus.pretokenized, "words": corpus.words, "fields": corpus.fields}
    names = json.dumps([described, text_column, layout and asdict(layout)]).encode()
    arrays = {name: getattr(corpus, name) for name in _ARRAYS} | {"names": np.frombuffer(bytearray(names), np.uint8)}
    write_tensors(entry, arrays, {"stamp": stamp}, checked=False)


def _load(entry: Path, stamp: str) -> Parsed | None:
    tensors, metadata = map_arrays(entry)
    if metadata.get("stamp") != stamp:
        return None
    described, text_column, layout = json.loads(tensors["names"].tobytes())
    corpus = Corpus(**described, **{name: tensors[name] for name in _ARRAYS})
    return Parsed(corpus, text_column, layout and Layout(**layout))
