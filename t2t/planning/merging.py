"""--start-from: what new texts add to a phrasebook that a user has read, and perhaps edited.

Its lines and edits stay, so its rows keep their texts. A new line is a spare one, for rows that had no other. A line
goes once the texts that taught it have gone.
"""

import copy
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from t2t.planning.phrasebook import Field, Kind, Line, Part, Phrasebook
from t2t.planning.phrasebook_file import endless_kinds


def _overlap(part: Part, other: Part) -> float:
    fields = [{name for line in each.lines for name in (*line.fields, *line.places)} for each in (part, other)]
    shared = len({line.text for line in part.lines}.intersection(line.text for line in other.lines))
    return (shared + len(fields[0] & fields[1]) / 100) * (part.within == other.within)


def _widened(old: Field, new: Field) -> Field:
    """With what the new texts show of values that the old ones lacked."""
    return replace(
        old,
        is_list=old.is_list or new.is_list,
        unquoted=[value for value in old.unquoted if value in new.unquoted],
        shapes=old.shapes and list(dict.fromkeys(old.shapes + new.shapes)),
        decimals=old.decimals and sorted({*old.decimals, *new.decimals}),
        whole=old.whole and new.whole,
        least=old.least and new.least and min(old.least, new.least, key=float),
        most=old.most and new.most and max(old.most, new.most, key=float),
        keep_case=list(dict.fromkeys(old.keep_case + new.keep_case)),
        forms={form: new.forms.get(form, {}) | old.forms.get(form, {}) for form in old.forms | new.forms},
    )


def _add(book: Phrasebook, new: Phrasebook, known: set[str]) -> None:
    def spare(lines: list[Line]) -> list[Line]:
        return [replace(line, spare=True) for line in lines if line.text not in known]

    place = 0
    for part in new.parts:
        opening, *later = [index for index, each in enumerate(book.parts) if not each.boilerplate]
        if part.boilerplate:
            same = [index for index, each in enumerate(book.parts) if each.boilerplate == part.boilerplate]
            if same or part.boilerplate in known:
                place = max([place, *(index + 1 for index in same)])
                continue
        elif part.lines is new.openings:
            book.parts[opening].lines += spare(part.lines)
            place = max(place, opening + 1)
            continue
        else:
            best = max(later, key=lambda index: _overlap(book.parts[index], part), default=None)
            if best is not None and _overlap(book.parts[best], part):
                book.parts[best].lines += spare(part.lines)
                place = max(place, best + 1)
                continue
        if part.boilerplate or spare(part.lines):
            book.parts.insert(place, replace(part, lines=spare(part.lines)))
            place += 1
    for name, kind in new.phrases.items():
        is_new = name not in book.phrases
        lines = [replace(line, spare=True) for line in kind.lines] if is_new else spare(kind.lines)
        book.phrases.setdefault(name, Kind(kind.join, [])).lines += lines
    for name, field in new.fields.items():
        book.fields[name] = _widened(book.fields[name], field) if name in book.fields else field
    book.vowel_sounds = new.vowel_sounds | book.vowel_sounds
    book.countable = sorted({*book.countable, *new.countable})


def merged(
    edited: Phrasebook, learned: Phrasebook, new: Phrasebook, is_attested: Callable[[str], bool]
) -> tuple[Phrasebook, Phrasebook] | None:
    """The phrasebook to write by, and the record of all that was ever learned, which tells a deletion from a new line.

    None if the two cannot be joined.
    """
    if not (edited.openings and learned.openings and new.openings):
        return None
    known = {line.text for each in (edited, learned) for line in each.lines()}
    known |= {part.boilerplate for part in learned.parts}
    books = copy.deepcopy(edited), copy.deepcopy(learned)
    for book in books:
        _add(book, copy.deepcopy(new), known)
    book, as_learned = books[0], list(learned.lines())
    again: dict[str, list[Line]] = defaultdict(list)  # one text may be several lines, each for some values
    for line in new.lines():
        again[line.text].append(line)

    def renewed(line: Line) -> Line:
        """A line that the user has left alone suits the further values that the new texts show it with."""
        if line not in as_learned or line.text not in again:
            return line
        when = {
            name: own and sorted(set(own).union(*(now.when[name] for now in again[line.text])))
            for name, own in line.when.items()
            if all(name in now.when for now in again[line.text])
        }
        return replace(line, when=when)

    for group in book.groups:
        group.lines = [renewed(line) for line in group.lines if line.text in again or is_attested(line.text)]
    gone = {part.boilerplate for part in learned.parts} - {part.boilerplate for part in new.parts} - {""}
    book.parts = [part for part in book.parts if part.boilerplate not in gone]
    return None if endless_kinds(book) or not book.openings else books
