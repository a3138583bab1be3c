"""`phrasebook.toml`, which people read and edit. Each line of the phrasebook is one line of the file."""

import dataclasses
import datetime
import difflib
import graphlib
import json
import re
import tomllib
import types
import typing
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from t2t.errors import InputError
from t2t.phrasebook import dates, functions
from t2t.phrasebook.book import Line, Phrasebook
from t2t.phrasebook.guards import tests_in
from t2t.phrasebook.language import Language, language_of
from t2t.phrasebook.notation import CASES, FUNCTIONS, JOIN, Slot

HEADER = """\
# All that this model can write. Reword, delete or add lines, and the next `t2t generate` obeys.
#   {field}   a cell's value. {field|lower} changes its case, and {field|A, B and C} lists its items so.
#   [kind]    one of the phrases under [phrases.kind], or several if that has a `join`
#   when      the rows that a line suits, such as "{price} >= 50 and {kind} = 'mug', 'jug'"
#   maybe     the rows that it may suit. They are held back until `when` or another line takes them.
#   says      the cell that a line states in its own words
#   seen      how often your texts have it
# A text is one line of the first part, and then lines of the later parts until each fact is said once.
"""

SECTIONS = "parts", "phrases", "fields", "doubts"

Path = tuple[str | int, ...]  # keys and indices, from the top of the file


class _Mistake(Exception):
    def __init__(self, path: Path, cause: str) -> None:
        self.path = path
        self.cause = cause


class _AnyColumn(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True


def entries_of(record: Any, skipped: Collection[str] = ()) -> dict[str, Any]:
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
    if isinstance(value, Line):
        return toml_value(entries_of(value))
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(name)} = {toml_value(each)}" for name, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _table(title: str, record: Any, skipped: Collection[str] = ()) -> Iterator[str]:
    yield title
    for name, value in (record if isinstance(record, dict) else entries_of(record, skipped)).items():
        if name == "lines":
            yield from ("lines = [", *(f"  {toml_value(line)}," for line in value), "]")
        else:
            yield f"{name} = {toml_value(value)}"


def table_of(path: Path, record: Any) -> str:
    """A part, a kind, a field or a doubt, after an empty line."""
    section, name = path
    title = f"[[{section}]]" if isinstance(name, int) else f"[{section}.{_key(name)}]"
    return "\n".join(_table(f"\n{title}", record)) + "\n"


def tables_in(book: Phrasebook) -> dict[Path, Any]:
    """In the file's order."""
    found: list[Iterable[tuple[str | int, Any]]]
    found = [enumerate(book.parts), book.phrases.items(), book.fields.items(), enumerate(book.doubts)]
    return {(section, name): record for section, own in zip(SECTIONS, found, strict=True) for name, record in own}


def as_toml(book: Phrasebook) -> str:
    top = "\n".join(_table(HEADER, book, SECTIONS)) + "\n"
    return top + "".join(table_of(path, record) for path, record in tables_in(book).items())


def from_toml(text: str, source: object, columns: Collection[str] | None) -> Phrasebook:
    """`columns` are the fields that a line may name, or None if it may name any."""
    try:
        tables = tomllib.loads(text)
        book = _built(Phrasebook, tables, ())
        _check(book, _AnyColumn() if columns is None else columns)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}. Look for a missing quote, comma or bracket.") from None
    except _Mistake as mistake:
        raise InputError(f"{source}, line {_line_number(text, mistake.path)}: {mistake.cause}.") from None
    return book


def _closest(name: str, names: Collection[str]) -> str:
    return "".join(f". The closest is {each!r}" for each in difflib.get_close_matches(name, names, 1, 0))


