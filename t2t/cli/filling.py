"""generate --fill: the input again, ready to import."""

import itertools
import logging
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from t2t.data.columns import Schema
from t2t.data.sources import Input
from t2t.errors import InputError
from t2t.formats.files import UTF_8, digest_of, replacing
from t2t.formats.filling import fill_delimited
from t2t.formats.sheet import Sheet
from t2t.formats.workbook_filling import fill_workbook
from t2t.inference.results import Result
from t2t.inference.search import Search

log = logging.getLogger("t2t.generate")

KINDS = (".csv", ".tsv", ".xlsx", ".xlsm")


def check_flags(tables: Path, out: Path | None, fills: bool) -> None:
    kind = tables.suffix.lower()
    if fills and kind not in KINDS:
        raise InputError(f"--fill takes a .csv, .tsv or .xlsx file, and {tables} is none. Export it as one.")
    if fills and not (out and out.suffix.lower() == kind):
        raise InputError(f"--fill writes a file like its input. Pass --out FILE{kind}.")


def fill(
    tables: Path, digest: bytes, out: Path, schema: Schema, source: Input, results: Iterable[Result], search: Search
) -> int:
    """`results` has one for each row. Returns the number of flagged texts that were left out."""
    counts = Counter[str]()

    def texts() -> Iterator[tuple[int, str]]:
        for line, result in zip(source.lines(), results, strict=True):
            # --faithful writes the rest of a text, unless that lacks a field which the user asked for.
            is_true = search.faithful and not (search.require or result.unsupported or result.held_back)
            if result.flagged and not (result.text and (search.keep_flagged or is_true)):
                counts["left out"] += 1
            elif result.text:
                yield line, result.text

    log.info("Filled in %d texts in %s", write_back(tables, digest, out, schema, source, texts()), out)
    return counts["left out"]


def write_back(
    tables: Path, digest: bytes, out: Path, schema: Schema, source: Input, texts: Iterable[tuple[int, str]]
) -> int:
    """The input again, with each text in the row of that number. `digest` is the file's from before it was read."""
    sheet = source.sheet
    if sheet is None or source.text_column is None or not source.has_own_text_column:
        raise InputError(
            f"{tables} lacks the model's text column, {schema.text_column!r}, so there is no cell to fill. "
            "Add it, empty, or choose another with --text-column."
        )
    column = sheet.columns.index(source.text_column)
    place, shared = sheet.places[column], _shared_cells(source, sheet, sheet.places[column])
    written = itertools.count()

    def cells() -> Iterator[tuple[int, str]]:
        for line, text in texts:
            if line in shared:
                log.warning(
                    "%s, row %d gets no text, since its cell is merged with another's. Unmerge it.", tables, line
                )
                continue
            next(written)
            yield line, text.replace("\\n", "\\\\n").replace("\n", "\\n") if escapes_breaks else text

    escapes_breaks = source.layout and source.layout.escapes_breaks
    with replacing(out) as partial:
        try:
            if sheet.part:
                fill_workbook(tables, partial, sheet.part, place, cells())
            else:
                fill_delimited(tables, partial, schema.encoding, place, cells(), (row[column] for row in sheet.rows()))
        finally:
            if digest_of(tables) != digest:
                raise InputError(f"{tables} changed while it was being filled, so nothing was written. Run it again.")
    return next(written)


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
    if search.faithful:
        words.append("--faithful")
    for name in search.require:
        words += ["--require", name]
    return shlex.join(map(str, words))
