"""Changes to the text of a `phrasebook.toml`, which leave its comments and its layout as they are.

tomlkit would move a table that stands apart from its like, and part a table from the comment above it. So the file is
cut into its tables, and tomlkit is given one at a time.
"""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import AoT, Array, InlineTable

from t2t.phrasebook.file import SECTIONS, Path, entries_of, table_of, toml_value

_STRUCK = "\ufdd0"  # a noncharacter. It stands in for a struck value, since tomlkit would delete its comment too.
_STRUCK_VALUE = re.compile(rf"""(?:^[ \t]*(?:"[^"\n]*"|'[^'\n]*'|[\w. \t-])+=[ \t]*)?"{_STRUCK}"[ \t]*,?[ \t]*""")
_STRING_OR_COMMENT = re.compile(
    r""""{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^\\"])*"|'[^']*'|(#[^\n]*)""", re.S
)


class Set(NamedTuple):
    """A key, such as `("fields", "price", "most")`. `("parts", 0, "lines", 2, "text")` rewords a line."""

    path: Path
    value: Any


class Add(NamedTuple):
    """A Line at the end of `("parts", 0, "lines")`, a Part before `("parts", 2)`, or a Kind, a Field or a Doubt."""

    path: Path
    record: Any
    before: Path = ()  # a table that it precedes, since the order of fields matters


class Strike(NamedTuple):
    """A key, a line or a whole table. Its comments stay."""

    path: Path


Change = Set | Add | Strike


def edited(text: str, changes: Iterable[Change]) -> str:
    """Every path is one of `text` as it is given. A key may be set in a field that has no table yet."""
    tables = _tables(text)
    own: dict[int, list[Change]] = defaultdict(list)
    added: dict[int, list[str]] = defaultdict(list)  # by the table that they go before
    new_keys: dict[Path, dict[str, Any]] = defaultdict(dict)
    for change in changes:
        holder = _holder(tables, change.path)
        if holder is not None and not (isinstance(change, Add) and change.path == tables[holder].path):
            own[holder].append(change)
        elif isinstance(change, Add):
            added[_place(tables, change.before or change.path)].append(table_of(change.path, change.record))
        elif isinstance(change, Set):
            new_keys[change.path[:2]][str(change.path[2])] = change.value
    for path, keys in new_keys.items():
        added[_place(tables, path)].append(table_of(path, keys))
    texts = [_changed(table, own[at]) if at in own else table.text for at, table in enumerate(tables)]
    return "".join("".join(added[at]) + each for at, each in enumerate([*texts, ""]))


def in_order(text: str, paths: Iterable[Path]) -> str:
    """These tables, with their comments, change places so that they come in this order."""
    tables = {table.path: table.text for table in _tables(text)}
    wanted = [path for path in paths if path in tables]
    remaining = iter(wanted)
    return "".join(tables[next(remaining)] if x.path in wanted else x.text for x in _tables(text))


class _Table(NamedTuple):
    path: Path  # empty for the keys at the top
    text: str  # from the comments above its title


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _tables(text: str) -> list[_Table]:
    """A table inside another, such as `[[parts.lines]]`, stays with it."""
    rows = [f"{row}\n" for row in text.removesuffix("\n").split("\n")]
    starts: list[tuple[Path, int]] = [((), 0)]
    counts: Counter[str] = Counter()
    for at, row in enumerate(rows):
        title = _parsed(row) if row.lstrip().startswith("[") else None
        if not title or _parsed("".join(rows[starts[-1][1] : at])) is None:  # or else it is inside a value
            continue
        [(section, inner)] = title.items()
        path: Path = (section, counts[section]) if isinstance(inner, list) else (section, *inner)
        counts[section] += isinstance(inner, list)
        if path != starts[-1][0] and not (counts[section] and isinstance(inner, dict)):
            above = "".join(rows[starts[-1][1] : at])
            starts.append((path, at - _rows_of_heading(above)))
    ends = [*(start for _, start in starts[1:]), len(rows)]
    return [_Table(path, "".join(rows[start:end])) for (path, start), end in zip(starts, ends, strict=True)]


