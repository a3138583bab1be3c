"""Writing results, in the form that a file's extension names."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from t2t.data.columns import OUTPUT_COLUMNS
from t2t.data.sources import Input
from t2t.data.tokens import describe_table
from t2t.decoding.generation import Result
from t2t.errors import InputError
from t2t.files import replacing

KINDS = (".txt", ".jsonl", ".csv", ".tsv", ".xlsx")
EXCEL_CELL, EXCEL_ROWS = 32_767, 1_048_576

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][0-9.,]*%?\s*")


def as_lines(results: list[Result]) -> str:
    return "".join(" ".join(result.text.splitlines()) + "\n" for result in results)


def write_results(path: Path, results: list[Result], source: Input) -> None:
    kind = path.suffix.lower()
    with replacing(path) as partial:
        if kind == ".txt":
            partial.write_text(as_lines(results), "utf-8")
        elif kind == ".jsonl":
            partial.write_text("".join(json.dumps(_as_object(result)) + "\n" for result in results), "utf-8")
        elif kind == ".xlsx":
            _write_workbook(partial, _grid(results, source))
        else:
            # Excel needs the byte-order mark to read UTF-8.
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file, delimiter="\t" if kind == ".tsv" else ",")
                writer.writerows(map(_inert, row) for row in _grid(results, source))


def _as_object(result: Result) -> dict[str, Any]:
    spans, alternatives = [span._asdict() for span in result.spans], list(map(_as_object, result.alternatives))
    return vars(result) | {"spans": spans, "alternatives": alternatives}


def _grid(results: list[Result], source: Input) -> list[list[str]]:
    if source.sheet:
        columns, rows = list(source.sheet.columns), source.sheet.rows
    else:
        columns, rows = ["table"], [[describe_table(source.corpus.table(row))] for row in range(len(results))]
    for name in OUTPUT_COLUMNS:
        while name in columns:  # an earlier run's column is kept
            name += " again"
        columns.append(name)
    return [columns, *([*row, r.text, "; ".join(r.unsupported)] for row, r in zip(rows, results, strict=True))]


def _inert(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def _write_workbook(path: Path, grid: list[list[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    # XML cannot hold control characters, so Excel writes them as _x0007_, and that pattern's own underscore likewise.
    special = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
    grid = [[special.sub(lambda match: f"_x{ord(match[0]):04X}_", text) for text in row] for row in grid]
    if len(grid) > EXCEL_ROWS or any(len(text) > EXCEL_CELL for row in grid for text in row):
        raise InputError(f"A workbook holds {EXCEL_ROWS:,} rows and {EXCEL_CELL:,} characters in a cell. Write .csv.")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in grid:
        cells = [WriteOnlyCell(sheet, text) for text in row]
        for cell in cells:
            cell.data_type = "s"  # or a leading = would make it a formula
        sheet.append([cell if cell.value else None for cell in cells])
    workbook.save(path)
