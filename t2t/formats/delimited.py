"""CSV and TSV files."""

import contextlib
import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.files import UTF_8, open_text, replacing
from t2t.formats.outputs import output_columns
from t2t.formats.sheet import MAX_CELL, ROWS_SEARCHED_FOR_HEADER, NumberedRow, Sheet, count_known, sheet_of_grid
from t2t.formats.spool import Spool

RARE = 0.05  # short rows that are fewer than this share are mistakes, and not the file's habit

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][0-9.,]*%?\s*")
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[\r\n]*', re.IGNORECASE)


def read_delimited(path: Path, encoding: str = UTF_8, known: Collection[str] = ()) -> Sheet:
    separator = separator_of(path, encoding)
    sheet = sheet_of_grid(str(path), _rows(path, separator, encoding), known, functools.partial(_with_every_cell, path))
    if count_known(sheet.columns, known) < 2:
        _refuse_title_with_commas(path, encoding, sheet)
    if {"generated", "unsupported"} <= set(output_columns(sheet.columns).values()):  # so t2t wrote it
        rows = Spool((number, list(map(_unguarded, cells))) for number, cells in sheet.numbered_rows)
        return replace(sheet, columns=list(map(_unguarded, sheet.columns)), numbered_rows=rows)
    return sheet


def separator_of(path: Path, encoding: str) -> str:
    """The one that Excel's `sep=` line names, or else the one that splits the most rows into equally many cells."""
    with open_text(path, newline="", encoding=encoding) as file:
        if named := _SEPARATOR_LINE.fullmatch(file.readline(20)):
            return named[1]

    def regularity(separator: str) -> tuple[int, int]:
        widths: list[int] = []
        with contextlib.suppress(InputError):  # the wrong separator trips over the right one's quotes
            rows = _rows(path, separator, encoding)
            widths.extend(len(cells) for _, cells in itertools.islice(rows, ROWS_SEARCHED_FOR_HEADER))
        return max(((count, width) for width, count in Counter(widths).items() if width > 1), default=(0, 0))

    fits = {separator: regularity(separator) for separator in "\t,;"}
    most, _ = max(fits.values())
    best = [separator for separator, (count, _) in fits.items() if count == most]
    if not most:
        return "\t" if path.suffix.lower() == ".tsv" else ","
    if best == [",", ";"]:
        raise InputError(
            f"{path}: both the comma and the semicolon split its first rows evenly, so either could be the separator. "
            "Add a first line that says sep=; or sep=, and run it again."
        )
    return best[0]


def _rows(path: Path, separator: str, encoding: str) -> Iterator[NumberedRow]:
    with open_text(path, newline="", encoding=encoding) as file:
        first = file.readline()
        lines = itertools.chain(["" if _SEPARATOR_LINE.fullmatch(first) else first], file)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        number = 1  # as a spreadsheet counts, in which a cell's own lines are no rows
        width = lines_read = 0
        try:
            for cells in reader:
                if separator == "\t" and reader.line_num > lines_read + 1 and _are_whole_rows(cells, width):
                    raise csv.Error("the cell would swallow whole rows")
                if len(cells) > 1 or "".join(cells).strip():
                    yield number, cells
                    width = max(width, len(cells))
                number, lines_read = number + 1, reader.line_num
        except csv.Error as error:
            if "limit" in str(error):
                raise InputError(
                    f"{path}, row {number}: a cell is over the limit of {MAX_CELL:,} characters. Is a quote left open?"
                ) from None
            raise InputError(
                f"{path}, row {number}: a quote is left open or stands inside a cell ({error}). "
                'Put the whole cell in quotes, and write each quote in it as "".'
            ) from None


def _are_whole_rows(cells: list[str], width: int) -> bool:
    """Many programs never quote in a TSV, so there two stray quotes can enclose rows."""
    lines = filter(None, re.split(r"[\r\n]", "\t".join(cells)))
    return any("\t" in cell for cell in cells) and all(line.count("\t") == width - 1 for line in lines)


def _with_every_cell(path: Path, header: NumberedRow, body: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    """A short row has lost a cell, unless the file always drops its rows' last empty cells."""
    width = max(place for place, name in enumerate(header[1], 1) if name.strip())
    first_short = total = incidents = 0
    keeps_empty_cells = False
    previous = width
    for number, cells in body:
        yield number, cells
        total += 1
        if 0 < len(cells) < width:
            first_short = first_short or number
            is_rest_of_broken_row = incidents == 1 and previous < width == previous + len(cells) - 1
            incidents += 0 if is_rest_of_broken_row else 1
        keeps_empty_cells = keeps_empty_cells or (len(cells) >= width and not cells[width - 1])
        previous = len(cells)
    if incidents and (keeps_empty_cells or (total > 1 and incidents <= max(1, RARE * total))):
        raise InputError(
            f"{path}, row {first_short}: it has fewer than the header's {width} cells, so its values may be under the "
            "wrong columns. Add a separator for each empty cell, and put a cell with a line break in quotes."
        )


def _refuse_title_with_commas(path: Path, encoding: str, sheet: Sheet) -> None:
    """Prose has a space after each comma. If the next line has none and no number either, that may be the header."""
    for number, cells in itertools.islice(sheet.numbered_rows, 1):
        with open_text(path, newline="", encoding=encoding) as file:
            header, *_, following = itertools.islice(file, sheet.header_number - 1, number)
        is_prose = header.strip() == ", ".join(sheet.columns) and len(sheet.columns) > 1
        are_names = all(cell[:1].isalpha() and len(cell.split()) <= 3 for cell in cells)
        if is_prose and are_names and cells and ", " not in following:
            raise InputError(
                f"{path}, row {sheet.header_number}: {header.strip()[:60]!r} could be a title or the header. "
                "Remove the title, or the spaces after the header's commas."
            )


def write_delimited(path: Path, grid: Iterable[list[str]]) -> None:
    # Excel needs the byte-order mark to read UTF-8.
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(inert, row) for row in grid)


def inert(cell: str) -> str:
    """A spreadsheet must not run a cell as a formula. One that looks guarded gets a second guard, to undo."""
    rest = cell.lstrip("'")
    return "'" + cell if _FORMULA.match(rest) and not _SIGNED_NUMBER.fullmatch(rest) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and inert(cell[1:]) == cell else cell
