"""New workbooks, in which every cell is text."""

import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.files import replacing

EXCEL_CELL, EXCEL_ROWS = 32_767, 1_048_576

# XML cannot hold control characters, so Excel writes them as _x0007_, and that pattern's own underscore likewise.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_fits_workbook(grid: Iterable[list[str]]) -> None:
    for number, row in enumerate(grid):
        for_excel(number, row)


def write_workbook(path: Path, grid: Iterable[list[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    with closing(workbook.create_sheet()) as sheet:  # one that an error left open would complain when collected
        for number, row in enumerate(grid):
            cells = [WriteOnlyCell(sheet, text) for text in for_excel(number, row)]
            for cell in cells:
                cell.data_type = "s"  # or a leading = would make it a formula
            sheet.append([cell if cell.value else None for cell in cells])
    with replacing(path) as partial:
        workbook.save(partial)


def for_excel(number: int, row: list[str]) -> list[str]:
    cells = [_NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text) for text in row]
    if number >= EXCEL_ROWS or max(map(len, cells)) > EXCEL_CELL:
        raise InputError(f"A workbook holds {EXCEL_ROWS:,} rows and {EXCEL_CELL:,} characters in a cell. Write .csv.")
    return cells
