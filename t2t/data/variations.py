"""How an export's rows make products. That is told from their structure, since a shop's labels are translated."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from t2t.data.exports import Platform
from t2t.formats.sheet import Sheet


class Link(NamedTuple):
    """A row's place among the products, which are told apart by any value. None is no product."""

    product: object
    parent: object = None  # the product that takes this row's values where it has none
    image: tuple[int, ...] = ()  # the columns of a row that is an image's table, and has its parent's other values


def links_of(sheet: Sheet, platform: Platform, key: str | None, text_column: str | None) -> list[Link] | None:
    """One for each row, or None if each row is a product. A row without a key stands alone."""
    if not (key or platform.parent or platform.children):
        return None
    is_view = list(map(bool, platform.cells(sheet, platform.view)))
    if key:
        links = [Link(name or row) for row, name in enumerate(platform.cells(sheet, key))]
    else:
        parents = list(_listing_rows(sheet, platform, is_view) if platform.children else _named_rows(sheet, platform))
        kinds = zip(parents, _are_variations(sheet, platform, parents), strict=True)
        links = [Link(None if is_variation else row, parent) for row, (parent, is_variation) in enumerate(kinds)]
    for caption, columns in platform.captions.items():
        if text_column and platform.find(caption, [text_column]) and platform.find(columns[0], sheet.columns):
            links = _links_of_images(sheet, platform, links, columns, bool(key))
    return [Link(None) if is_view[row] else link for row, link in enumerate(links)]


def _links_of_images(
    sheet: Sheet, platform: Platform, links: list[Link], columns: list[str], has_key: bool
) -> list[Link]:
    """Under a key, an image has nothing to do with the variant that happens to share its row."""
    own = tuple(sheet.columns.index(found) for name in columns if (found := platform.find(name, sheet.columns)))
    return [
        Link(row if image else None, link.product, own) if has_key else Link(row if image else None, link.parent)
        for row, (link, image) in enumerate(zip(links, platform.cells(sheet, columns[0]), strict=True))
    ]


def _named_rows(sheet: Sheet, platform: Platform) -> Iterator[int | None]:
    """For each row, the one that it names as its parent."""
    rows = {
        prefix + name: row
        for prefix, column in platform.parent["prefixes"].items()
        for row, name in enumerate(platform.cells(sheet, column))
        if name
    }
    return map(rows.get, platform.cells(sheet, platform.parent["column"]))


def _listing_rows(sheet: Sheet, platform: Platform, is_view: list[bool]) -> Iterator[int | None]:
    """For each row, the one that lists it as a variation."""
    lists = enumerate(platform.cells(sheet, platform.children["column"]))
    pattern = re.compile(platform.children["pattern"])
    rows = {name: row for row, cell in lists if not is_view[row] for name in pattern.findall(cell)}
    return map(rows.get, platform.cells(sheet, platform.children["names"]))


def _are_variations(sheet: Sheet, platform: Platform, parents: list[int | None]) -> list[bool]:
    """A row that has a parent is no product of its own, unless its type or its visibility says so."""
    if platform.visibility:
        # The label of what is shown everywhere lists the places, as `Catalog, Search` does in any language.
        labels = [set(re.split(r"\s*[,、，،]\s*", x.casefold())) for x in platform.cells(sheet, platform.visibility)]
        places = set().union(*(label for label in labels if len(label) > 1))
        return [parent is not None and not label <= places for parent, label in zip(parents, labels, strict=True)]
    column, word = platform.variation
    types = [cell.casefold() for cell in platform.cells(sheet, column)]
    if platform.children:  # format 3
        return [x.startswith(word.casefold()) and parent is not None for x, parent in zip(types, parents, strict=True)]
    of_products = tuple(platform.types or [""])
    return [
        own.startswith(word) or (parent is not None and not own.startswith(of_products))
        for own, parent in zip(types, parents, strict=True)
    ]
