"""A spreadsheet as text: named columns and rows of cells, whichever kind of file it came from."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from t2t.errors import InputError

MAX_CELL, MAX_COLUMNS = 100_000, 10_000
ROWS_SEARCHED_FOR_HEADER = 30

NumberedRow = tuple[int, list[str]]


def field_name(column: str) -> str:
    """The form in which names match: letter case, spaces and underscores make no difference."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", column).casefold())


@dataclass
class Sheet:
    source: str  # for messages
    columns: list[str]
    rows: list[list[str]]
    row_numbers: list[int]


def check_limits(source: str, number: int, cells: list[str]) -> None:
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{source}, row {number}: there are over {MAX_COLUMNS:,} columns, which is the limit.")
    if max(map(len, cells), default=0) > MAX_CELL:
        raise InputError(f"{source}, row {number}: a cell has over {MAX_CELL:,} characters, which is the limit.")


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def sheet_of_grid(source: str, grid: Iterable[NumberedRow]) -> Sheet:
    """Find the header under any title, and drop the empty rows and columns around the table."""
    rows: list[NumberedRow] = []
    for number, cells in grid:
        check_limits(source, number, cells)
        if rows or _filled(cells):
            rows.append((number, cells))
    while rows and not _filled(rows[-1][1]):
        rows.pop()
    if not rows:
        raise InputError(f"{source} has no usable rows: it is empty.")

    widths = [_filled(cells) for _, cells in rows[:ROWS_SEARCHED_FOR_HEADER]]
    start = next(index for index, width in enumerate(widths) if 2 * width > max(widths))
    (header_number, header), body = rows[start], rows[start + 1 :]
    named = [index for index, name in enumerate(header) if name.strip()]
    if not header[0].strip() and [cells[:1] for _, cells in body] == [[str(n)] for n in range(len(body))]:
        body = [(number, ["", *cells[1:]]) for number, cells in body]  # the index that pandas writes

    sheet = Sheet(source, [header[index].strip() for index in named], [], [number for number, _ in body])
    for number, cells in body:
        sheet.rows.append([cells[index] if index < len(cells) else "" for index in named])
        if _filled(sheet.rows[-1]) != _filled(cells):
            raise InputError(
                f"{source}, row {number}: a cell has no column name in the header, taken to be row {header_number}. "
                "Name the column, remove any title above the header, or quote a cell that holds the separator."
            )
    check_names(source, sheet.columns)
    return sheet


def check_names(source: str, columns: list[str]) -> None:
    seen: dict[str, str] = {}
    for column in columns:
        if (name := field_name(column)) in seen:
            raise InputError(f"{source}: the columns {seen[name]!r} and {column!r} have the same name. Rename one.")
        seen[name] = column
