"""A spreadsheet as text: named columns and rows of cells, whichever kind of file it came from."""

import functools
import itertools
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from t2t.errors import InputError
from t2t.formats.spool import Spool

MAX_CELL, MAX_COLUMNS = 100_000, 10_000
ROWS_SEARCHED_FOR_HEADER, MOST_HEADERS = 30, 3

NumberedRow = tuple[int, list[str]]
BodyCheck = Callable[[NumberedRow, Iterator[NumberedRow]], Iterator[NumberedRow]]  # given the header too

_INDEX = re.compile(r"0|[1-9][0-9]*")


@functools.lru_cache(1 << 14)
def field_name(column: str) -> str:
    """The form in which names match: letter case, spaces and underscores make no difference."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", column).casefold())


class Merge(NamedTuple):
    rows: range  # numbers, from 1
    columns: range  # places, from 0


class Listed(str):
    """A JSON list, joined. In the text column its items are several texts."""

    items: list[str]


class Dated(str):
    """A workbook's date as it is shown, which may not tell its day from its month."""

    iso: str


@dataclass
class Sheet:
    source: str  # for messages
    columns: list[str]
    numbered_rows: Spool[NumberedRow]  # a row may stop short of the last columns
    places: Sequence[int] = ()  # of the columns in a grid, which may have empty ones too
    header_number: int = 0  # of the row that names them
    part: str = ""  # a workbook's name for the file that holds it
    merges: Sequence[Merge] = ()
    orders: Sequence[tuple[int, ...]] = ()  # where rows name their own columns, those of each row in its order

    def rows(self) -> Iterator[list[str]]:
        return (cells + [""] * (len(self.columns) - len(cells)) for _, cells in self.numbered_rows)


def check_limits(source: str, number: int, cells: list[str]) -> None:
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{source}, row {number}: there are over {MAX_COLUMNS:,} columns, which is the limit.")
    if max(map(len, cells), default=0) > MAX_CELL:
        raise InputError(f"{source}, row {number}: a cell has over {MAX_CELL:,} characters, which is the limit.")


def count_filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def count_known(cells: list[str], known: Collection[str]) -> int:
    return len(set(map(field_name, cells)).intersection(map(field_name, known)))


def find_header(top: list[NumberedRow], known: Collection[str] = ()) -> int:
    """Among a grid's first rows, the index of the one with the most known names, or the first too wide for a title."""
    widths = [count_filled(cells) for _, cells in top]
    first_wide = next(index for index, width in enumerate(widths) if 2 * width > max(widths))

    def evidence(index: int) -> int:
        """One name may be a value by chance, unless its row is as full as any and has no number."""
        count, cells = count_known(top[index][1], known), top[index][1]
        is_like_names = widths[index] == max(widths) and not any(cell.strip()[:1].isdigit() for cell in cells)
        return count if count > 1 or index == first_wide or (is_like_names and index < MOST_HEADERS) else 0

    return max([first_wide, *range(len(top))], key=evidence)


def sheet_of_grid(
    source: str,
    grid: Iterable[NumberedRow],
    known: Collection[str] = (),
    checked: BodyCheck = lambda header, body: body,
) -> Sheet:
    """Find the header under any title, and drop the empty rows and columns around the table."""
    rows = trimmed(source, grid)
    top = list(itertools.islice(rows, ROWS_SEARCHED_FOR_HEADER))
    if not top:
        raise InputError(f"{source} has no usable rows: it is empty.")
    start = find_header(top, known)
    number, names = header = top[start]
    columns = [name.strip() for name in names if name.strip()]
    body = Spool(_named_cells(source, header, checked(header, itertools.chain(top[start + 1 :], rows))))
    check_names(source, columns)
    return Sheet(source, columns, body, [place for place, name in enumerate(names) if name.strip()], number)


def trimmed(source: str, grid: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Without the empty rows before the first filled one and after the last."""
    empty = array("q")
    begun = False
    for number, cells in grid:
        check_limits(source, number, cells)
        if any(map(str.strip, cells)):
            yield from ((earlier, []) for earlier in empty)
            yield number, cells
            del empty[:]
            begun = True
        elif begun:
            empty.append(number)


def _named_cells(source: str, header: NumberedRow, body: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    header_number, names = header
    named = [index for index, name in enumerate(names) if name.strip()]
    for number, cells in body:
        if len(cells) <= len(named) == len(names):
            yield number, cells
            continue
        row = [cells[index] for index in named if index < len(cells)]
        # Whole numbers in a first column without a name are the index that pandas writes.
        has_index = bool(cells) and not names[0].strip() and _INDEX.fullmatch(cells[0])
        if count_filled(row) != count_filled(cells[1:] if has_index else cells):
            raise InputError(
                f"{source}, row {number}: a cell has no column name in the header, taken to be row {header_number}. "
                "Name the column, remove any title above the header, or quote a cell that holds the separator."
            )
        yield number, row


def check_names(source: str, columns: list[str]) -> None:
    if len(set(columns)) < len(columns):
        [(column, _)] = Counter(columns).most_common(1)
        raise InputError(f"{source}: two columns have the same name, {column!r}. Rename one.")
