"""Which reader a spreadsheet needs."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from t2t.errors import InputError
from t2t.formats.delimited import read_delimited
from t2t.formats.files import UTF_8
from t2t.formats.json_rows import read_json, read_json_lines, sheet_of_rows
from t2t.formats.sheet import Sheet
from t2t.formats.workbook import read_workbook

Source = Path | Sheet | Iterable[Mapping[str, Any]]  # a data frame serves as rows too


def read_sheet(source: Source, sheet_name: str | None, encoding: str = UTF_8, known: Collection[str] = ()) -> Sheet:
    """`known` are names that the header is expected to have."""
    if isinstance(source, Sheet):
        return source
    if not isinstance(source, Path):
        return sheet_of_rows(source)
    match source.suffix.lower():
        case ".csv" | ".tsv":
            return read_delimited(source, encoding, known)
        case ".xlsx" | ".xlsm":
            return read_workbook(source, sheet_name, known)
        case ".jsonl" | ".ndjson":
            return read_json_lines(source, encoding)
        case ".json":
            return read_json(source, encoding)
    raise InputError(
        f"{source} is not a kind of file that t2t reads. Save it as .csv, .tsv, .xlsx, .jsonl, .json or .box."
    )
