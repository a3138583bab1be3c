"""Exports in which a product is several rows: one for each size, colour or picture."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from t2t.formats.sheet import Sheet

SAMPLE, FEWEST_GROUPS = 2000, 5  # rows, and groups with a text, from which to guess a key


class Groups(NamedTuple):
    rows: Iterator[list[str]]  # one for each group, in the order of their first rows
    is_first: list[bool]  # for each of the sheet's rows


def group_rows(sheet: Sheet, key: int, fields: list[int], text: int | None) -> Groups:
    """Values that differ become a list. The first text counts, and a row without a key stands alone."""
    groups: dict[object, dict[int, dict[str, None]]] = {}
    is_first = []
    wanted = fields if text is None else [*fields, text]
    for number, row in enumerate(sheet.rows()):
        name = row[key].strip() or number
        is_first.append(name not in groups)
        values = groups.setdefault(name, {})
        for column in wanted:
            if value := row[column].strip():
                values.setdefault(column, {})[value] = None

    def merged(values: dict[int, dict[str, None]]) -> list[str]:
        row = [""] * len(sheet.columns)
        for column, own in values.items():
            row[column] = next(iter(own)) if column == text else ", ".join(own)
        # A key such as harlow-desk would be taken for the quote of Harlow Desk.
        if any(_letters(row[column]) == _letters(row[key]) for column in fields if column != key):
            row[key] = ""
        return row

    return Groups(map(merged, groups.values()), is_first)


def _letters(value: str) -> str:
    return re.sub(r"[\W_]", "", value.casefold())


def likely_key(sheet: Sheet, text: int) -> str | None:
    """A column by which the rows fall into groups that have one text each, on their first row."""
    rows = list(itertools.islice(sheet.rows(), SAMPLE))
    for column, name in enumerate(sheet.columns):
        if column == text or not all(row[column].strip() for row in rows):
            continue
        groups = defaultdict(list)
        for row in rows:
            groups[row[column]].append(bool(row[text].strip()))
        described = [has_text for has_text in groups.values() if any(has_text)]
        several = sum(1 for has_text in described if len(has_text) > 1)
        if several >= max(FEWEST_GROUPS, len(described) / 4) and not any(any(each[1:]) for each in described):
            return name
    return None
