"""The columns that generate adds to a sheet. When that sheet is read again, they are not facts."""

import re

OUTPUT_COLUMNS = ("generated", "unsupported", "omitted")

_AGAIN = re.compile(r"(?: again)*$")


def new_name(name: str, columns: list[str]) -> str:
    return new_name(f"{name} again", columns) if name in columns else name


def with_output_columns(columns: list[str]) -> list[str]:
    """An earlier run's are kept."""
    columns = list(columns)
    for name in OUTPUT_COLUMNS:
        columns.append(new_name(name, columns))
    return columns


def output_columns(columns: list[str]) -> dict[int, str]:
    """The kind of each, by place. A column named omitted is the user's own unless it stands where generate puts it."""
    kinds = [_AGAIN.sub("", column, count=1) if column.endswith(" again") else column for column in columns]
    return {
        place: kind
        for place, kind in enumerate(kinds)
        if kind in OUTPUT_COLUMNS[:2] or tuple(kinds[max(place - 2, 0) : place + 1]) == OUTPUT_COLUMNS
    }
