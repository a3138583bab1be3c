"""Writing results as they come, in the form that a file's extension names."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from t2t.data.sources import Input
from t2t.data.tokens import describe_table
from t2t.formats.delimited import write_delimited
from t2t.formats.files import write_lines
from t2t.formats.json_rows import write_json_lines
from t2t.formats.outputs import new_name, with_output_columns
from t2t.formats.workbook_writing import check_fits_workbook, write_workbook
from t2t.inference.results import Result

SHEETS = (".csv", ".tsv", ".xlsx")
KINDS = (".txt", ".jsonl", *SHEETS)


def as_line(result: Result) -> str:
    return " ".join(result.text.splitlines())


def write_results(path: Path, results: Iterable[Result], source: Input) -> None:
    match path.suffix.lower():
        case ".txt":
            write_lines(path, map(as_line, results))
        case ".jsonl":
            write_json_lines(path, map(_as_object, results))
        case ".xlsx":
            # What the input alone rules out is refused before any text is written.
            check_fits_workbook(_grid(itertools.repeat(Result(), source.row_count), source))
            write_workbook(path, _grid(results, source))
        case _:
            write_delimited(path, _grid(results, source))


def write_sheet(path: Path, source: Input, name: str, cells: Iterable[str]) -> None:
    """The input with one more column."""
    assert source.sheet
    header = [*source.sheet.columns, new_name(name, source.sheet.columns)]
    grid = itertools.chain([header], ([*row, cell] for row, cell in zip(source.sheet.rows(), cells, strict=True)))
    (write_workbook if path.suffix.lower() == ".xlsx" else write_delimited)(path, grid)


def _as_object(result: Result) -> dict[str, Any]:
    spans = [span._asdict() for span in result.spans]
    alternatives = [_as_object(alternative) for alternative in result.alternatives]
    return vars(result) | {"spans": spans, "alternatives": alternatives}


def _grid(results: Iterable[Result], source: Input) -> Iterator[list[str]]:
    yield with_output_columns(source.sheet.columns if source.sheet else ["table"])
    rows = source.sheet.rows() if source.sheet else ([describe_table(table)] for table, _ in source.examples)
    for row, result in zip(rows, results, strict=True):
        yield [*row, result.text, "; ".join(result.unsupported), "; ".join(result.omitted)]
