"""From a sheet's columns to a model's fields."""

import csv
import dataclasses
import difflib
import functools
import graphlib
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from t2t.config.groups import DataSettings
from t2t.data.corpus import Example
from t2t.data.exports import PLATFORMS, Platform
from t2t.data.layout import Layout
from t2t.errors import InputError
from t2t.formats.files import UTF_8
from t2t.formats.outputs import output_columns
from t2t.formats.sheet import Listed, Sheet, check_names, field_name

log = logging.getLogger(__name__)

TEXT_COLUMNS = ("text", "description", "summary")
_PLATFORMS_TEXTS = sorted(name for each in PLATFORMS.values() for name in each.names_of(each.text))

Splitter = Callable[[str], list[str]]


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
    keeps_breaks: bool = True  # in texts
    splits_texts: bool = True  # or else each is one token, as it is typed
    layout: Layout | None = dataclasses.field(default_factory=Layout)  # None, to learn it from the file
    reads_set_aside: bool = False
    writes_html: bool = False
    renames: tuple[str, ...] = ()  # each is a file's column, an equals sign, and the model's

    @classmethod
    def of(cls, settings: DataSettings, sheet: str | None = None, encoding: str = UTF_8) -> "Schema":
        return cls(
            text_column=settings.text_column,
            sheet=sheet,
            encoding=encoding,
            key=settings.key,
            columns=settings.columns,
            ignore=between_commas(names_in(settings.ignore) + names_in(settings.more_texts)) or None,
            # `default`, the preset that is sized by the data, never depends on the order of a row's fields.
            layout=None if settings.tidying else Layout(keeps_order=False if settings.sized_by_data else None),
        )

    @property
    def is_for_template(self) -> bool:
        """Its fields are those that a person's lines name, and no file has shown it a layout."""
        return self.layout is None and self.fields is not None

    @property
    def known(self) -> list[str]:
        """The columns that a file is expected to have."""
        layout = self.layout or Layout()
        names = [self.text_column, self.key or layout.key, *(self.fields or ()), *layout.set_aside, *layout.packings]
        return [name for name in names if name]

    @property
    def header(self) -> list[str]:
        """The names by which a file's header is found."""
        texts = [] if self.text_column else [*TEXT_COLUMNS, *_PLATFORMS_TEXTS]
        return [*self.known, *texts, *(rename.rpartition("=")[0] for rename in self.renames)]


def names_in(names: str | None) -> list[str]:
    """They stand between commas, and one that has a comma is quoted."""
    [parts] = csv.reader([" ".join((names or "").split())], skipinitialspace=True)
    return list(filter(None, parts))


def between_commas(names: Iterable[str]) -> str:
    return ",".join('"' + name.replace('"', '""') + '"' for name in names)


def listed(names: list[str], most: int = 30) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _matching(name: str, columns: list[str]) -> list[str]:
    """The exact name wins over those that differ in letter case, spaces or underscores."""
    return [name] if name in columns else [column for column in columns if field_name(column) == field_name(name)]


def _with_known_names(columns: dict[str, int], known: list[str]) -> dict[str, int]:
    """A column takes a field's name only if no other column or field could be meant."""
    lacking: dict[str, list[str]] = defaultdict(list)
    for field in set(known).difference(columns):
        lacking[field_name(field)].append(field)
    rivals = Counter(map(field_name, set(columns).difference(known)))
    renamed = {}
    for column, index in columns.items():
        meant = [] if column in known else lacking[field_name(column)]
        renamed[meant[0] if len(meant) == rivals[field_name(column)] == 1 else column] = index
    return renamed


def renamed(sheet: Sheet, schema: Schema, platform: Platform) -> Sheet:
    """With the model's names for the columns that the user has mapped, or that the platform has renamed."""
    names = {}
    for rename in schema.renames:
        theirs, _, ours = (part.strip() for part in rename.rpartition("="))
        if len(_matching(theirs, sheet.columns)) != 1 or len(_matching(ours, list(dict.fromkeys(schema.known)))) != 1:
            raise InputError(
                f"--rename {rename!r} must be a column of {sheet.source}, an equals sign, and one of the model's. "
                f"The file has {listed(sheet.columns)}, and the model {listed(schema.known)}."
            )
        names[_matching(theirs, sheet.columns)[0]] = _matching(ours, schema.known)[0]
    unknown = (
        [column for column in sheet.columns if column not in names and not _matching(column, schema.known)]
        if platform.same
        else []
    )
    for name in schema.known if unknown else ():
        if not _matching(name, [*sheet.columns, *names.values()]) and (column := platform.find(name, unknown)):
            names[column] = name
    columns = [names.get(column, column) for column in sheet.columns]
    check_names(f"{sheet.source}, under --rename", columns)
    return dataclasses.replace(sheet, columns=columns)


def find_text_column(sheet: Sheet, schema: Schema, required: bool) -> str | None:
    fields = {field_name(field) for field in schema.fields or ()}
    named = _matching(schema.text_column or "", sheet.columns)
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
    raise InputError(f"{sheet.source} {problem}. Its columns are {listed(sheet.columns)}. Name one with --text-column.")


