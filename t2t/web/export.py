"""The user's file, which is read once and never written."""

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
from t2t.web.catalogue import products_of
from t2t.web.likeness import Likeness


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
        self.mark = secrets.token_hex(8)  # tells the page that its index is out of date
        self.is_private = PLATFORMS.get(source.layout.platform if source.layout else "", Platform()).is_private

    @cached_property
    def likeness(self) -> Likeness:
        fields = [name for name in self.source.fields if not self.is_private(name)]
        return Likeness([product.table for product in self.products], fields)

    def with_texts(self, texts: Mapping[int, str]) -> Sheet:
        """The sheet, with these texts in the rows that have their numbers."""
        sheet = self.source.sheet
        assert sheet and self.source.text_column
        place = sheet.columns.index(self.source.text_column)

        def filled(cells: list[str], text: str) -> list[str]:
            return [*(cells + [""] * place)[:place], text, *cells[place + 1 :]]

        rows = ((line, filled(cells, texts[line]) if line in texts else cells) for line, cells in sheet.numbered_rows)
        return replace(sheet, numbered_rows=Spool(rows))
