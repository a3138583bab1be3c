"""JSON, JSON Lines, Python dictionaries and data frames, as a sheet."""

import datetime
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from t2t.errors import InputError
from t2t.formats.files import UTF_8, open_text, read_lines, write_lines
from t2t.formats.sheet import Sheet, check_limits, check_names, field_name
from t2t.formats.spool import Spool

MAX_DEPTH = 32


def read_json_lines(path: Path, encoding: str = UTF_8) -> Sheet:
    lines = ((number, line) for number, line in enumerate(read_lines(path, encoding), 1) if line.strip())
    return _sheet(str(path), ((number, _parse(line, path, number)) for number, line in lines))


def read_json(path: Path, encoding: str = UTF_8) -> Sheet:
    with open_text(path, encoding=encoding) as file:
        content = _parse(file.read(), path, 1)
    if isinstance(content, dict) and len(content) == 1:  # rows wrapped in an object, as in {"products": [...]}
        [inner] = content.values()
        content = inner if isinstance(inner, list) and all(isinstance(row, dict) for row in inner) else content
    return _sheet(str(path), enumerate(content if isinstance(content, list) else [content], 1))


def sheet_of_rows(rows: Any) -> Sheet:
    """From mappings, or from anything with a data frame's `columns` and `to_dict`."""
    if hasattr(rows, "columns") and hasattr(rows, "to_dict"):
        check_names("The data", [str(column) for column in rows.columns])
        rows = rows.to_dict("records")
    return _sheet("The data", enumerate([rows] if isinstance(rows, Mapping) else rows, 1))


def _parse(text: str, path: Path, first_line: int) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        check_names(f"{path}, from line {first_line}", [key for key, _ in pairs])
        return dict(pairs)

    try:
        # Numbers stay as they are written, so 19.90 keeps its zero.
        return json.loads(text, parse_float=str, parse_int=str, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        cure = "For one object on each line, name the file .jsonl; for one array, .json."
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). {cure}"
        ) from None
    except RecursionError:
        raise InputError(
            f"{path}, from line {first_line}: JSON is nested over the limit of {MAX_DEPTH} deep."
        ) from None


def _sheet(source: str, objects: Iterable[tuple[int, Any]]) -> Sheet:
    columns: dict[str, str] = {}

    def row_of(number: int, content: Any) -> list[str]:
        where = f"{source}, row {number}"
        if not isinstance(content, Mapping):
            raise InputError(f"{where}: a table must be an object of fields and values, not {str(content)[:40]!r}.")
        cells = list(_flatten(content, "", 1, where))
        check_limits(source, number, [text for _, text in cells])
        check_names(where, [name for name, _ in cells])
        row = {columns.setdefault(field_name(name), name): text for name, text in cells}
        if len(columns) > len(cells):
            check_limits(source, number, list(columns))
        return [row.get(name, "") for name in columns.values()]

    rows = Spool((number, row_of(number, content)) for number, content in objects)
    return Sheet(source, list(columns.values()), rows)


def _flatten(content: Any, name: str, depth: int, where: str) -> Iterator[tuple[str, str]]:
    """Nested keys are joined with dots, and a list's items with commas."""
    nested = isinstance(content, Mapping | list | tuple | np.ndarray)
    if nested and depth > MAX_DEPTH:
        raise InputError(f"{where}: values are nested over the limit of {MAX_DEPTH} deep.")
    if isinstance(content, Mapping):
        for key, value in content.items():
            yield from _flatten(value, f"{name}.{key}" if name else str(key), depth + 1, where)
    elif nested:
        joined: dict[str, list[str]] = {} if len(content) else {name: []}
        for item in content:
            for key, text in _flatten(item, name, depth + 1, where):
                joined.setdefault(key, []).append(text)
        yield from ((key, ", ".join(filter(None, texts))) for key, texts in joined.items())
    else:
        text = _text(content)
        try:
            (name + text).encode()
        except UnicodeEncodeError:
            raise InputError(
                f"{where}: {name!r} holds half of a surrogate pair, which is not text. Remove it."
            ) from None
        yield name, text


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or str(value) in ("nan", "NaT", "<NA>"):  # a data frame's empty cells
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    # A data frame turns a column of integers into floats as soon as one cell is empty.
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def write_json_lines(path: Path, objects: Iterable[Mapping[str, Any]]) -> None:
    write_lines(path, map(json.dumps, objects))
