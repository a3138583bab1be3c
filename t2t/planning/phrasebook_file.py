"""`phrasebook.toml`, which people read and edit. Each line of the phrasebook is one line of the file."""

import dataclasses
import datetime
import difflib
import graphlib
import json
import re
import tomllib
import typing
from collections.abc import Collection, Iterator
from typing import Any

from t2t.errors import InputError
from t2t.planning import dates
from t2t.planning.language import Language
from t2t.planning.phrasebook import JOIN, Line, Phrasebook, Slot

HEADER = """\
# All that this model can write. Reword, delete or add lines, and the next `t2t generate` obeys.
#   {field}   a cell's value. {field|lower} changes its case, and {field|A, B and C} lists its items so.
#   [kind]    one or more of the phrases under [phrases.kind]
#   says      the value that a line states in its own words
#   count     the plural classes that it suits, and `when` the values
#   seen      how often your texts have it
# A text is one line of the first part, and then lines of the later parts until each fact is said once.
"""

Path = tuple[str | int, ...]  # keys and indices, from the top of the file


class _Mistake(Exception):
    def __init__(self, path: Path, cause: str) -> None:
        self.path = path
        self.cause = cause


def _entries(record: Any, skipped: Collection[str] = ()) -> dict[str, Any]:
    """Those that differ from their defaults."""

    def is_default(entry: dataclasses.Field[Any]) -> bool:
        default = entry.default_factory() if callable(entry.default_factory) else entry.default
        return bool(getattr(record, entry.name) == default)

    kept = (entry for entry in dataclasses.fields(record) if entry.name not in skipped and not is_default(entry))
    return {entry.name: getattr(record, entry.name) for entry in kept}


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_value(name)


