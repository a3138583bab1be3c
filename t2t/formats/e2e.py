"""The E2E corpus: a sheet whose `mr` column holds `field[value]` items, with the texts in `ref`."""

import functools
import re
from collections.abc import Iterator

from t2t.data.corpus import Example, Record
from t2t.data.tokens import tokenize
from t2t.errors import InputError
from t2t.formats.sheet import Sheet, field_name

_ITEM = re.compile(r"\s*+([^\[\],]*[^\[\],\s])\s*\[(.*?)\]\s*(?:,|\Z)", re.DOTALL)


def is_e2e(sheet: Sheet) -> bool:
    return sorted(map(field_name, sheet.columns)) in (["mr"], ["mr", "ref"])


def read_e2e(sheet: Sheet, with_texts: bool) -> Iterator[Example]:
    names = [field_name(column) for column in sheet.columns]
    if with_texts and "ref" not in names:
        raise InputError(f"{sheet.source} has no texts. It needs a ref column beside mr.")
    for (number, _), row in zip(sheet.numbered_rows, sheet.rows(), strict=True):
        items = row[names.index("mr")].strip()
        if (table := _parse_items(items)) is None:
            raise InputError(f"{sheet.source}, row {number}: {items[:60]!r} is not a list of field[value] items.")
        yield Example(table, tokenize(row[names.index("ref")]) if "ref" in names else [])


@functools.lru_cache(1 << 13)
def _parse_items(items: str) -> list[Record] | None:
    table, position = [], 0
    while position < len(items):
        if not (match := _ITEM.match(items, position)):
            return None
        if tokens := tokenize(match[2]):
            table.append((match[1], tokens))
        position = match.end()
    return table
