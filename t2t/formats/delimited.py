"""CSV and TSV files."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.files import UTF_8, open_text, replacing
from t2t.formats.sheet import MAX_CELL, ROWS_SEARCHED_FOR_HEADER, NumberedRow, Sheet, sheet_of_grid

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][0-9.,]*%?\s*")


def read_delimited(path: Path, encoding: str = UTF_8) -> Sheet:
    return sheet_of_grid(str(path), _rows(path, separator_of(path, encoding), encoding))


def separator_of(path: Path, encoding: str) -> str:
    """The one that splits the most rows into equally many cells."""

    def regularity(separator: str) -> tuple[int, int]:
        widths: list[int] = []
        with contextlib.suppress(InputError):  # the wrong separator trips over the right one's quotes
            widths.extend(
                len(cells) for _, cells in itertools.islice(_rows(path, separator, encoding), ROWS_SEARCHED_FOR_HEADER)
            )
        return max(((count, width) for width, count in Counter(widths).items() if width > 1), default=(0, 0))

    return max("\t,;" if path.suffix.lower() == ".tsv" else ",;\t", key=regularity)


def _rows(path: Path, separator: str, encoding: str) -> Iterator[NumberedRow]:
    with open_text(path, newline="", encoding=encoding) as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        start = 1
        try:
            for cells in reader:
                if len(cells) > 1 or "".join(cells).strip():
                    yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            if "limit" in str(error):
                raise InputError(
                    f"{path}, row {start}: a cell is over the limit of {MAX_CELL:,} characters. Is a quote left open?"
                ) from None
            raise InputError(
                f"{path}, row {start}: a quote is left open or stands inside a cell ({error}). "
                'Put the whole cell in quotes, and write each quote in it as "".'
            ) from None


def write_delimited(path: Path, grid: Iterable[list[str]]) -> None:
    # Excel needs the byte-order mark to read UTF-8.
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(inert, row) for row in grid)


def inert(cell: str) -> str:
    """A spreadsheet must not run a cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