def _rows_of_heading(above: str) -> int:
    """The comments that touch a title are about its table. They go with it, and so do the empty lines above them."""
    rows, count = above.split("\n")[-2::-1], 0
    for start in "#", "":
        while count < len(rows) and rows[count].strip()[:1] == start:
            count += 1
    return count


def _holder(tables: list[_Table], path: Path) -> int | None:
    """None if the path is in a table that the file lacks. A section may also be written inline, at the top."""
    within = [at for at, table in enumerate(tables) if path[: len(table.path)] == table.path]
    at = max(within, key=lambda at: len(tables[at].path))
    if tables[at].path[1:] or path[0] not in SECTIONS:
        return at
    return at if path[0] in tomllib.loads(tables[at].text) and not _has_own_tables(tables, path[0]) else None


def _has_own_tables(tables: list[_Table], section: object) -> bool:
    return any(table.path[1:] and table.path[0] == section for table in tables)


def _place(tables: list[_Table], path: Path) -> int:
    """Of a new table: before the part whose index it takes, or else after the last of its section."""
    paths = [table.path for table in tables]
    if path in paths:
        return paths.index(path)
    earlier = SECTIONS[: SECTIONS.index(str(path[0])) + 1]
    return 1 + max(at for at, each in enumerate(paths) if not each or each[0] in earlier)


def _changed(table: _Table, changes: list[Change]) -> str:
    if any(isinstance(change, Strike) and change.path == table.path for change in changes):
        return "".join(f"{comment}\n" for comment in _comments(table.text))
    document = tomlkit.parse(table.text)
    is_listed = table.path[1:] and isinstance(table.path[1], int)
    # What moves the entries of a list comes last, and from its end.
    moving = [change for change in changes if isinstance(change.path[-1], int)]
    moving.sort(key=lambda change: (len(change.path), change.path[-1]), reverse=True)
    for change in (*(change for change in changes if not isinstance(change.path[-1], int)), *moving):
        path = (change.path[0], 0, *change.path[2:]) if is_listed else change.path
        _apply(document, path, change)
    rows = document.as_string().split("\n")
    kept = [_STRUCK_VALUE.sub("", row) if _STRUCK in row else row for row in rows]
    text = "\n".join(after for before, after in zip(rows, kept, strict=True) if after.strip() or after == before)
    may_have_lost = any(isinstance(change, Strike) for change in changes)  # as a struck `[[parts.lines]]` does
    lost = Counter(_comments(table.text)) - Counter(_comments(text)) if may_have_lost else Counter()
    return text + "".join(f"{comment}\n" for comment in lost.elements())


def _apply(document: Any, path: Path, change: Change) -> None:
    holders = [document]
    for step in path[:-1]:
        holders.append(holders[-1][step] if isinstance(step, int) else holders[-1].setdefault(step, {}))
    holder = holders[-1]
    key: Any = path[-1]
    if isinstance(change, Add) and key == "lines":
        if key not in holder or holder[key].as_string() == "[]":
            holder[key] = tomlkit.value("[]" if isinstance(holder, InlineTable) else "[\n]")
        lines = holder[key]
        if isinstance(lines, AoT):
            lines.append(entries_of(change.record))
        else:
            lines.add_line(_item(change.record), indent="  ")
    elif isinstance(change, Add):
        record = _item(entries_of(change.record))
        holder.insert(key, record) if isinstance(holder, Array) else holder.add(key, record)
    elif isinstance(holder, InlineTable):  # it holds no comment, and tomlkit would space its keys unevenly
        kept = {name: value for name, value in holder.unwrap().items() if name != key}
        holders[-2][path[-2]] = _item(holder.unwrap() | {key: change.value} if isinstance(change, Set) else kept)
    elif isinstance(change, Set):
        holder[key] = _item(change.value)
    elif isinstance(holder, AoT):
        del holder[key]
    elif isinstance(key, int) or key in holder:
        holder[key] = _item(_STRUCK)


def _item(value: Any) -> Any:
    return tomlkit.value(toml_value(value))


def _comments(text: str) -> list[str]:
    return [match[1] for match in _STRING_OR_COMMENT.finditer(text) if match[1]]
