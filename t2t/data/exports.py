"""Shops' exports, as exports.toml describes them: which platform a header is, and how its rows make products."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, NamedTuple

from t2t.formats.sheet import Sheet, field_name

_KNOWN = tomllib.loads(resources.files(__package__).joinpath("exports.toml").read_text("utf-8"))

BLANKS = frozenset(spelling for each in _KNOWN["any"]["blanks"] for spelling in (each, each.upper()))


class Link(NamedTuple):
    """A row's place among the products, which are told apart by any value. None is no product."""

    product: object
    parent: object = None  # the product that takes this row's values where it has none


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

    def names_of(self, column: str) -> set[str]:
        """Every name that the column has had, in the form in which names match."""
        groups = (set(map(field_name, group)) for group in self.same)
        return next((group for group in groups if field_name(column) in group), {field_name(column)})

    def find(self, name: str, columns: Iterable[str]) -> str | None:
        names = self.names_of(name)
        return next((column for column in columns if field_name(column) in names), None)

    def is_private(self, column: str) -> bool:
        """So is each part of a packed column that is."""
        names = {column, column.rpartition(".")[0]}
        return has_word(column, "identifiers") or any(self.find(name, names) for name in self.private)

    def _cells(self, sheet: Sheet, name: str) -> Iterator[str]:
        column = self.find(name, sheet.columns) if name else None
        place = sheet.columns.index(column) if column else len(sheet.columns)
        return (cells[place].strip() if place < len(cells) else "" for _, cells in sheet.numbered_rows)

    def links(self, sheet: Sheet, key: str | None) -> list[Link] | None:
        """One for each row, or None if each row is a product. A row without a key stands alone."""
        if not (key or self.variation):
            return None
        is_view = list(map(bool, self._cells(sheet, self.view)))
        if key:
            return [Link(None if is_view[row] else name or row) for row, name in enumerate(self._cells(sheet, key))]
        column, start = self.variation
        kinds = (cell.casefold().startswith(start.casefold()) for cell in self._cells(sheet, column))
        links = []
        for row, (parent, is_variation) in enumerate(zip(self._parents(sheet, is_view), kinds, strict=True)):
            # Where products list their variations, one that none lists is only hidden.
            is_part = is_variation and (parent is not None or not self.children)
            links.append(Link(None) if is_view[row] else Link(None if is_part else row, parent))
        return links

    def _parents(self, sheet: Sheet, is_view: list[bool]) -> Iterator[int | None]:
        """For each row, that of its parent."""
        if self.children:
            lists = enumerate(self._cells(sheet, self.children["column"]))
            pattern = re.compile(self.children["pattern"])
            rows = {name: row for row, cell in lists if not is_view[row] for name in pattern.findall(cell)}
            return map(rows.get, self._cells(sheet, self.children["names"]))
        rows = {
            prefix + name: row
            for prefix, column in self.parent["prefixes"].items()
            for row, name in enumerate(self._cells(sheet, column))
            if name
        }
        return map(rows.get, self._cells(sheet, self.parent["column"]))


PLATFORMS = {name: Platform(name, **description) for name, description in _KNOWN["platforms"].items()}


def platform_of(columns: Iterable[str]) -> Platform:
    names = set(map(field_name, columns))
    matching = (each for each in PLATFORMS.values() for own in each.headers if names.issuperset(map(field_name, own)))
    return next(matching, Platform())