def find_columns(sheet: Sheet, schema: Schema, names: list[str], flag: str) -> list[str]:
    """A training file must have them all. A later one need not."""
    found = []
    for name in names:
        matching = _matching(name, sheet.columns)
        if len(matching) > 1:
            raise InputError(f"{flag} names {name!r}, which could be {' or '.join(matching)}. Type it exactly.")
        if not matching and schema.fields is None:
            raise InputError(f"{flag} names {name!r}, which {sheet.source} lacks. It has {listed(sheet.columns)}.")
        found += matching
    return found


def _chosen_columns(sheet: Sheet, schema: Schema) -> set[str]:
    def named(names: str, flag: str) -> list[str]:
        found = find_columns(sheet, schema, names_in(names), flag)
        return found + [column for column in sheet.columns if column.rpartition(".")[0] in found]

    if schema.columns:
        return set(named(schema.columns, "--columns"))
    return set(sheet.columns).difference(named(schema.ignore, "--ignore") if schema.ignore else ())


def map_columns(sheet: Sheet, schema: Schema, text_column: str | None) -> dict[str, int]:
    """Each field's column, in the order that the model was trained on. Unseen fields come last, by name."""
    chosen = _chosen_columns(sheet, schema) - {text_column}
    columns = {column: index for index, column in enumerate(sheet.columns) if column in chosen}
    known = {field_name(field): field for field in reversed(schema.fields or ())}
    # An earlier run's output is not a field, unless a model was trained on one with that name.
    outputs = output_columns(sheet.columns)
    columns = {column: index for column, index in columns.items() if column in known or index not in outputs}
    if schema.fields is None:
        return columns
    order = {field: place for place, field in enumerate(schema.fields)}
    named = set(map(field_name, schema.fields))
    set_aside = schema.layout.set_aside if schema.layout else [x for x in columns if field_name(x) not in named]
    fields = _with_known_names(columns, schema.fields + set_aside)
    aside = {field: fields.pop(field) for field in set_aside if field in fields}
    unseen = sorted((field for field in fields if field not in order), key=field_name)
    if fields and len(unseen) == len(fields) and (schema.plans or not schema.reads_unseen):
        raise InputError(
            f"{sheet.source} has no column that the model knows. It has {listed(unseen)}, and the model knows "
            f"{listed(schema.fields)}. Map them, as in --rename {unseen[0] + '=' + schema.fields[0]!r}."
        )
    for column in unseen[:10]:
        closest = known[difflib.get_close_matches(field_name(column), known, 1, 0)[0]]
        outcome = "It is read by its name" if schema.reads_unseen else "It is read as an unknown field"
        if schema.plans:
            outcome = "Texts leave it out"
        cure = "" if closest in fields else f" If they mean the same, pass --rename {column + '=' + closest!r}."
        log.warning(
            "The model never saw the column %r. %s; the closest known one is %r.%s", column, outcome, closest, cure
        )
    if unseen[10:]:
        log.warning("Nor did it see %s.", listed(unseen[10:]))
    names = [*sorted(fields.keys() & order.keys(), key=order.__getitem__), *unseen]
    return {field: fields[field] for field in names} | (aside if schema.reads_set_aside else {})


def orders_differ(sheet: Sheet, fields: dict[str, int]) -> bool:
    """Whether no one order of the fields agrees with every row's. A row that only lacks some does not differ."""
    columns = set(fields.values())
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for order in set(sheet.orders):
        for earlier, later in itertools.pairwise(filter(columns.__contains__, order)):
            sorter.add(later, earlier)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return True
    return False


def fields_in_own_order(sheet: Sheet, fields: dict[str, int]) -> Iterator[dict[str, int]]:
    """For each row, its fields' columns in the order in which it has them."""
    names = {column: field for field, column in fields.items()}
    for order in sheet.orders or itertools.repeat(tuple(sorted(names))):
        yield {names[column]: column for column in order if column in names}


def refuse_lacking_columns(sheet: Sheet, schema: Schema, text_column: str | None) -> None:
    """A line that names a column wrongly would just never be used."""
    columns = [column for column in sheet.columns if column != text_column]
    for name in (name for name in schema.fields or () if not _matching(name, columns)):
        if text_column and _matching(name, [text_column]):
            raise InputError(f"The phrasebook names {name!r}, which is the column to fill. Pass another --text-column.")
        closest = difflib.get_close_matches(name, columns, 1, 0)
        cure = f" The closest is {closest[0]!r}." if closest else ""
        raise InputError(f"The phrasebook names the column {name!r}, which {sheet.source} lacks.{cure}")


def examples_of(
    rows: Iterable[list[str]],
    fields_by_row: Iterable[dict[str, int]],
    text: int | None,
    split_cell: Splitter,
    split_text: Splitter,
    several_texts: bool,
) -> Iterator[Example]:
    """With `several_texts`, a row whose text is a list gives an example for each."""
    recurring = functools.lru_cache(1 << 12)(lambda field, cell: (field, split_cell(cell)))
    for row, fields in zip(rows, fields_by_row, strict=False):
        table = [
            record for field, index in fields.items() if row[index] and (record := recurring(field, row[index]))[1]
        ]
        cell = "" if text is None else row[text]
        for each in cell.items if isinstance(cell, Listed) and several_texts else [cell]:
            yield Example(table, split_text(each))
