"""generate --fill and check --fix: the input again, ready to import."""

import functools
import heapq
import itertools
import logging
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from t2t.data.columns import Schema
from t2t.data.sources import Input
from t2t.errors import InputError
from t2t.formats.delimited import inert
from t2t.formats.files import UTF_8, digest_of, replacing
from t2t.formats.filling import bare_starts_of, begins_as, fill_delimited, guarded, guarded_for_a_shop
from t2t.formats.sheet import Sheet
from t2t.formats.workbook_filling import fill_workbook
from t2t.inference.descriptions import Typed
from t2t.inference.results import Result
from t2t.inference.search import Search

log = logging.getLogger("t2t.generate")

KINDS = (".csv", ".tsv", ".xlsx", ".xlsm")


class Column(NamedTuple):
    """A text column to write into."""

    schema: Schema
    source: Input
    texts: Iterable[tuple[int, str]]  # by ascending row number
    typed: Collection[int] = ()  # the rows whose texts already have the file's escapes


class Written(NamedTuple):
    texts: int
    unchanged: list[tuple[int, int]]  # the rows, each with its index among the columns, whose cell could not be written


def check_flags(tables: Path, out: Path | None, flag: str) -> None:
    """`flag` is the one that asks for the input to be written again, if any does."""
    kind = tables.suffix.lower()
    if flag and kind not in KINDS:
        raise InputError(f"{flag} takes a .csv, .tsv or .xlsx file, and {tables} is none. Export it as one.")
    if flag and not (out and out.suffix.lower() == kind):
        raise InputError(f"{flag} writes a file like its input. Pass --out FILE{kind}.")


def fit_to_fill(
    source: Input, results: Iterable[Result], search: Search, left_out: list[int], typed: Mapping[int, Typed]
) -> Iterator[tuple[int, str]]:
    """`results` has one for each row. The numbers of the rows whose text is flagged are added to `left_out`."""
    for line, result in zip(source.lines(), results, strict=True):
        if line in typed:
            yield from [(line, typed[line].text)] * (typed[line].text != typed[line].replaces)
        elif result.is_filled_in(search):
            yield line, result.text
        elif result.flagged:
            left_out.append(line)


def write_back(tables: Path, digest: bytes, out: Path, columns: list[Column], as_typed: bool = False) -> Written:
    """The input again, with the texts. `digest` is the file's from before it was read.

    Texts that are `as_typed` already have the file's escapes.
    """
    written = itertools.count()
    places = [_place(tables, column) for column in columns]
    skipped: list[tuple[int, int]] = []
    with_fonts: list[tuple[int, int]] = []
    merged = heapq.merge(*(_cells(tables, column, as_typed, skipped) for column in columns))
    cells = (cell for cell, _ in zip(merged, written, strict=False))
    schema, source, *_ = columns[0]
    with replacing(out) as partial:
        try:
            if source.sheet and source.sheet.part:
                with_fonts = fill_workbook(tables, partial, source.sheet.part, cells)
            else:
                fill_delimited(tables, partial, schema.encoding, cells)
        finally:
            if digest_of(tables) != digest:
                raise InputError(f"{tables} changed while it was being filled, so nothing was written. Run it again.")
    for line, _ in with_fonts:
        log.warning("%s, row %d is left as it is, since the words to change have several fonts.", tables, line)
    unchanged = sorted((line, places.index(place)) for line, place in skipped + with_fonts)
    return Written(next(written) - len(with_fonts), unchanged)


def _place(tables: Path, column: Column) -> int:
    """That of the text column in the file's grid."""
    schema, source, *_ = column
    sheet = source.sheet
    if sheet is None or source.text_column is None or not source.has_own_text_column:
        named = f"the model's text column, {schema.text_column!r}" if schema.text_column else "a column `description`"
        raise InputError(
            f"{tables} lacks {named}, so there is no cell to fill. Add it, empty, or choose another with --text-column."
        )
    return sheet.places[sheet.columns.index(source.text_column)]


def _cells(
    tables: Path, column: Column, as_typed: bool, skipped: list[tuple[int, int]]
) -> Iterator[tuple[int, int, str]]:
    _, source, texts, typed = column
    sheet, place = source.sheet, _place(tables, column)
    assert sheet
    index, shared = sheet.places.index(place), _shared_cells(source, sheet, place)
    cells = ((line, row[index]) for line, row in sheet.numbered_rows if index < len(row))
    bare = {line: cell for line, cell in cells if inert(cell) != cell}
    is_export = source.layout and source.layout.platform
    guard = guarded_for_a_shop if is_export else functools.partial(guarded, bare_starts=bare_starts_of(bare.values()))
    for line, text in texts:
        if line in shared:
            log.warning("%s, row %d gets no text, since its cell is merged with another's. Unmerge it.", tables, line)
            skipped.append((line, place))
            continue
        is_typed = as_typed or line in typed
        text = source.layout.escaped(text) if source.layout and not is_typed else text
        # A mended text begins as its owner's did, unless the new value stands first.
        yield line, place, text if sheet.part or (is_typed and begins_as(text, bare.get(line, ""))) else guard(text)


def _shared_cells(source: Input, sheet: Sheet, place: int) -> set[int]:
    """The rows whose text would be hidden by a merge, or would stand beside another table too."""
    merges = [merge for merge in sheet.merges if place in merge.columns]
    firsts = set(source.first_lines()) if merges else set()
    shared: set[int] = set()
    for rows, columns in merges:
        is_shared = place != columns.start or not firsts.isdisjoint(rows[1:])
        shared.update(rows if is_shared else rows[1:])
    return shared


def explain_command(model: Path, tables: Path, schema: Schema, text_column: str | None, search: Search) -> str:
    """With the flags that give the same texts."""
    words: list[object] = ["t2t", "explain", model, tables, "--beam", search.beam]
    if schema.sheet:
        words += ["--sheet", schema.sheet]
    if schema.encoding != UTF_8:
        words += ["--encoding", schema.encoding]
    if text_column:
        words += ["--text-column", text_column]
    for rename in schema.renames:
        words += ["--rename", rename]
    if search.has_own_lengths:
        words += ["--min-length", search.min_length, "--max-length", search.max_length]
    if search.max_characters:
        words += ["--max-characters", search.max_characters]
    if search.vary:
        words.append("--vary")
    if search.faithful:
        words.append("--faithful")
    for name in search.require:
        words += ["--require", name]
    return shlex.join(map(str, words))
