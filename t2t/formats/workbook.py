"""Excel workbooks, read as Excel shows them, so that a workbook and its CSV export agree."""

import contextlib
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from t2t.errors import InputError
from t2t.formats.excel_formats import as_shown
from t2t.formats.files import replacing
from t2t.formats.sheet import NumberedRow, Sheet, sheet_of_grid

EXCEL_CELL, EXCEL_ROWS = 32_767, 1_048_576

# XML cannot hold control characters, so Excel writes them as _x0007_, and that pattern's own underscore likewise.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def read_workbook(path: Path, sheet_name: str | None) -> Sheet:
    import openpyxl

    with contextlib.ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which do not matter here
        try:
            # A workbook gives either a formula or its last result, and only both show that a result is missing.
            results, formulas = (
                stack.enter_context(
                    contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=data_only))
                )
                for data_only in (True, False)
            )
            name = _choose_sheet(formulas, path, sheet_name)
            return sheet_of_grid(str(path), _rows(results[name], formulas[name], path))
        except (InputError, PermissionError, MemoryError):
            raise
        except Exception as error:  # on a damaged file, zipfile and openpyxl raise nearly every kind
            raise InputError(
                f"{path} is not a readable workbook ({error}). It may be damaged, have a password, or be another "
                "format. Save it from Excel as .xlsx."
            ) from None


def _choose_sheet(workbook: Any, path: Path, wanted: str | None) -> str:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs write wrong ones
    if wanted is not None:
        if wanted not in sheets:
            raise InputError(f"{path} has no sheet named {wanted!r}. Its sheets are {', '.join(sheets)}.")
        return wanted
    filled = [
        name
        for name, sheet in sheets.items()
        if sheet.sheet_state == "visible" and any(value is not None for row in sheet.values for value in row)
    ]
    if len(filled) > 1:
        raise InputError(f"{path} has several filled sheets: {', '.join(filled)}. Choose one with --sheet NAME.")
    return filled[0] if filled else workbook.sheetnames[0]


def _rows(results: Any, formulas: Any, path: Path) -> Iterator[NumberedRow]:
    from openpyxl.utils.escape import unescape

    results.reset_dimensions()
    for number, (cells, sources) in enumerate(zip(results.iter_rows(), formulas.iter_rows(), strict=True), 1):
        for cell, source in zip(cells, sources, strict=True):
            if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise InputError(
                    f"{path}, cell {source.coordinate}: the formula has no saved result. Save the file from Excel."
                )
        shown = [unescape(as_shown(cell.value, cell.number_format)) for cell in cells]
        while shown and not shown[-1]:  # formatting can run to the sheet's far edge
            shown.pop()
        yield number, shown


def check_fits_workbook(grid: Iterable[list[str]]) -> None:
    for number, row in enumerate(grid):
        _for_excel(number, row)


def write_workbook(path: Path, grid: Iterable[list[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for number, row in enumerate(grid):
        cells = [WriteOnlyCell(sheet, text) for text in _for_excel(number, row)]
        for cell in cells:
            cell.data_type = "s"  # or a leading = would make it a formula
        sheet.append([cell if cell.value else None for cell in cells])
    with replacing(path) as partial:
        workbook.save(partial)


def _for_excel(number: int, row: list[str]) -> list[str]:
    cells = [_NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text) for text in row]
    if number >= EXCEL_ROWS or max(map(len, cells)) > EXCEL_CELL:
        raise InputError(f"A workbook holds {EXCEL_ROWS:,} rows and {EXCEL_CELL:,} characters in a cell. Write .csv.")
    return cells
