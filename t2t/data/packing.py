"""Cells that pack several facts: `material=Cotton|Wool,climate=Cool`, or a path such as `Clothing > Hoodies`."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

Packing = Literal["pairs", "paths"]

MOST_PARTS = 200  # of one column

_KEY = re.compile(r"(?:^|[,;|\n]) *+([^\W\d][\w \-]{0,39}?) *+(?:=|:(?!//))")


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
    before, *rest = _KEY.split(cell.strip())
    if before:
        return []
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
