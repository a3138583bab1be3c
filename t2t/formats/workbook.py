"""Excel workbooks, read as Excel shows them, so that a workbook and its CSV export agree."""

import contextlib
import logging
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from t2t.errors import InputError
from t2t.formats import workbook_parts
from t2t.formats.excel_formats import BUILT_IN, as_shown
from t2t.formats.merged_cells import unmerged
from t2t.formats.sheet import NumberedRow, Sheet, sheet_of_grid, trimmed
from t2t.formats.workbook_writing import EXCEL_ROWS, from_excel

log = logging.getLogger(__name__)


def read_workbook(path: Path, sheet_name: str | None, known: Collection[str] = ()) -> Sheet:
    import openpyxl

    with contextlib.ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which do not matter here
        try:
            file = stack.enter_context(workbook_parts.opened_for_openpyxl(path))
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            stack.callback(workbook.close)
            worksheet = _choose_sheet(workbook, file, path, sheet_name)
            survey = workbook_parts.survey(file, worksheet._worksheet_path)
            if survey.uncomputed:
                raise InputError(
                    f"{path}, cell {survey.uncomputed}: the formula has no saved result, or only a placeholder. "
                    "Open the file in Excel, and save it."
                )
            grid = unmerged(trimmed(str(path), _rows(worksheet, path)), survey.merges, known)
            return replace(sheet_of_grid(str(path), grid, known), part=worksheet._worksheet_path, merges=survey.merges)
        except (InputError, PermissionError, MemoryError):
            raise
        except Exception as error:  # on a damaged file, zipfile and openpyxl raise nearly every kind
            raise InputError(
                f"{path} is not a readable workbook ({error}). It may be damaged, have a password, or be another "
                "format. Save it from Excel as .xlsx."
            ) from None


def _choose_sheet(workbook: Any, file: Any, path: Path, wanted: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs write wrong ones
    if wanted is not None:
        if wanted not in sheets:
            raise InputError(f"{path} has no sheet named {wanted!r}. Its sheets are {', '.join(sheets)}.")
        return sheets[wanted]

    def is_filled(sheet: Any) -> bool:
        has_value = any(cell.value is not None for _, cells in _numbered(sheet, path) for cell in cells)
        return has_value or bool(workbook_parts.survey(file, sheet._worksheet_path).uncomputed)

    filled = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible" and is_filled(sheet)]
    if len(filled) > 1:
        raise InputError(f"{path} has several filled sheets: {', '.join(filled)}. Choose one with --sheet NAME.")
    return sheets[(filled or list(sheets))[0]]


def _numbered(worksheet: Any, path: Path) -> Iterator[tuple[int, Any]]:
    """openpyxl makes up the rows of a gap, however large a damaged file says that it is."""
    for number, cells in enumerate(worksheet.iter_rows(), 1):
        if number > EXCEL_ROWS:
            raise InputError(f"{path} has rows past Excel's limit of {EXCEL_ROWS:,}. Save it as .csv.")
        yield number, cells


def _rows(worksheet: Any, path: Path) -> Iterator[NumberedRow]:
    first_error = ""
    errors = 0
    for number, cells in _numbered(worksheet, path):
        shown = []
        for cell in cells:
            if cell.data_type == "e":
                first_error = first_error or f"{cell.value} in {cell.coordinate}"
                errors += 1
            shown.append("" if cell.value is None or cell.data_type == "e" else _shown(cell, worksheet.parent, path))
        while shown and not shown[-1]:  # formatting can run to the sheet's far edge
            shown.pop()
        yield number, shown
    if errors:
        log.warning("%s: %d cells hold an error, and are read as empty. The first is %s.", path, errors, first_error)


def _shown(cell: Any, workbook: Any, path: Path) -> str:
    number_format = BUILT_IN.get(cell.style_array.numFmtId) or cell.number_format
    text = as_shown(cell.value, number_format, workbook.epoch)
    try:
        return from_excel(text)
    except UnicodeError:
        raise InputError(
            f"{path}, cell {cell.coordinate}: it holds half of a surrogate pair, which is not text. Type it again."
        ) from None
