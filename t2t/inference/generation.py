"""From a corpus of tables to their texts."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from t2t.data.corpus import Corpus, Record
from t2t.data.tokens import detokenize
from t2t.errors import InputError
from t2t.formats.sheet import field_name
from t2t.inference.engine import Engine
from t2t.inference.free import FreeWriter
from t2t.inference.results import Result, Written
from t2t.inference.search import Search


class Writer(Protocol):
    subject: str  # the field that names a row, if one does

    def warn_of_unused_lines(self) -> None:
        """Those of the user's own in the phrasebook that no table so far has used."""

    def __call__(self, tables: list[list[Record]], keys: Sequence[str] = ()) -> list[Written]:
        """One text for each, in order."""


def writer_of(engine: Engine, search: Search, columns: Iterable[str]) -> Writer:
    """One writer serves all the rows of an input, and so shares their searches."""
    required = required_fields(search.require, [*engine.vocabulary.fields, *columns])
    if not engine.grammar:
        return FreeWriter(engine, search, required)
    from t2t.inference.planned import PlannedWriter

    return PlannedWriter(engine, search, required)


def generate(
    engine: Engine, corpus: Corpus, search: Search, keys: Sequence[str] = (), is_whole_sheet: bool = False
) -> list[Result]:
    """An empty table gets an empty text."""
    write = writer_of(engine, search, corpus.fields)
    texts = write.of_corpus(corpus) if isinstance(write, FreeWriter) else write(corpus.tables(), keys)
    if is_whole_sheet:
        write.warn_of_unused_lines()
    return [text.result for text in texts]


def name_of(table: list[Record], writer: Writer) -> str:
    """What a row's owner calls it: the cell that its text would open with."""
    return detokenize(dict(table).get(writer.subject, []))


def required_fields(names: tuple[str, ...], fields: list[str]) -> set[str]:
    """Each name is a field, `all`, or several fields between commas."""
    known = set(map(field_name, fields))
    parts = [part for name in names for part in ([name] if field_name(name) in known else name.split(","))]
    wanted = set(filter(None, map(field_name, parts)))
    for part in parts:
        if field_name(part) in wanted - known - {"all"}:
            listed = ", ".join(list(dict.fromkeys(fields))[:30])
            raise InputError(f"--require names {part.strip()!r}, which is not a field. Choose from {listed}, or all.")
    exact = set(map(str.strip, parts)).intersection(fields)
    loose = wanted.difference(map(field_name, exact))
    return {name for name in fields if name in exact or field_name(name) in loose or "all" in wanted - known}
