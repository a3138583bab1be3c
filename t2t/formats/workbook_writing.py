"""New workbooks, in which every cell is text."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.files import replacing

EXCEL_CELL, EXCEL_ROWS = 32_767, 1_048_576

# XML cannot hold control characters, so Excel writes them as _x0007_, and that pattern's own underscore likewise.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")  # UTF-16 code units, of which an emoji takes two


def check_fits_workbook(grid: Iterable[list[str]]) -> None:
    for number, row in enumerate(grid):
        for_excel(number, row)


def write_workbook(path: Path, grid: Iterable[list[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    workbook = Workbook(write_only=True)
    with replacing(path) as partial, _lxmls_errors_as_os_errors():
        with closing(workbook.create_sheet()) as sheet:  # one that an error left open would complain when collected
            for number, row in enumerate(grid):
                cells = [WriteOnlyCell(sheet, text) for text in for_excel(number, row)]
                for cell in cells:
                    cell.data_type = "s"  # or a leading = would make it a formula
                sheet.append([cell if cell.value else None for cell in cells])
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:  # `save` leaves it open on an error
            ExcelWriter(workbook, archive).save()


@contextmanager
def _lxmls_errors_as_os_errors() -> Iterator[None]:
    """openpyxl writes through lxml where that is installed, which has an error of its own for a full disk."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "SerialisationError":
            raise
        raise OSError(f"the disk may be full ({error})") from None


def from_excel(text: str) -> str:
    """Raises UnicodeError for half of a surrogate pair."""
    if "_x" not in text:
        return text
    return _ESCAPES.sub(lambda units: bytes.fromhex(re.sub("[_x]", "", units[0])).decode("utf-16-be"), text)


def for_excel(number: int, row: list[str]) -> list[str]:
    cells = [_NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text) for text in row]
    if number >= EXCEL_ROWS or max(len(text.encode("utf-16-le")) // 2 for text in row) > EXCEL_CELL:
        raise InputError(
            f"A workbook holds {EXCEL_ROWS:,} rows, and {EXCEL_CELL:,} characters in a cell, of which an emoji is two. "
            "Write .csv."
        )
    return cells
