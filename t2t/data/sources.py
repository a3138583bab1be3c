"""From a file, or rows in memory, to a corpus."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from t2t.data.columns import Schema, examples_of, find_text_column, map_columns
from t2t.data.corpus import Corpus, Example, Record
from t2t.data.tokens import tokenize
from t2t.errors import InputError
from t2t.formats import e2e, wikibio
from t2t.formats.folders import SPLIT_FILES, find_split, require_split
from t2t.formats.reading import Source, read_sheet
from t2t.formats.sheet import Sheet
from t2t.formats.spool import Spool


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

    def corpus(self) -> Corpus:
        return Corpus.from_examples(self.examples, self.pretokenized, self.fields)

    def spooled(self) -> "Input":
        """Read and check every row now, in bounded memory."""
        return replace(self, examples=Spool(self.examples))

    def __len__(self) -> int:
        return len(cast(Spool[Example], self.examples))


def read_input(source: Source, schema: Schema | None = None, with_texts: bool = True) -> Input:
    """Without `with_texts`, texts are optional, and a .box file's are not read."""
    schema = schema or Schema()
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source} does not exist.")
    if isinstance(source, Path) and source.suffix.lower() == ".box":
        found = Input(map(Example._make, wikibio.read_box(source, with_texts)), pretokenized=True)
    elif e2e.is_e2e(sheet := read_sheet(source, schema.sheet)):
        rows = e2e.read_e2e(sheet, with_texts)
        found = Input((Example(_table_of(items), tokenize(text)) for items, text in rows), sheet=sheet)
    else:
        text_column = find_text_column(sheet, schema, with_texts)
        fields = map_columns(sheet, schema, text_column)
        examples = examples_of(sheet, fields, text_column, schema.pretokenized)
        found = Input(examples, schema.pretokenized, list(fields), sheet, text_column)
    return replace(found, examples=_with_some_table(found.examples, source)) if isinstance(source, Path) else found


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
