"""From a sheet's columns to a model's fields."""

import csv
import difflib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from t2t.config.groups import DataSettings
from t2t.data.corpus import Example
from t2t.data.tokens import bare, tokenize
from t2t.errors import InputError
from t2t.formats.files import UTF_8
from t2t.formats.sheet import Sheet, field_name

log = logging.getLogger(__name__)

TEXT_COLUMNS = ("text", "description", "summary")
NEAR_NAME = 0.85  # difflib's ratio; colour and color have 0.91, and height and weight 0.83
OUTPUT_COLUMNS = ("generated", "unsupported", "omitted")


@dataclass(frozen=True)
class Schema:
    """What is known before a file is read. For a training file, that is at most the text column."""

    text_column: str | None = None
    fields: list[str] | None = None  # the model's, in training order
    reads_unseen: bool = False
    pretokenized: bool = False
    sheet: str | None = None
    plans: bool = False  # the model says only the fields that it knows
    encoding: str = UTF_8
    key: str | None = None
    columns: str | None = None  # this and the next are names between commas
    ignore: str | None = None

    @classmethod
    def of(cls, settings: DataSettings, sheet: str | None = None, encoding: str = UTF_8) -> "Schema":
        return cls(
            text_column=settings.text_column,
            sheet=sheet,
            encoding=encoding,
            key=settings.key,
            columns=settings.columns,
            ignore=settings.ignore,
        )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:30]) + (f" and {len(names) - 30} more" if len(names) > 30 else "")


def _is_output(columns: list[str], index: int) -> bool:
    """A column named omitted is the user's own, unless it stands where generate puts it."""
    if columns[index] == "omitted":
        return tuple(columns[max(index - 2, 0) : index + 1]) == OUTPUT_COLUMNS
    return columns[index] in OUTPUT_COLUMNS


def _with_near_names(fields: dict[str, int], known: list[str]) -> dict[str, int]:
    """A new column stands for a known one that the sheet lacks, if that one's name is all but the same."""
    lacking = {field_name(field): field for field in known if field not in fields}
    renamed = {}
    for column, index in fields.items():
        near = [] if column in known else difflib.get_close_matches(field_name(column), lacking, 1, NEAR_NAME)
        field = lacking.pop(near[0]) if near else column
        if near:
            log.warning("The model never saw the column %r. It is read as %r.", column, field)
        renamed[field] = index
    return renamed


def find_text_column(sheet: Sheet, schema: Schema, required: bool) -> str | None:
    fields = {field_name(field) for field in schema.fields or ()}
    named = [column for column in sheet.columns if field_name(column) == field_name(schema.text_column or "")]
    usual = [column for column in sheet.columns if field_name(column) in set(TEXT_COLUMNS) - fields]
    found = named or (usual if schema.fields is not None or not schema.text_column else [])
    if len(found) == 1 or not (required or found):
        return next(iter(found), None)
    if not sheet.numbered_rows:
        raise InputError(f"{sheet.source} has no usable rows: it is empty.")
    if found:
        problem = f"has several text columns, {' and '.join(found)}"
    else:
        problem = (
            f"has no column named {repr(schema.text_column) if schema.text_column else 'text, description or summary'}"
        )
    raise InputError(
        f"{sheet.source} {problem}. Its columns are {_listed(sheet.columns)}. Name one with --text-column."
    )


def find_columns(sheet: Sheet, schema: Schema, names: list[str], flag: str) -> list[str]:
    """A training file must have them all. A later one need not."""
    by_name = {field_name(column): column for column in sheet.columns}
    for name in names if schema.fields is None else ():
        if field_name(name) not in by_name:
            raise InputError(f"{flag} names {name!r}, which {sheet.source} lacks. It has {_listed(sheet.columns)}.")
    return [by_name[name] for name in map(field_name, names) if name in by_name]


def _chosen_columns(sheet: Sheet, schema: Schema) -> set[str]:
    def named(names: str, flag: str) -> list[str]:
        [parts] = csv.reader([" ".join(names.split())], skipinitialspace=True)  # a name with a comma is quoted
        return find_columns(sheet, schema, list(filter(None, parts)), flag)

    if schema.columns:
        return set(named(schema.columns, "--columns"))
    return set(sheet.columns).difference(named(schema.ignore, "--ignore") if schema.ignore else ())


def map_columns(sheet: Sheet, schema: Schema, text_column: str | None) -> dict[str, int]:
    """Each field's column, in the order that the model was trained on. Unseen fields come last, by name."""
    chosen = _chosen_columns(sheet, schema) - {text_column}
    columns = {column: index for index, column in enumerate(sheet.columns) if column in chosen}
    known = {field_name(field): field for field in reversed(schema.fields or ())}
    # An earlier run's output is not a field, unless a model was trained on one with that name.
    columns = {c: index for c, index in columns.items() if c in known or not _is_output(sheet.columns, index)}
    if schema.fields is None:
        return columns
    order = {field: place for place, field in enumerate(schema.fields)}
    fields = {
        column if column in order else known.get(field_name(column), column): index for column, index in columns.items()
    }
    if schema.plans:
        fields = _with_near_names(fields, schema.fields)
    unseen = sorted((field for field in fields if field not in order), key=field_name)
    if fields and len(unseen) == len(fields) and not schema.reads_unseen:
        raise InputError(
            f"{sheet.source} has no column that the model knows. It has {_listed(unseen)}, and the model knows "
            f"{_listed(schema.fields)}. Rename the columns."
        )
    for column in unseen[:10]:
        closest = known[difflib.get_close_matches(field_name(column), known, 1, 0)[0]]
        outcome = "It is read by its name" if schema.reads_unseen else "It is read as an unknown field"
        if schema.plans:
            outcome = "Texts leave it out"
        log.warning("The model never saw the column %r. %s; the closest known one is %r.", column, outcome, closest)
    if unseen[10:]:
        log.warning("Nor did it see %s.", _listed(unseen[10:]))
    return {field: fields[field] for field in [*sorted(fields.keys() & order.keys(), key=order.__getitem__), *unseen]}


def examples_of(
    rows: Iterable[list[str]], fields: dict[str, int], text: int | None, pretokenized: bool
) -> Iterator[Example]:
    def tokens(cell: str) -> list[str]:
        return [word for token in tokenize(cell) if (word := bare(token).strip())] if pretokenized else tokenize(cell)

    for row in rows:
        table = [(field, value) for field, index in fields.items() if (value := tokens(row[index]))]
        yield Example(table, [] if text is None else tokens(row[text]))
