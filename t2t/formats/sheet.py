"""A spreadsheet as text: named columns and rows of cells, whichever kind of file it came from."""

import functools
import itertools
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from t2t.errors import InputError
from t2t.formats.spool import Spool

MAX_CELL, MAX_COLUMNS = 100_000, 10_000
ROWS_SEARCHED_FOR_HEADER = 30

NumberedRow = tuple[int, list[str]]


@functools.lru_cache(1 << 14)
def field_name(column: str) -> str:
    """The form in which names match: letter case, spaces and underscores make no difference."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", column).casefold())


@dataclass
class Sheet:
    source: str  # for messages
    columns: list[str]
    numbered_rows: Spool[NumberedRow]  # a row may stop short of the last columns
    places: Sequence[int] = ()  # of the columns in a grid, which may have empty ones too

    def rows(self) -> Iterator[list[str]]:
        return (cells + [""] * (len(self.columns) - len(cells)) for _, cells in self.numbered_rows)


def check_limits(source: str, number: int, cells: list[str]) -> None:
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{source}, row {number}: there are over {MAX_COLUMNS:,} columns, which is the limit.")
    if max(map(len, cells), default=0) > MAX_CELL:
        raise InputError(f"{source}, row {number}: a cell has over {MAX_CELL:,} characters, which is the limit.")


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def sheet_of_grid(source: str, grid: Iterable[NumberedRow]) -> Sheet:
    """Find the header under any title, and drop the empty rows and columns around the table."""
    rows = _trimmed(source, grid)
    top = list(itertools.islice(rows, ROWS_SEARCHED_FOR_HEADER))
    if not top:
        raise InputError(f"{source} has no usable rows: it is empty.")
    widths = [_filled(cells) for _, cells in top]
    start = next(index for index, width in enumerate(widths) if 2 * width > max(widths))
    columns = [name.strip() for name in top[start][1] if name.strip()]
    body = Spool(_named_cells(source, top[start], itertools.chain(top[start + 1 :], rows)))
    check_names(source, columns)
    return Sheet(source, columns, body, [place for place, name in enumerate(top[start][1]) if name.strip()])


def _trimmed(source: str, grid: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Without the empty rows before the first filled one and after the last."""
    empty = array("q")
    begun = False
    for number, cells in grid:
        check_limits(source, number, cells)
        if _filled(cells):
            yield from ((earlier, []) for earlier in empty)
            yield number, cells
            empty = array("q")
            begun = True
        elif begun:
            empty.append(number)


def _named_cells(source: str, header: NumberedRow, body: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    header_number, names = header
    named = [index for index, name in enumerate(names) if name.strip()]
    indexed = not names[0].strip()  # a first column without a name that counts from 0 is the index that pandas writes
    for count, (number, cells) in enumerate(body):
        counting = indexed and cells[:1] == [str(count)]
        row = [cells[index] for index in named if index < len(cells)]
        if _filled(row) + counting != _filled(cells) or (indexed and count and not counting):
            raise InputError(
                f"{source}, row {number}: a cell has no column name in the header, taken to be row {header_number}. "
                "Name the column, remove any title above the header, or quote a cell that holds the separator."
            )
        indexed = counting
        yield number, row


def check_names(source: str, columns: list[str]) -> None:
    seen: dict[str, str] = {}
    for column in columns:
        if (name := field_name(column)) in seen:
            raise InputError(f"{source}: the columns {seen[name]!r} and {column!r} have the same name. Rename one.")
        seen[name] = column
