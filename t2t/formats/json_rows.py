"""JSON, JSON Lines, Python dictionaries and data frames, as a sheet."""

import datetime
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from t2t.errors import InputError
from t2t.formats.files import UTF_8, open_text, read_lines, write_lines
from t2t.formats.sheet import Listed, Sheet, check_limits, check_names, field_name
from t2t.formats.spool import Spool

MAX_DEPTH, MAX_ITEMS = 32, 10_000

# A long list under a key is found before it is parsed, which would take far more memory than its text does.
_LONG_LIST = re.compile(
    rf""""\s*+:\s*+\[(?:\s*+(?:"(?:[^"\\]++|\\.)*+"|[^\[\]{{}},"]++|\[\s*+\]|{{\s*+}})\s*+,){{{MAX_ITEMS}}}"""
)
_TOO_MANY = f"a list has over {MAX_ITEMS:,} items, which is the limit for a cell."


def read_json_lines(path: Path, encoding: str = UTF_8) -> Sheet:
    lines = ((number, line) for number, line in enumerate(read_lines(path, encoding), 1) if line.strip())
    return _sheet(str(path), ((number, _parse(line, path, number)) for number, line in lines))


def read_json(path: Path, encoding: str = UTF_8) -> Sheet:
    with open_text(path, encoding=encoding) as file:
        content = _parse(file.read(), path, 1)
    if isinstance(content, dict) and len(content) == 1:  # rows wrapped in an object, as in {"products": [...]}
        [inner] = content.values()
        content = inner if _are_rows(inner) else content
    if isinstance(content, dict):
        _refuse_several_tables(str(path), content)
    return _sheet(str(path), enumerate(content if isinstance(content, list) else [content], 1))


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _refuse_several_tables(source: str, content: dict[str, Any]) -> None:
    """An object is one table, unless it may well hold many."""
    cure = "If it is one table, put it in [ ]."
    values = list(content.values())
    shapes = {
        tuple(value) if isinstance(value, dict) else len(value) for value in values if isinstance(value, dict | list)
    }
    is_by_column = len(values) > 1 and len(shapes) == 1 and all(isinstance(value, dict | list) for value in values)
    if is_by_column or content.keys() >= {"columns", "data"}:
        raise InputError(
            f"{source} seems to hold a table by its columns or its index. Save a list of rows, as pandas does with "
            f'orient="records". {cure}'
        )
    waiting = list(content.items())
    for key, value in waiting:
        if value and _are_rows(value):
            raise InputError(f"{source} seems to hold its rows under {key!r}. Save that list alone. {cure}")
        waiting += value.items() if isinstance(value, dict) else ()


def sheet_of_rows(rows: Any) -> Sheet:
    """From mappings, or from anything with a data frame's `columns` and `to_dict`."""
    if hasattr(rows, "columns") and hasattr(rows, "to_dict"):
        rows = _rows_of_frame(rows) if hasattr(rows, "index") else rows.to_dict("records")
    return _sheet("The data", enumerate([rows] if isinstance(rows, Mapping) else rows, 1))