def _built(kind: Any, value: Any, path: Path) -> Any:
    """A value of this type, from what TOML gave."""
    if isinstance(kind, types.UnionType):
        options = typing.get_args(kind)
        kind = next((each for each in options if type(value) is (typing.get_origin(each) or each)), options[0])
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
        language_of(book.language)
    except InputError as error:
        raise _Mistake(("language",), str(error).rstrip(".")) from None
    for name in (name for name in book.fields if name not in columns):
        raise _Mistake(("fields", name), f"the model has no field {name!r}{_closest(name, columns)}")
    for name, field in book.fields.items():
        for key in (key for key in ("least", "most") if not re.fullmatch(r"(-?\d+(\.\d+)?)?", getattr(field, key))):
            raise _Mistake(("fields", name, key), f'{key} should be a number in quotes, such as "2.5"')
        try:
            if field.date:
                dates.written(datetime.datetime.now(), field.date[0], language_of(*field.date[1:]))
        except Exception:  # Babel has many kinds
            raise _Mistake(("fields", name, "date"), 'date should be like ["d MMMM y", "en"]') from None
        _check_slots(
            _slots_of_guards([field.unless], ("fields", name, "unless")), book, columns, ("fields", name, "unless")
        )
    if book.subject:
        _check_slots([Slot(book.subject)], book, columns, ("subject",))
    for index, part in enumerate(book.parts):
        if part.boilerplate and part.lines:
            raise _Mistake(("parts", index), "a part has lines or boilerplate, but not both")
        _check_slots(list(map(Slot, part.heads)), book, columns, ("parts", index, "heads"))
        if part.boilerplate:
            _check_line(Line(part.boilerplate), book, columns, ("parts", index, "boilerplate"))
        for number, line in enumerate(part.lines):
            _check_line(line, book, columns, ("parts", index, "lines", number))
    for name, kind in book.phrases.items():
        if kind.join and not JOIN.fullmatch(kind.join):
            raise _Mistake(("phrases", name, "join"), 'join should show three phrases, as "A, B and C" does')
        for number, line in enumerate(kind.lines):
            path = ("phrases", name, "lines", number)
            _check_line(line, book, columns, path, may_be_empty=not kind.join)
            if kind.join and not (line.fields or line.topic or line.places):
                raise _Mistake(path, "this phrase says no fact. Give it a {field}, `says` or `topic`")
    for index, doubt in enumerate(book.doubts):
        place = ("doubts", index, "when")
        _check_slots(_slots_of_guards([doubt.when], place), book, columns, place)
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


def _slots_of_guards(guards: list[str], path: Path) -> list[Slot]:
    try:
        return [slot for guard in guards for test in tests_in(guard) for slot in test.slots]
    except ValueError as error:
        raise _Mistake(path, str(error)) from None


def _check_slots(slots: list[Slot], book: Phrasebook, columns: Collection[str], path: Path) -> None:
    context = functions.Context(language_of(book.language), ".", ["1"], {})
    for slot in slots:
        for name in (name for name in (slot.field, *slot.others) if name not in columns):
            raise _Mistake(path, f"the model has no field {name!r}{_closest(name, columns)}")
        forms = book.fields[slot.field].forms if slot.field in book.fields else {}
        if slot.form and slot.form not in forms:
            closest = _closest(slot.form.partition(":")[0], [*FUNCTIONS, *CASES, *forms])
            raise _Mistake(path, f"{slot.form!r} is no function, case, list pattern or form of {slot.field}{closest}")
        for function in (each for each in slot.functions if not Slot(slot.field, (each,)).others):
            try:  # on a value that it can take
                functions.applied((function,), "2027-01-28 10:30" if function[:4] in ("date", "read") else "1", context)
            except (ValueError, LookupError, ArithmeticError):
                raise _Mistake(path, f"{function!r} lacks its argument, or has a wrong one") from None


def _check_line(line: Line, book: Phrasebook, columns: Collection[str], path: Path, may_be_empty: bool = False) -> None:
    try:
        slots = list(line.slots)
    except ValueError as error:
        raise _Mistake(path, str(error)) from None
    slots += map(Slot, [*line.says, *line.again, *line.count, *line.suited])
    _check_slots(slots + _slots_of_guards([line.guard, line.maybe], path), book, columns, path)
    for kind in line.places:
        if path[-1] == "boilerplate" or kind not in book.phrases:
            raise _Mistake(path, f"there are no phrases for [{kind}] here{_closest(kind, book.phrases)}")
    for name in {name for classes in line.count.values() for name in classes} - Language.PLURAL_CLASSES:
        raise _Mistake(path, f"{name!r} is no plural class{_closest(name, Language.PLURAL_CLASSES)}")
    if not (line.text.strip() or may_be_empty) or line.seen < 0:
        raise _Mistake(path, "a line needs a text, and cannot have been seen less than never")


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
