"""The E2E corpus: a sheet whose `mr` column holds `field[value]` items, with the texts in `ref`."""

import functools
import re
from collections.abc import Iterator

from t2t.errors import InputError
from t2t.formats.outputs import output_columns
from t2t.formats.sheet import Sheet, field_name

Items = tuple[tuple[str, str], ...]  # each a field and its value

_ITEM = re.compile(r"\s*+([^\[\],]*[^\[\],\s])\s*\[(.*?)\]\s*(?:,|\Z)", re.DOTALL)


def is_e2e(sheet: Sheet) -> bool:
    outputs = output_columns(sheet.columns)
    names = [field_name(column) for place, column in enumerate(sheet.columns) if place not in outputs]
    return sorted(names) in (["mr"], ["mr", "ref"])


def read_e2e(sheet: Sheet, with_texts: bool) -> Iterator[tuple[Items, str]]:
    """Each row's items and text."""
    names = [field_name(column) for column in sheet.columns]
    if with_texts and "ref" not in names:
        raise InputError(f"{sheet.source} has no texts. It needs a ref column beside mr.")
    for (number, _), row in zip(sheet.numbered_rows, sheet.rows(), strict=True):
        items = row[names.index("mr")].strip()
        if (table := _parse_items(items)) is None:
            raise InputError(f"{sheet.source}, row {number}: {items[:60]!r} is not a list of field[value] items.")
        yield table, row[names.index("ref")] if "ref" in names else ""


@functools.lru_cache(1 << 13)
def _parse_items(items: str) -> Items | None:
    table = []
    position = 0
    while position < len(items):
        if not (match := _ITEM.match(items, position)):
            return None
        table.append((match[1], match[2]))
        position = match.end()
    return tuple(table)