def _rows_of_frame(frame: Any) -> Iterator[dict[str, Any]]:
    """Column by column, since `to_dict` turns a float32's 19.9 into 19.899999618530273. A named index is a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [(name, frame.index.get_level_values(name)) for name in levels] + list(frame.items())
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name, _ in columns]
    check_names("The data", names)
    values = [column.to_numpy() if column.dtype.kind == "f" else column.tolist() for _, column in columns]
    return (dict(zip(names, row, strict=True)) for row in zip(*values, strict=True))


def _parse(text: str, path: Path, first_line: int) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        check_names(f"{path}, from line {first_line}", [key for key, _ in pairs])
        return dict(pairs)

    if len(text) > MAX_ITEMS and (found := _LONG_LIST.search(text)):
        line = first_line + text.count("\n", 0, found.start())
        raise InputError(f"{path}, line {line}: {_TOO_MANY} If it is a whole column, save a list of rows.")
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
    places: dict[str, int] = {}
    together: set[str] = set()  # the loose names that two keys of one row have
    orders: list[tuple[int, ...]] = []
    distinct_orders: dict[tuple[int, ...], tuple[int, ...]] = {}  # so that a row costs only a reference

    def row_of(number: int, content: Any) -> list[str]:
        where = f"{source}, row {number}"
        if not isinstance(content, Mapping):
            raise InputError(f"{where}: a table must be an object of fields and values, not {str(content)[:40]!r}.")
        cells = list(_flatten(content, "", 1, where))
        check_limits(source, number, [text for _, text in cells])
        loose = [field_name(name) for name, _ in cells]
        if len(set(loose)) < len(loose):
            check_names(where, [name for name, _ in cells])
            together.update(name for name, count in Counter(loose).items() if count > 1)
        known = len(places)
        filled = [(places.setdefault(name, len(places)), text) for name, text in cells]
        if len(places) > known:
            check_limits(source, number, list(places))
        order = tuple(place for place, _ in filled)
        orders.append(distinct_orders.setdefault(order, order))
        row = [""] * len(places)
        for place, text in filled:
            row[place] = text
        return row

    rows = Spool((number, row_of(number, content)) for number, content in objects)
    return _with_one_spelling(Sheet(source, list(places), rows, orders=orders), together)


def _with_one_spelling(sheet: Sheet, together: set[str]) -> Sheet:
    """Keys such as `Unit price` and `unit_price` are one column, unless some row has both."""
    groups: dict[object, list[int]] = {}
    for place, column in enumerate(sheet.columns):
        groups.setdefault(place if field_name(column) in together else field_name(column), []).append(place)
    if len(groups) == len(sheet.columns):
        return sheet
    firsts = [first for first, *_ in groups.values()]
    others = [(first, place) for first, *rest in groups.values() for place in rest]

    def merged(row: list[str]) -> list[str]:
        for first, place in others:
            row[first] = row[first] or row[place]
        return [row[first] for first in firsts]

    numbers = [number for number, _ in sheet.numbered_rows]
    columns = [sheet.columns[first] for first in firsts]
    rows = Spool(zip(numbers, map(merged, sheet.rows()), strict=True))
    column_of = {place: column for column, places in enumerate(groups.values()) for place in places}
    renumbered = {order: tuple(column_of[place] for place in order) for order in set(sheet.orders)}
    return Sheet(sheet.source, columns, rows, orders=[renumbered[order] for order in sheet.orders])


def _flatten(content: Any, name: str, depth: int, where: str) -> Iterator[tuple[str, str]]:
    """Nested keys are joined with dots, and a list's items with commas."""
    nested = isinstance(content, Mapping | list | tuple | np.ndarray)
    if nested and depth > MAX_DEPTH:
        raise InputError(f"{where}: values are nested over the limit of {MAX_DEPTH} deep.")
    if isinstance(content, Mapping):
        for key, value in content.items():
            yield from _flatten(value, f"{name}.{key}" if name else str(key), depth + 1, where)
    elif nested:
        if len(content) > MAX_ITEMS:
            raise InputError(f"{where}: {_TOO_MANY}")
        joined: dict[str, list[str]] = {} if len(content) else {name: []}
        for item in content:
            for key, text in _flatten(item, name, depth + 1, where):
                joined.setdefault(key, []).append(text)
        yield from ((key, _listed(list(filter(None, texts)))) for key, texts in joined.items())
    else:
        text = _text(content)
        try:
            (name + text).encode()
        except UnicodeEncodeError:
            raise InputError(
                f"{where}: {name!r} holds half of a surrogate pair, which is not text. Remove it."
            ) from None
        yield name, text


def _listed(items: list[str]) -> str:
    if len(items) < 2:
        return "".join(items)
    joined = Listed(", ".join(items))
    joined.items = items
    return joined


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
