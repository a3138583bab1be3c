"""From a file, or rows in memory, to a corpus."""

import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar, cast

from t2t.data.columns import (
    Schema,
    examples_of,
    fields_in_own_order,
    find_columns,
    find_text_column,
    map_columns,
    orders_differ,
    refuse_lacking_columns,
    renamed,
)
from t2t.data.corpus import Corpus, Example, Record
from t2t.data.exports import FORMAT_3_PLATFORMS, PLATFORMS, Platform, platform_of, translated
from t2t.data.grouping import group_rows, likely_key, merged_rows
from t2t.data.layout import Layout, TidySheet, escapes_breaks, layout_for_template, learn_layout
from t2t.data.markup import tokenize_html
from t2t.data.tokens import plain_tokens, tokenize, tokenize_cell, tokenize_lines
from t2t.data.variations import Link, links_of
from t2t.errors import InputError
from t2t.formats import e2e, wikibio
from t2t.formats.folders import SPLIT_FILES, find_split, require_split
from t2t.formats.reading import Source, read_sheet
from t2t.formats.sheet import Listed, Sheet, field_name
from t2t.formats.spool import Spool

log = logging.getLogger(__name__)

Item = TypeVar("Item")

WINDOW = 4096  # tables that are held at once
MOST_NAMED = 10  # rows, in warnings


def split_to_score(path: Path, split: str | None = None, schema: Schema | None = None) -> Path:
    """A folder's test split, or its validation split when the test texts are absent."""
    if split is not None and split not in SPLIT_FILES:
        raise InputError(f"There is no split named {split!r}. Choose from {', '.join(SPLIT_FILES)}.")
    if split is None and (test := find_split(path, "test")):
        has_texts = (
            wikibio.has_texts(test) if test.suffix == ".box" else read_corpus(test, schema, False).text_lengths.any()
        )
        split = "test" if has_texts else None
    return require_split(path, split or "valid")


@dataclass(frozen=True)
class Input:
    """An opened input. Its examples can be read once, unless it has been spooled."""

    examples: Iterable[Example]
    pretokenized: bool = False
    fields: Sequence[str] = ()  # in the model's order, where the input has columns
    sheet: Sheet | None = None  # the rows as they were typed
    text_column: str | None = None
    has_own_text_column: bool = False  # it is the one that was asked for, and not just a usual name
    key_column: str | None = None
    is_first: list[bool] | None = None  # under a key: which of the sheet's rows each begin an example
    links: list[Link] | None = None  # and which product each row is of
    layout: Layout | None = None  # where the input has columns

    def corpus(self) -> Corpus:
        return Corpus.from_examples(self.examples, self.pretokenized, self.fields)

    def windows(self) -> Iterator[list[Example]]:
        examples = iter(self.examples)
        while window := list(itertools.islice(examples, WINDOW)):
            yield window

    def by_row(self, items: Iterable[Item], empty: Item) -> Iterator[Item]:
        """From one item for each example to one for each row."""
        remaining = iter(items)
        if self.is_first is not None:
            yield from (next(remaining) if is_first else empty for is_first in self.is_first)
        yield from remaining

    def lines(self) -> Iterator[int]:
        """Each row's number in its file."""
        return (number for number, _ in self.sheet.numbered_rows) if self.sheet else iter(range(1, self.row_count + 1))

    def first_lines(self) -> Iterator[int]:
        """Those of the rows that begin an example."""
        return itertools.compress(self.lines(), self.is_first or itertools.repeat(True))

    def keys(self) -> Iterator[str]:
        """Each example's, or nothing."""
        if not (self.sheet and self.key_column and self.is_first):
            return itertools.repeat("")
        column = self.sheet.columns.index(self.key_column)
        return (row[column].strip() for row in itertools.compress(self.sheet.rows(), self.is_first))

    def examples_of_rows(self) -> Iterator[int | None]:
        """The index of the example that each row is an own row of, if it is."""
        if self.links is None:
            return itertools.count()
        indices: dict[object, int] = {}
        return (None if own is None else indices.setdefault(own, len(indices)) for own, *_ in self.links)

    def examples_by_row(self) -> list[int]:
        """How many each row gives, where it has texts and no key."""
        if not (self.sheet and self.text_column):
            return []
        texts = (row[self.sheet.columns.index(self.text_column)] for row in self.sheet.rows())
        return [len(text.items) if isinstance(text, Listed) else 1 for text in texts]

    def spooled(self) -> "Input":
        """Read and check every row now, in bounded memory."""
        return replace(self, examples=Spool(self.examples))

    @property
    def row_count(self) -> int:
        return len(self if self.is_first is None else self.is_first)

    def __len__(self) -> int:
        return len(cast(Spool[Example], self.examples))


def read_input(source: Source, schema: Schema | None = None, with_texts: bool = True) -> Input:
    """Without `with_texts`, texts are optional, and a .box file's are not read."""
    schema = schema or Schema()
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source} does not exist.")
    if isinstance(source, Path) and source.suffix.lower() == ".box":
        found = Input(map(Example._make, wikibio.read_box(source, with_texts, schema.encoding)), pretokenized=True)
    elif e2e.is_e2e(sheet := read_sheet(source, schema.sheet, schema.encoding, schema.header)):
        rows = e2e.read_e2e(sheet, with_texts)
        found = Input((Example(_table_of(items), tokenize(text)) for items, text in rows), sheet=sheet)
    else:
        # A program that builds its rows can make each a whole table.
        found = _input_of_columns(sheet, schema, with_texts, isinstance(source, Path) or hasattr(source, "columns"))
    if schema.fields is None and not found.fields and (schema.key or schema.columns or schema.ignore):
        raise InputError("--key, --columns and --ignore need a sheet with a column for each field, and must leave one.")
    return replace(found, examples=_with_some_table(found.examples, source)) if isinstance(source, Path) else found


