"""The products of a sheet, and what `--fill` makes of each."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from t2t.data import markup
from t2t.data.corpus import Record
from t2t.data.sources import Input
from t2t.data.tokens import detokenize
from t2t.inference.descriptions import Typed
from t2t.inference.engine import Engine
from t2t.inference.generation import Writer
from t2t.inference.results import Result, Written
from t2t.inference.search import Search

WINDOW = 1000  # products that are written between two reports of progress
NOTHING = Written(Result(), [], [])

Status = Literal["own", "typed", "written", "held", "empty"]
Progress = Callable[[str, float | None], None]  # what is being done, and the share of it that is


class Product(NamedTuple):
    line: int  # of the row that has its text, or else of its first
    key: str
    table: list[Record]  # with the columns that the model has set aside
    text: str  # as the sheet has it


class Outcome(NamedTuple):
    status: Status
    text: str  # what the import file has for the product
    written: Written = NOTHING


def products_of(source: Input) -> Iterator[Product]:
    """Of a spooled input."""
    cells: dict[int | None, tuple[int, str]] = {}
    if source.sheet and source.text_column:
        place = source.sheet.columns.index(source.text_column)
        for line, row, example in zip(source.lines(), source.sheet.rows(), source.examples_of_rows(), strict=False):
            if not markup.is_blank(row[place]):
                cells.setdefault(example, (line, row[place]))
    rows = zip(itertools.count(), source.examples, source.first_lines(), source.keys(), strict=False)
    for index, (table, tokens), first, key in rows:
        line, text = cells.get(index, (first, detokenize(tokens))) if tokens else (first, "")
        yield Product(line, key, table, text)


def outcomes_of(
    products: Sequence[Product], engine: Engine, search: Search, write: Writer, typed: Mapping[int, Typed]
) -> list[Outcome]:
    wanted = [each for each in products if not (each.text or each.line in typed)]
    tables = as_read([each.table for each in wanted], engine, search)
    texts = iter(write(tables, [each.key for each in wanted]))

    def outcome(product: Product) -> Outcome:
        if product.line in typed and typed[product.line].text != product.text:
            return Outcome("typed", typed[product.line].text)
        if product.text:
            return Outcome("own", product.text)
        written = next(texts)
        if written.result.is_filled_in(search):
            return Outcome("written", written.result.text, written)
        return Outcome("held" if written.result.flagged else "empty", "", written)

    return list(map(outcome, products))


def as_read(tables: list[list[Record]], engine: Engine, search: Search) -> list[list[Record]]:
    """As `generate` reads them, which is without the columns that are set aside."""
    aside = set(engine.layout.set_aside)
    if not aside or engine.schema(requires=bool(search.require)).reads_set_aside:
        return tables
    return [[record for record in table if record[0] not in aside] for table in tables]


def shown_text(text: str, engine: Engine) -> str:
    """What a shop's customer sees of a cell."""
    return markup.visible(text, engine.layout.is_html, engine.layout.escapes_breaks)[0].strip()
