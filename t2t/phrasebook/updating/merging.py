"""A three-way merge: what training changed in a phrasebook, done to the file that its user has edited.

Where both changed one thing, the user's change stands.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from t2t.phrasebook.book import Field, Line, Phrasebook
from t2t.phrasebook.editing import Add, Change, Set, Strike, edited, in_order
from t2t.phrasebook.file import SECTIONS, Path, entries_of, from_toml
from t2t.phrasebook.updating.pairing import (
    Key,
    all_wordings,
    lines_under,
    paired_lines,
    paired_parts,
    wording,
    wordings,
)


def _conditions(line: Line) -> str:
    return str((line.says, line.count, line.when, line.maybe, line.topic))


SAME: list[Key] = [repr, lambda line: (line.text, _conditions(line)), lambda line: line.text, wording]
REWORDED: list[Key] = [
    *SAME,
    lambda line: (*sorted(line.fields), *line.places, _conditions(line), line.seen),
    lambda line: (*sorted(line.fields), *line.places, _conditions(line)),
]


def merged(text: str, own: Phrasebook, old: Phrasebook, new: Phrasebook) -> str:
    """`own` is the phrasebook in `text`, which was `old` before it was edited."""
    merge = _Merge(own, old, new)
    text = edited(text, merge.changes())
    if _keeps_order(merge.own_parts) and not _keeps_order(merge.new_parts):
        places = paired_parts(new, from_toml(text, "", None))
        text = in_order(text, (("parts", places[at]) for at in sorted(places)))
    if _keeps_order(_paired_fields(old, own)) and not _keeps_order(_paired_fields(old, new)):
        text = in_order(text, (("fields", name) for name in new.fields))
    return text


def _paired_fields(first: Phrasebook, second: Phrasebook) -> dict[int, int]:
    places = {name: at for at, name in enumerate(second.fields)}
    return {at: places[name] for at, name in enumerate(first.fields) if name in places}


def _keeps_order(pairs: dict[int, int]) -> bool:
    return [pairs[at] for at in sorted(pairs)] == sorted(pairs.values())


class _Merge:
    def __init__(self, own: Phrasebook, old: Phrasebook, new: Phrasebook) -> None:
        self.own, self.old, self.new = own, old, new
        self.own_parts, self.new_parts = paired_parts(old, own), paired_parts(old, new)
        self.reworded: dict[str, str] = {}  # the user's text for a wording
        self.refused = all_wordings(old) - all_wordings(own)  # what the user has struck or limited
        groups = [(old.parts[at].lines, own.parts[other].lines) for at, other in self.own_parts.items()]
        groups += [(kind.lines, own.phrases[name].lines) for name, kind in old.phrases.items() if name in own.phrases]
        for before, after in groups:
            for at, other in paired_lines(before, after, REWORDED).items():
                line, theirs = before[at], after[other]
                if _conditions(line) != _conditions(theirs):
                    self.refused.update(wordings(line, old))
                elif line.text != theirs.text and not line.places:
                    self.reworded[wording(line)] = theirs.text

    def changes(self) -> Iterator[Change]:
        own, old, new = self.own, self.old, self.new
        yield from _keys((), own, old, new, SECTIONS)
        yield from self._parts()
        yield from self._kinds()
        names = list(new.fields)
        for name, field in new.fields.items():
            if name in own.fields and name in old.fields:
                yield from _keys(("fields", name), own.fields[name], old.fields[name], field)
            elif name in own.fields:
                yield from _keys(("fields", name), own.fields[name], Field(), Field(forms=field.forms))
            elif name not in old.fields:
                later = (each for each in names[names.index(name) :] if each in own.fields)
                yield Add(("fields", name), field, next((("fields", each) for each in later), ()))
        gone = (name for name in old.fields.keys() - new.fields.keys() if own.fields.get(name) == old.fields[name])
        yield from (Strike(("fields", name)) for name in gone)
        settled = [doubt for doubt in old.doubts if doubt not in new.doubts]
        yield from (Strike(("doubts", at)) for at, doubt in enumerate(own.doubts) if doubt in settled)
        yield from (Add(("doubts", len(own.doubts)), x) for x in new.doubts if x not in (*old.doubts, *own.doubts))

    def _parts(self) -> Iterator[Change]:
        for at, own_at in self.own_parts.items():
            path, own, old = ("parts", own_at), self.own.parts[own_at], self.old.parts[at]
            if at not in self.new_parts:
                yield from [Strike(path)] if own == old else self._lines(path, own.lines, old.lines, [])
        place = 0
        earlier = {new_at: at for at, new_at in self.new_parts.items()}
        for new_at, new in enumerate(self.new.parts):
            old_part = self.old.parts[earlier[new_at]] if new_at in earlier else None
            if old_part and (own_at := self.own_parts.get(earlier[new_at], -1)) >= 0:
                path, own = ("parts", own_at), self.own.parts[own_at]
                yield from _keys(path, own, old_part, new, ("lines",))
                yield from self._lines(path, own.lines, old_part.lines, new.lines)
                place = max(place, own_at + 1)
            elif (lines := self._added(old_part.lines if old_part else [], new.lines)) or not (old_part or new.lines):
                yield Add(("parts", place), replace(new, lines=lines))

    def _kinds(self) -> Iterator[Change]:
        learned = set(map(repr, self.old.lines()))
        theirs = lines_under((line for line in self.own.lines() if repr(line) not in learned), self.own)
        named = {place for line in theirs for place in line.places}
        for name in dict.fromkeys([*self.old.phrases, *self.new.phrases]):
            own, old, new = (book.phrases.get(name) for book in (self.own, self.old, self.new))
            path = ("phrases", name)
            if own and old and new:
                yield from _keys(path, own, old, new, ("lines",))
                yield from self._lines(path, own.lines, old.lines, new.lines)
            elif new and not (own or old):
                yield Add(path, replace(new, lines=self._added([], new.lines)))
            elif own and old and name not in named:
                yield from [Strike(path)] if own == old else self._lines(path, own.lines, old.lines, [])

    def _lines(self, path: Path, own: list[Line], old: list[Line], new: list[Line]) -> Iterator[Change]:
        now = paired_lines(old, new, SAME)
        for at, own_at in paired_lines(old, own, REWORDED).items():
            if at in now:
                yield from _keys((*path, "lines", own_at), own[own_at], old[at], new[now[at]])
            elif own[own_at] == old[at]:
                yield Strike((*path, "lines", own_at))
        yield from (Add((*path, "lines"), line) for line in self._added(old, new) if line not in own)

    def _added(self, old: list[Line], new: list[Line]) -> list[Line]:
        """In the user's words where there are such, and never in words that the user has refused."""
        paired = set(paired_lines(old, new, SAME).values())
        struck_kinds = self.old.phrases.keys() - self.own.phrases.keys()
        added = []
        for line in (line for at, line in enumerate(new) if at not in paired and struck_kinds.isdisjoint(line.places)):
            if wording(line) in self.reworded:
                added.append(replace(line, text=self.reworded[wording(line)]))
            elif not self.refused.issuperset(wordings(line, self.new)):
                added.append(line)
        return added


def _keys(path: Path, own: Any, old: Any, new: Any, skipped: tuple[str, ...] = ()) -> Iterator[Change]:
    for name in (name for name in own.__dataclass_fields__ if name not in skipped):
        value = _value(*(getattr(each, name) for each in (own, old, new)))
        if value != getattr(own, name):
            is_default = name not in entries_of(replace(own, **{name: value}))
            yield Strike((*path, name)) if is_default else Set((*path, name), value)


def _value(own: Any, old: Any, new: Any) -> Any:
    """Lists and tables take the changes of both sides."""
    if own == old or new == old:
        return new if own == old else own
    if all(isinstance(each, dict) for each in (own, old, new)):
        values = {name: _value(own.get(name), old.get(name), new.get(name)) for name in own | new}
        return {name: value for name, value in values.items() if value is not None}
    if own and all(isinstance(each, list) for each in (own, old, new)):
        return [x for x in own if x in new or x not in old] + [x for x in new if x not in old and x not in own]
    return own
