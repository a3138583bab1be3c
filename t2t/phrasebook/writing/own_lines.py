"""The lines that a user has written, and what they mean where they leave it unsaid."""

import functools
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from t2t.phrasebook.book import Field, Line, Phrasebook
from t2t.phrasebook.guards import Conjunction, Test, guard_of
from t2t.phrasebook.notation import Slot


class OwnLines(NamedTuple):
    book: Phrasebook  # with these lines completed
    added: list[Line]  # the narrowest first
    reworded: list[Line]


def own_lines(book: Phrasebook, learned: Phrasebook) -> OwnLines:
    """A line rewords a learned one that has gone if it has that one's `seen`. Any other new line is added."""
    known = {(line.text, line.seen) for line in learned.lines()}
    texts = {line.text for line in learned.lines()}
    present = {line.text for line in book.lines()}
    gone = Counter(line.seen for line in learned.lines() if line.text not in present)
    added, reworded = list[Line](), list[Line]()
    completion = _Completion(book, learned)

    def completed(line: Line, is_opening: bool = False, is_listed: bool = False) -> Line:
        if (line.text, line.seen) in known or (line.seen and line.text in texts):
            return line
        is_reworded = gone[line.seen] > 0
        gone[line.seen] -= 1
        line = completion(line, is_opening, is_listed, is_added=not is_reworded)
        (reworded if is_reworded else added).extend([] if line.spare else [line])
        return line

    parts = [replace(x, lines=[completed(line, x.lines is book.openings) for line in x.lines]) for x in book.parts]
    kinds = {
        name: replace(kind, lines=[completed(line, is_listed=bool(kind.join)) for line in kind.lines])
        for name, kind in book.phrases.items()
    }
    return OwnLines(replace(book, parts=parts, phrases=kinds), _narrowest_first(added), reworded)


class _Completion:
    def __init__(self, book: Phrasebook, learned: Phrasebook) -> None:
        self.book, self.learned = book, learned

    @functools.cached_property
    def introduced(self) -> set[str]:
        """The fields that every opening says. A later line can only refer to them again."""
        said = [set(line.fields) for line in self.book.openings]
        return set.intersection(*said) if said else set()

    def __call__(self, line: Line, is_opening: bool, is_listed: bool, is_added: bool) -> Line:
        slots = [slot.field for slot in line.slots]
        if not is_opening and (again := [name for name in slots if name in self.introduced.difference(line.again)]):
            line = replace(line, again=[*line.again, *again])
        remarks = {name: value for name, value in line.stated.items() if is_added and self._is_remark(name, is_opening)}
        if remarks:
            tests = tuple(Test(Slot(x), "=" if self._is_single(x) else "has", (value,)) for x, value in remarks.items())
            says = {name: value for name, value in line.stated.items() if name not in remarks}
            topic = line.topic or " and ".join(str(test) for test in tests if test.relation == "has" or is_listed)
            if line.guard:
                when = " or ".join(" and ".join(map(str, each + tests)) for each in guard_of(line.guard))
                return replace(line, says=says, when=when, topic=topic)
            return replace(line, says=says, when=line.suited | {name: [x] for name, x in remarks.items()}, topic=topic)
        return replace(line, topic=line.text) if is_listed and not (line.fields or line.topic or line.places) else line

    def _is_single(self, name: str) -> bool:
        """Then lines about its values exclude each other, as those about a list's items do not."""
        return name in self.introduced and not self._is_list(name)

    def _is_list(self, name: str) -> bool:
        slots = (slot for line in self.book.lines() for slot in line.slots if slot.field == name)
        return self.book.fields.get(name, Field()).is_list or any(slot.join for slot in slots)

    def _is_remark(self, name: str, is_opening: bool) -> bool:
        """Whether a line that `says` one value or item of the field leaves the field for other lines to say."""
        if name in self.introduced and not is_opening:
            return True
        if any(slot.field == name for line in self.book.lines() for slot in line.slots):
            return self._is_list(name)
        is_required = self.book.fields.get(name, Field()).required
        return not is_required and all(name not in line.says for line in self.learned.lines())


def _tests(line: Line) -> Conjunction:
    """All that it asks of a row. Of a guard with `or`, the alternative that asks least."""
    values = {name: [value] for name, value in line.stated.items()} | line.suited
    listed = (Test(Slot(name), "=" if own else "is filled", tuple(own)) for name, own in values.items())
    counted = (Test(Slot(name, ("plural",)), "=", tuple(own)) for name, own in line.count.items())
    return (*min(guard_of(line.guard), key=len), *listed, *counted)


def _is_within(test: Test, other: Test) -> bool:
    if test.slot != other.slot or other.relation == "is filled":
        return test.slot == other.slot and test.relation != "is blank"
    own, theirs = test.operands, other.operands
    if test.relation[0] in "<>" and isinstance(own[0], Decimal) and theirs and isinstance(theirs[0], Decimal):
        return other.relation[0] == test.relation[0] and (own[0] <= theirs[0]) == (test.relation[0] == "<")
    if test.relation in ("!=", "lacks"):
        own, theirs = theirs, own
    return (test.relation == other.relation and set(own) <= set(theirs)) or (
        test.relation == "=" and other.relation[0] in "<>"
    )


def _narrowest_first(lines: list[Line]) -> list[Line]:
    """By more tests, then by tighter ones, then by more cells, and last by their order in the file."""
    tests = list(map(_tests, lines))

    def narrowness(at: int) -> tuple[int, int, int]:
        own = tests[at]
        wider = sum(all(any(_is_within(x, test) for x in own) for test in other) for other in tests if other != own)
        return -len(own), -wider, -len({slot.field for slot in lines[at].slots})

    return [lines[at] for at in sorted(range(len(lines)), key=narrowness)]
