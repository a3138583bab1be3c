"""Writing results as they come, in the form that a file's extension names."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from t2t.data.columns import OUTPUT_COLUMNS
from t2t.data.sources import Input
from t2t.data.tokens import describe_table
from t2t.errors import InputError
from t2t.formats.files import replacing
from t2t.inference.generation import Result

KINDS = (".txt", ".jsonl", ".csv", ".tsv", ".xlsx")
EXCEL_CELL, EXCEL_ROWS = 32_767, 1_048_576

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][0-9.,]*%?\s*")
# XML cannot hold control characters, so Excel writes them as _x0007_, and that pattern's own underscore likewise.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def as_line(result: Result) -> str:
    return " ".join(result.text.splitlines()) + "\n"


def write_results(path: Path, results: Iterable[Result], source: Input) -> None:
    kind = path.suffix.lower()
    if kind == ".xlsx":  # what the input alone rules out is refused before any text is written
        for number, row in enumerate(_grid(itertools.repeat(Result(), len(source)), source)):
            _for_excel(number, row)
    with replacing(path) as partial:
        if kind == ".xlsx":
            _write_workbook(partial, _grid(results, source))
        elif kind in (".txt", ".jsonl"):
            with partial.open("w", encoding="utf-8") as file:
                file.writelines(as_line(r) if kind == ".txt" else json.dumps(_as_object(r)) + "\n" for r in results)
        else:
            # Excel needs the byte-order mark to read UTF-8.
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file, delimiter="\t" if kind == ".tsv" else ",")
                writer.writerows(map(_inert, row) for row in _grid(results, source))


def _as_object(result: Result) -> dict[str, Any]:
    spans, alternatives = [span._asdict() for span in result.spans], list(map(_as_object, result.alternatives))
    return vars(result) | {"spans": spans, "alternatives": alternatives}


def _grid(results: Iterable[Result], source: Input) -> Iterator[list[str]]:
    columns = list(source.sheet.columns) if source.sheet else ["table"]
    for name in OUTPUT_COLUMNS:
        while name in columns:  # an earlier run's column is kept
            name += " again"
        columns.append(name)
    yield columns
    rows = source.sheet.rows() if source.sheet else ([describe_table(table)] for table, _ in source.examples)
    for row, result in zip(rows, results, strict=True):
        yield [*row, result.text, "; ".join(result.unsupported)]


def _inert(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def _for_excel(number: int, row: list[str]) -> list[str]:
    cells = [_NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text) for text in row]
    if number >= EXCEL_ROWS or max(map(len, cells)) > EXCEL_CELL:
        raise InputError(f"A workbook holds {EXCEL_ROWS:,} rows and {EXCEL_CELL:,} characters in a cell. Write .csv.")
    return cells


def _write_workbook(path: Path, grid: Iterable[list[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for number, row in enumerate(grid):
        cells = [WriteOnlyCell(sheet, text) for text in _for_excel(number, row)]
        for cell in cells:
            cell.data_type = "s"  # or a leading = would make it a formula
        sheet.append([cell if cell.value else None for cell in cells])
    workbook.save(path)
