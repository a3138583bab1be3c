"""The user's file, which is read once and never written."""

import itertools
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from t2t.data.columns import Schema
from t2t.data.exports import PLATFORMS, Platform
from t2t.data.sources import Input, read_input
from t2t.errors import InputError
from t2t.formats.files import UTF_8, digest_of
from t2t.formats.reading import read_sheet
from t2t.formats.sheet import Sheet
from t2t.formats.spool import Spool
from t2t.inference.descriptions import Places
from t2t.inference.engine import Engine
from t2t.web.catalogue import Product, products_of
from t2t.web.likeness import Likeness

EXCERPT = 100  # rows without a text


@dataclass(frozen=True)
class Reading:
    """The flags that say how a model reads a file."""

    sheet: str | None = None
    text_column: str | None = None
    encoding: str = UTF_8
    renames: Sequence[str] = ()

    def schema(self, engine: Engine) -> Schema:
        """With the columns that are set aside, since a new line may name any."""
        return engine.schema(self.sheet, self.text_column, self.encoding, True, self.renames)


class Export:
    def __init__(self, path: Path, schema: Schema) -> None:
        self.path = path
        self._digest = digest_of(path)
        self.sheet = read_sheet(path, schema.sheet, schema.encoding, schema.header)

    def has_changed(self) -> bool:
        return digest_of(self.path) != self._digest


class Catalogue:
    """A sheet as one model reads it."""

    def __init__(self, sheet: Sheet, schema: Schema) -> None:
        source = read_input(sheet, schema, with_texts=False)
        if not source.has_own_text_column:
            raise InputError(
                f"{sheet.source} lacks the text column {schema.text_column or 'description'!r}, so there is no cell to "
                "fill. Add it, empty, or choose another with --text-column."
            )
        self.schema = schema
        self.source: Input = replace(source, examples=list(source.examples))
        self.products = list(products_of(self.source))
        if not any(product.table for product in self.products):
            raise InputError(f"{sheet.source} has no usable rows: it is empty, or every table in it is.")
        self.places = Places(self.source)
        self._narrowed = set(source.fields), self.products
        self.mark = secrets.token_hex(8)  # tells the page that its index is out of date
        self.is_private = PLATFORMS.get(source.layout.platform if source.layout else "", Platform()).is_private

    @cached_property
    def likeness(self) -> Likeness:
        fields = [name for name in self.source.fields if not self.is_private(name)]
        return Likeness([product.table for product in self.products], fields)

    @cached_property
    def housekeeping(self) -> list[str]:
        """The columns that tell a customer little: the platform's own, and those with one value in every product."""
        tables = [dict(product.table) for product in self.products if product.table]
        alike = {name for name, cell in tables[0].items() if tables[1:] and all(x.get(name) == cell for x in tables)}
        filled = set().union(*tables)
        return [name for name in self.source.fields if self.is_private(name) or name in alike or name not in filled]

    @cached_property
    def _rows(self) -> list[tuple[int, list[str], int | None]]:
        """Each row's number and cells, with the product that it is or is a variant of."""
        assert self.source.sheet
        owners = list(itertools.islice(self.source.examples_of_rows(), self.source.row_count))
        if links := self.source.links:
            products = {link.product: owner for link, owner in zip(links, owners, strict=True)}
            owners = [products.get(link.parent if link.product is None else link.product) for link in links]
        return [(*row, owner) for row, owner in zip(self.source.sheet.numbered_rows, owners, strict=True)]

    def excerpt(self, texts: Mapping[int, str]) -> Sheet:
        """The rows of these products, with these texts, and then enough others to show the columns' forms."""
        sheet = self.source.sheet
        assert sheet and self.source.text_column
        place = sheet.columns.index(self.source.text_column)
        by_line = {self.products[at].line: text for at, text in texts.items()}
        rows = [row for row in self._rows if row[2] in texts]
        rows += itertools.islice((row for row in self._rows if row[2] not in texts), EXCERPT)
        filled = (
            (line, [*(cells + [""] * place)[:place], by_line.get(line, ""), *cells[place + 1 :]])
            for line, cells, _ in rows
        )
        return replace(sheet, numbered_rows=Spool(filled))

    def narrowed(self, fields: Sequence[str]) -> list[Product]:
        """With only these columns, which is quicker to write from. A product that has none of them keeps its own."""
        names, products = self._narrowed
        if names != (wanted := set(fields)):
            products = [x._replace(table=[y for y in x.table if y[0] in wanted] or x.table) for x in self.products]
            self._narrowed = wanted, products
        return products
