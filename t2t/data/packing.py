"""Cells that pack several facts: `material=Cotton|Wool,climate=Cool`, or a path such as `Clothing > Hoodies`.

Pairs of columns do the same, when one names an attribute and the other has its value.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from t2t.data.exports import has_word, words_of

Packing = Literal["pairs", "paths"]

MOST_PARTS = 200  # of one column

_PLURAL = re.compile(r"\(\w{1,2}\)")  # as in value(s)
_KEYS = [re.compile(rf"(?:^|[,;|\n]) *+([^\W\d][\w \-]{{0,39}}?) *+{sign}") for sign in ("=", ":(?!//)")]


def attribute_pairs(columns: list[str]) -> list[tuple[int, int]]:
    """The places of columns such as `Option1 Name` and `Option1 Value`, but not `Product name` and `Product value`."""
    values = {}
    for place, column in enumerate(columns):
        if has_word(column, "values"):
            values[tuple(word for word in words_of(_PLURAL.sub("", column)) if not has_word(word, "values"))] = place
    pairs = []
    for place, column in enumerate(columns if values else ()):
        rest = tuple(word for word in words_of(column) if not has_word(word, "names"))
        is_generic = has_word(column, "attributes") or any(map(str.isdigit, rest))
        if is_generic and rest in values and values[rest] != place:
            pairs.append((place, values[rest]))
    return pairs


def packing_of(cells: list[str]) -> Packing | None:
    """How most of a column's filled cells are packed, if they are."""
    with_pairs = sum(1 for cell in cells if len(_pairs(cell)) >= (1 if "=" in cell else 2))
    if 2 * with_pairs > len(cells):
        return "pairs"
    # Slashes have many uses. In a tree of categories they come after a root that the cells share.
    roots = Counter(cell.partition("/")[0] for cell in cells if cell.count("/") >= 2 and "//" not in cell)
    rooted = max((count for root, count in roots.items() if any(map(str.isalpha, root))), default=0)
    if 2 * max(rooted, sum(1 for cell in cells if " > " in cell)) > len(cells):
        return "paths"
    return None


def parts_of(cells: Iterable[str], packing: Packing) -> list[str]:
    uses = Counter(part for cell in cells for part in unpack(cell, packing))
    commonest = dict(uses.most_common(MOST_PARTS))
    return [part for part in uses if part in commonest]


@functools.lru_cache(1 << 10)
def unpack(cell: str, packing: Packing) -> dict[str, str]:
    """Several values of one part become a list."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for part, value in _pairs(cell) if packing == "pairs" else _levels(cell):
        for item in filter(None, map(str.strip, value.split("|"))):
            values[part][item] = None
    return {part: ", ".join(items) for part, items in values.items()}


def _pairs(cell: str) -> list[tuple[str, str]]:
    """The first pair's sign is every pair's, so a value may have the other."""
    _, *rest = next((key.split(cell.strip()) for key in _KEYS if key.match(cell.strip())), [""])
    return [(key.casefold(), _unquoted(value.strip(" ,;"))) for key, value in zip(rest[::2], rest[1::2], strict=True)]


def _unquoted(value: str) -> str:
    return value.replace('"', "") if value.startswith('"') and value.endswith('"') else value


def _levels(cell: str) -> list[tuple[str, str]]:
    """The last level has a name of its own, since paths differ in length and texts mostly use that one."""
    levels = []
    for path in re.split(r"[,|]", cell):
        *above, last = path.split(" > " if " > " in cell else "/")
        levels += [(str(depth), name) for depth, name in enumerate(above, 1)]
        levels.append(("last", last))
    return levels