def _platform_for(sheet: Sheet, schema: Schema) -> Platform:
    """A file may have only some of the columns that the model was trained on."""
    if schema.layout and not schema.layout.reads_exports:
        return Platform()
    platforms = FORMAT_3_PLATFORMS if schema.layout and not schema.layout.revision else PLATFORMS
    own = platforms.get(schema.layout.platform) if schema.layout else None
    known = own or platform_of([*sheet.columns, *schema.known], platforms.values())
    by_cells = (translated(each, sheet) for each in ([known] if known.name else platforms.values()))
    return next(filter(None, by_cells), known)


def _key_of(sheet: Sheet, schema: Schema, platform: Platform, needs_key: bool) -> str | None:
    named = schema.key or (schema.layout.key if schema.layout else None)
    if not named:
        return platform.find(platform.key, sheet.columns) if platform.key else None
    found = find_columns(sheet, schema, [named], "--key")
    if not found and needs_key and len(sheet.numbered_rows) > 1:
        raise InputError(
            f"{sheet.source} lacks the column {named!r}, by which the model tells which rows are one product. "
            f"Add it, or map it with --rename {'COLUMN=' + named!r}."
        )
    return next(iter(found), None)


def _input_of_columns(typed: Sheet, schema: Schema, with_texts: bool, needs_key: bool) -> Input:
    platform = _platform_for(typed, schema)
    sheet = renamed(typed, schema, platform)
    if not schema.text_column and platform.text:
        schema = replace(schema, text_column=platform.find(platform.text, sheet.columns))
    text_column = find_text_column(sheet, schema, with_texts)
    if schema.is_for_template and not schema.text_column:
        schema = replace(schema, text_column=text_column)
    text = None if text_column is None else sheet.columns.index(text_column)
    key_column = _key_of(sheet, schema, platform, needs_key)
    key = sheet.columns.index(key_column) if key_column else None
    links = links_of(sheet, platform, key_column, text_column)
    layout = schema.layout or learn_layout(sheet, text, key, platform, links)
    if schema.is_for_template:
        layout = layout_for_template(sheet, layout, schema.fields or [], schema.writes_html)
    tidy = TidySheet(sheet, layout, text, platform, links)
    if schema.is_for_template and needs_key:
        refuse_lacking_columns(tidy.sheet, schema, text_column)
    for number, kind in itertools.islice(tidy.skipped.items(), MOST_NAMED):
        log.warning("%s, row %d: it is taken for %s, and is no table.", sheet.source, number, kind)
    fields = map_columns(tidy.sheet, schema, text_column)
    if layout.keeps_order is None:
        layout = replace(layout, keeps_order=links is None and orders_differ(sheet, fields))
    fields_by_row = fields_in_own_order(sheet, fields) if layout.keeps_order else itertools.repeat(fields)
    ranges = {place: ends for place, ends in tidy.ranges.items() if not set(fields.values()).isdisjoint([place, *ends])}
    wanted = [*fields.values(), *ranges]
    rows = tidy.rows(set(wanted))
    is_first = None
    if links is not None:
        groups, is_first = group_rows(rows, links, wanted, text)
        naming_variants = {fields[name] for name in layout.naming_variants if name in fields}
        rows = merged_rows(groups, len(tidy.sheet.columns), key, text, naming_variants, ranges)
    elif schema.fields is None and text is not None and (name := likely_key(sheet, text)):
        log.warning("%s seems to have several rows for each %s. If so, train with --key %r.", sheet.source, name, name)
    split = plain_tokens if schema.pretokenized else tokenize
    # Generation asks only whether there is a text, and a picture alone is one.
    split_text = tokenize_html if layout.is_html and with_texts else split
    if split_text is tokenize and with_texts and schema.keeps_breaks:
        split_text = tokenize_lines
    if not schema.splits_texts:
        split_text = _whole
    if with_texts and text is not None and not layout.escapes_breaks and escapes_breaks(sheet, text):
        log.warning(r"%s has \n in its texts, which is read as two characters. Make it a line break.", sheet.source)
    return Input(
        examples=examples_of(
            rows,
            fields_by_row,
            text,
            split if schema.pretokenized else tokenize_cell,
            split_text,
            several_texts=with_texts,
        ),
        pretokenized=schema.pretokenized,
        fields=list(fields),
        sheet=typed,
        text_column=None if text is None else typed.columns[text],
        has_own_text_column=bool(text_column) and field_name(text_column or "") == field_name(schema.text_column or ""),
        key_column=None if key is None else typed.columns[key],
        is_first=is_first,
        links=links,
        layout=replace(layout, escapes_breaks=layout.escapes_breaks or platform.escapes, platform=platform.name),
    )


def _whole(text: str) -> list[str]:
    return [text] if text.strip() else []


def read_corpus(source: Source, schema: Schema | None = None, with_texts: bool = True) -> Corpus:
    return read_input(source, schema, with_texts).corpus()


def _with_some_table(examples: Iterable[Example], path: Path) -> Iterator[Example]:
    found = False
    for example in examples:
        found = found or bool(example.table)
        yield example
    if not found:
        raise InputError(f"{path} has no usable rows: it is empty, or every table in it is.")


@functools.lru_cache(1 << 13)
def _table_of(items: e2e.Items) -> list[Record]:
    return [(field, tokens) for field, value in items if (tokens := tokenize(value))]
