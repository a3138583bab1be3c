"""generate --fill: the input again, ready to import."""

import logging
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from t2t.data.sources import Input
from t2t.errors import InputError
from t2t.formats.files import UTF_8
from t2t.formats.filling import fill_delimited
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


def fill(tables: Path, out: Path, encoding: str, source: Input, results: Iterable[Result], search: Search) -> int:
    """`results` has one for each row. Returns the number of flagged texts that were left out."""
    sheet = source.sheet
    if sheet is None or source.text_column is None:
        raise InputError(f"{tables} lacks the model's text column, so there is no cell to fill. Add it, empty.")
    counts = Counter[str]()
    escapes_breaks = source.layout and source.layout.escapes_breaks

    def texts() -> Iterator[tuple[int, str]]:
        for (line, _), result in zip(sheet.numbered_rows, results, strict=True):
            # --faithful writes the rest of a text, unless that lacks a field which the user asked for.
            is_true = search.faithful and not (search.require or result.unsupported or result.held_back)
            if result.flagged and not (result.text and (search.keep_flagged or is_true)):
                counts["left out"] += 1
            elif result.text:
                counts["filled"] += 1
                yield line, result.text.replace("\n", "\\n") if escapes_breaks else result.text

    column = sheet.columns.index(source.text_column)
    place = sheet.places[column]
    if sheet.part:
        fill_workbook(tables, out, sheet.part, place, texts())
    else:
        fill_delimited(tables, out, encoding, place, texts(), (cells[column] for cells in sheet.rows()))
    log.info("Filled in %d texts in %s", counts["filled"], out)
    return counts["left out"]


def explain_command(model: Path, tables: Path, sheet: str | None, encoding: str, search: Search) -> str:
    """With the flags that give the same texts."""
    words: list[object] = ["t2t", "explain", model, tables, "--beam", search.beam]
    if sheet:
        words += ["--sheet", sheet]
    if encoding != UTF_8:
        words += ["--encoding", encoding]
    if search.has_own_lengths:
        words += ["--min-length", search.min_length, "--max-length", search.max_length]
    if search.max_characters:
        words += ["--max-characters", search.max_characters]
    if search.faithful:
        words.append("--faithful")
    for name in search.require:
        words += ["--require", name]
    return shlex.join(map(str, words))