def toml_value(value: Any) -> str:
    """TOML's writers spread a table in an array over many lines."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(name)} = {toml_value(each)}" for name, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _table(title: str, record: Any, skipped: Collection[str] = ()) -> Iterator[str]:
    yield title
    for name, value in _entries(record, skipped).items():
        if name == "lines":
            yield from ("lines = [", *(f"  {toml_value(_entries(line))}," for line in value), "]")
        else:
            yield f"{name} = {toml_value(value)}"


def as_toml(book: Phrasebook) -> str:
    rows = list(_table(HEADER, book, ("parts", "phrases", "fields")))
    for part in book.parts:
        rows += _table("\n[[parts]]", part)
    for section, records in (("phrases", book.phrases), ("fields", book.fields)):
        for name, record in records.items():
            rows += _table(f"\n[{section}.{_key(name)}]", record)
    return "\n".join(rows) + "\n"


def from_toml(text: str, source: object, columns: Collection[str]) -> Phrasebook:
    """`columns` are the fields that a line may name."""
    try:
        tables = tomllib.loads(text)
        book = _built(Phrasebook, tables, ())
        _check(book, columns)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}. Look for a missing quote, comma or bracket.") from None
    except _Mistake as mistake:
        raise InputError(f"{source}, line {_line_number(text, mistake.path)}: {mistake.cause}.") from None
    return book


def _closest(name: str, names: Collection[str]) -> str:
    return "".join(f". The closest is {each!r}" for each in difflib.get_close_matches(name, names, 1, 0))


def _built(kind: Any, value: Any, path: Path) -> Any:
    """A value of this type, from what TOML gave."""
    expected = dict if dataclasses.is_dataclass(kind) else typing.get_origin(kind) or kind
    if type(value) is not expected:
        names = {dict: "a table", list: "a list", str: "a text in quotes", int: "a whole number", bool: "true or false"}
        raise _Mistake(
            path, f"{toml_value(value) if isinstance(value, str | int) else 'this'} should be {names[expected]}"
        )
    if expected is list:
        return [_built(typing.get_args(kind)[0], each, (*path, index)) for index, each in enumerate(value)]
    if typing.get_origin(kind) is dict:
        return {name: _built(typing.get_args(kind)[1], each, (*path, name)) for name, each in value.items()}
    if expected is not dict:
        return value
    entries = kind.__dataclass_fields__
    for name in value.keys() - entries.keys():
        raise _Mistake((*path, name), f"there is no key {name!r}{_closest(name, entries)}")
    for name, entry in entries.items():
        if name not in value and entry.default is entry.default_factory is dataclasses.MISSING:
            raise _Mistake(path, f"`{name}` is missing")
    return kind(**{name: _built(entries[name].type, each, (*path, name)) for name, each in value.items()})


def _check(book: Phrasebook, columns: Collection[str]) -> None:
    try:
        Language(book.language)
    except InputError as error:
        raise _Mistake(("language",), str(error).rstrip(".")) from None
    for name in book.fields.keys() - columns:
        raise _Mistake(("fields", name), f"the model has no field {name!r}{_closest(name, columns)}")
    for name, field in book.fields.items():
        for key in (key for key in ("least", "most") if not re.fullmatch(r"(-?\d+(\.\d+)?)?", getattr(field, key))):
            raise _Mistake(("fields", name, key), f'{key} should be a number in quotes, such as "2.5"')
        try:
            if field.date:
                dates.written(datetime.date.today(), *field.date)
        except Exception:  # Babel has many kinds
            raise _Mistake(("fields", name, "date"), 'date should be like ["d MMMM y", "en"]') from None
    for index, part in enumerate(book.parts):
        if part.boilerplate and part.lines:
            raise _Mistake(("parts", index), "a part has lines or boilerplate, but not both")
        if part.boilerplate:
            _check_line(Line(part.boilerplate), book, columns, ("parts", index, "boilerplate"), needs_fact=False)
        for number, line in enumerate(part.lines):
            _check_line(line, book, columns, ("parts", index, "lines", number))
    for name, kind in book.phrases.items():
        if kind.join and not JOIN.fullmatch(kind.join):
            raise _Mistake(("phrases", name, "join"), 'join should show three phrases, as "A, B and C" does')
        for number, line in enumerate(kind.lines):
            _check_line(line, book, columns, ("phrases", name, "lines", number), needs_fact=bool(kind.join))
    if cycle := endless_kinds(book):
        raise _Mistake(("phrases", cycle[0]), f"[{cycle[0]}] can hold itself without end, through lines with no fact")


def endless_kinds(book: Phrasebook) -> list[str]:
    inner = {
        name: [place for line in kind.lines if not line.fields for place in line.places]
        for name, kind in book.phrases.items()
    }
    try:
        graphlib.TopologicalSorter(inner).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def _check_line(line: Line, book: Phrasebook, columns: Collection[str], path: Path, needs_fact: bool = True) -> None:
    try:
        slots = [piece for piece in line.pieces if isinstance(piece, Slot)]
    except ValueError as error:
        raise _Mistake(path, str(error)) from None
    for name in [slot.field for slot in slots] + [*line.says, *line.again, *line.count, *line.when]:
        if name not in columns:
            raise _Mistake(path, f"the model has no field {name!r}{_closest(name, columns)}")
    for slot in slots:
        if slot.form and not (slot.field in book.fields and slot.form in book.fields[slot.field].forms):
            raise _Mistake(path, f"{slot.form!r} is no case, list pattern or form of {slot.field}")
    for kind in line.places:
        if path[-1] == "boilerplate" or kind not in book.phrases:
            raise _Mistake(path, f"there are no phrases for [{kind}] here{_closest(kind, book.phrases)}")
    for name in {name for classes in line.count.values() for name in classes} - Language.PLURAL_CLASSES:
        raise _Mistake(path, f"{name!r} is no plural class{_closest(name, Language.PLURAL_CLASSES)}")
    if not line.text.strip() or line.seen < 0:
        raise _Mistake(path, "a line needs a text, and cannot have been seen less than never")
    if needs_fact and not (line.fields or line.places):
        raise _Mistake(path, "this line says no fact. Give it a {field} or `says`, or a part of its own as boilerplate")


def _line_number(text: str, path: Path) -> int:
    """tomllib keeps no positions, so this finds the shortest start of the file that has the path."""
    rows = text.split("\n")

    def has_path(count: int) -> bool | None:
        for closing in ("", "\n]"):  # the start may end inside a list of lines
            try:
                found: Any = tomllib.loads("\n".join(rows[:count]) + closing)
                for key in path:
                    found = found[key]
                return True
            except LookupError:
                return False
            except tomllib.TOMLDecodeError:
                continue
        return None

    low, high = 1, len(rows)
    while low < high:
        middle = (low + high) // 2
        if next(known for count in range(middle, len(rows) + 1) if (known := has_path(count)) is not None):
            high = middle
        else:
            low = middle + 1
    return low
