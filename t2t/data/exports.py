"""Shops' exports, as exports.toml describes them: which platform a sheet is from, and what its columns are named."""

import itertools
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from importlib import resources
from typing import Any

from t2t.formats.sheet import Sheet, field_name

_KNOWN = tomllib.loads(resources.files(__package__).joinpath("exports.toml").read_text("utf-8"))

SAMPLE = 2000  # rows, from which to tell an export by its cells
BLANKS = frozenset(spelling for each in _KNOWN["any"]["blanks"] for spelling in (each, each.upper()))


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def has_word(name: str, kind: str) -> bool:
    """Whether it has a word from one of the lists under `[any]`."""
    return not set(_KNOWN["any"][kind]).isdisjoint(words_of(name))


@dataclass(frozen=True)
class Platform:
    name: str = ""  # empty for a file from anywhere
    headers: list[list[str]] = field(default_factory=list)
    key: str = ""
    text: str = ""
    same: list[list[str]] = field(default_factory=list)
    private: list[str] = field(default_factory=list)
    one_option: bool = False
    escapes: bool = False
    variation: list[str] = field(default_factory=list)
    parent: dict[str, Any] = field(default_factory=dict)
    children: dict[str, str] = field(default_factory=dict)
    view: str = ""
    types: list[str] = field(default_factory=list)
    begins: list[str] = field(default_factory=list)
    visibility: str = ""
    captions: dict[str, list[str]] = field(default_factory=dict)

    def names_of(self, column: str) -> set[str]:
        """Every name that the column has had, in the form in which names match."""
        groups = (set(map(field_name, group)) for group in self.same)
        return {field_name(column)}.union(*(group for group in groups if field_name(column) in group))

    def find(self, name: str, columns: Iterable[str]) -> str | None:
        names = self.names_of(name)
        return next((column for column in columns if field_name(column) in names), None)

    def is_private(self, column: str) -> bool:
        """So is each part of a packed column that is."""
        names = {column, column.rpartition(".")[0]}
        return has_word(column, "identifiers") or any(self.find(name, names) for name in self.private)

    def cells(self, sheet: Sheet, name: str) -> Iterator[str]:
        """Of the column with this name, which are all blank if the sheet lacks it."""
        column = self.find(name, sheet.columns) if name else None
        place = sheet.columns.index(column) if column else len(sheet.columns)
        return (cells[place].strip() if place < len(cells) else "" for _, cells in sheet.numbered_rows)

    def with_names(self, names: dict[str, str]) -> "Platform":
        """With one more name for some of its columns, unless that is already another's."""
        taken = {field_name(name) for group in self.same for name in group}
        added = [[ours, theirs] for ours, theirs in names.items() if field_name(theirs) not in taken]
        return replace(self, same=self.same + added)


def _platform(name: str, translations: dict[str, list[str]] | None = None, **description: Any) -> Platform:
    same = [list(names) for names in zip(*(translations or {}).values(), strict=True)]
    return Platform(name, same=description.pop("same", []) + same, **description)


PLATFORMS = {name: _platform(name, **description) for name, description in _KNOWN["platforms"].items()}
FORMAT_3_PLATFORMS = {name: replace(PLATFORMS[name], **changes) for name, changes in _KNOWN["format-3"].items()}


def platform_of(columns: Collection[str], platforms: Iterable[Platform]) -> Platform:
    """The one whose header it is."""
    names = set(map(field_name, columns))

    def has_header(platform: Platform) -> bool:
        # Shopify's newer names, such as Description, are too common to tell it by.
        spellings = platform.names_of if platform.types else lambda name: {field_name(name)}
        return any(all(spellings(name) & names for name in header) for header in platform.headers)

    return next(filter(has_header, platforms), Platform())


def translated(platform: Platform, sheet: Sheet) -> Platform | None:
    """With the sheet's names for the columns that link its rows, if its cells show it to be this platform's.

    Whatever the header's language, an export begins with the ID, the type and the SKU, and its types are in English.
    """
    if not platform.types or len(sheet.columns) < len(platform.begins):
        return None
    if all(platform.find(name, sheet.columns) for name in [*platform.begins, platform.parent["column"]]):
        return None
    found = platform.with_names(dict(zip(platform.begins, sheet.columns, strict=False)))
    rows = [row for row in itertools.islice(sheet.rows(), SAMPLE) if any(row)]
    column, variation = platform.variation
    types = [row[platform.begins.index(column)].partition(",")[0] for row in rows]
    if not {platform.types[0], variation} & set(types) or not {*platform.types, variation}.issuperset(types):
        return None
    products = {
        prefix + row[platform.begins.index(name)]
        for prefix, name in platform.parent["prefixes"].items()
        for row, own in zip(rows, types, strict=True)
        if own != variation
    }
    variations = [row for row, own in zip(rows, types, strict=True) if own == variation]
    later = range(len(platform.begins), len(sheet.columns))
    naming = Counter(place for row in variations for place in later if row[place] and row[place] in products)
    if naming:
        return found.with_names({platform.parent["column"]: sheet.columns[naming.most_common(1)[0][0]]})
    return found if all(row[0].isdecimal() for row in rows) and field_name(sheet.columns[0]) == "id" else None
