"""A learned phrasebook, extended by further texts so that its rows keep theirs.

All the texts are learned afresh, and the old phrasebook takes from the new one only what some described row calls for:

1. A line goes once the texts that taught it have gone.
2. A line that a further text contradicts follows the new phrasebook, or goes.
3. A doubt, a gap or a `maybe` that a described row answers is settled.
4. A sentence that the old phrasebook cannot say is added, as a spare line or by a wider guard.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from t2t.phrasebook.book import Kind, Line, Part, Phrasebook
from t2t.phrasebook.guards import notation_of_guard
from t2t.phrasebook.learning.replay import replay
from t2t.phrasebook.logic import conjoined
from t2t.phrasebook.notation import Place, notation_of
from t2t.phrasebook.updating import widening
from t2t.phrasebook.updating.pairing import (
    Counterparts,
    all_wordings,
    facts_under,
    is_choice,
    later_lines,
    lines_under,
    paired_parts,
    wording,
    wordings,
)
from t2t.phrasebook.updating.reading import Node, Reading, Sentence
from t2t.phrasebook.values import Row

MOST_ROUNDS = 4  # A line that goes may uncover a rival that is contradicted too. Two or three rounds settle that.


class Examples(NamedTuple):
    rows: Sequence[Row]
    texts: Sequence[str]
    further: Collection[int]  # those that the old phrasebook was not learned from
    pretokenized: bool = False


class Extended(NamedTuple):
    book: Phrasebook
    contradicted: dict[str, int]  # the old wording, with a row whose text contradicts it
    sources: dict[str, list[int]]  # the rows for which each line was added


def extended(
    old: Phrasebook, new: Phrasebook, examples: Examples, is_attested: Callable[[str], bool], taken: Collection[str]
) -> Extended:
    """`is_attested` is asked of an old line's text. `taken` are names that a new kind must not get."""
    still = all_wordings(new)
    if not any(is_attested(line.text) or still.intersection(wordings(line, old)) for line in old.openings):
        return Extended(new, {}, {})
    return _Extension(copy.deepcopy(old), new, examples, taken).run(is_attested)


class _Extension:
    def __init__(self, book: Phrasebook, new: Phrasebook, examples: Examples, taken: Collection[str]) -> None:
        self.book, self.new, self.examples = book, new, examples
        self.taken = {*taken, *book.phrases}
        self.known = all_wordings(book)
        self.gaps = {name for name, kind in book.phrases.items() if not kind.lines}
        self.contradicted: dict[str, int] = {}
        self.sources: dict[str, list[int]] = defaultdict(list)
        self.before = self._read(copy.deepcopy(book))
        self.fresh = self._read(new)
        self.verdicts = replay(new, examples.rows, examples.texts, examples.pretokenized)
        self._look_again()

    def run(self, is_attested: Callable[[str], bool]) -> Extended:
        _, texts, further, _ = self.examples
        still = {*all_wordings(self.new), *map(wording, self.new.lines())}
        orphans = (line for line in self.book.lines() if not is_attested(line.text))
        self._change({id(line): None for line in orphans if still.isdisjoint(wordings(line, self.book))})
        for _ in range(MOST_ROUNDS):
            earlier = copy.deepcopy(self.book)
            self._withdraw([row for row in sorted({*further, *self._moved()}) if self.now.texts[row]])
            asking = sorted({*further, *self._moved(), *(row for row, text in enumerate(self.now.texts) if not text)})
            unknown = [row for row in asking if not (self.now.texts[row] and self.now.derives(row, texts[row]))]
            self._settle(unknown)
            self._add(sorted({*unknown, *self._moved()}))
            self._complete(unknown)
            if self.book == earlier:
                break
            self._look_again()
        return Extended(self.book, self.contradicted, dict(self.sources))

    def _moved(self) -> list[int]:
        return [row for row, text in enumerate(self.now.texts) if text != self.before.texts[row]]

    def _read(self, book: Phrasebook) -> Reading:
        return Reading(book, self.examples.rows, self.examples.pretokenized)

    def _look_again(self) -> None:
        self.now = self._read(self.book)
        self.counterparts = Counterparts(self.new, self.book)
        self.newer = {id(old): line for line in self.new.lines() if (old := self.counterparts.of(line))}

    def _change(self, changes: dict[int, Line | None]) -> None:
        """By the identity of the line that is replaced, or that goes."""
        for group in self.book.groups:
            group.lines[:] = filter(None, (changes.get(id(line), line) for line in group.lines))
        self._look_again()

    def _renamed(self, line: Line, kinds: Iterable[str]) -> str:
        names = iter(kinds)
        return "".join(notation_of(Place(next(names)) if isinstance(x, Place) else x) for x in line.pieces)

    def _withdraw(self, rows: list[int]) -> None:
        """A text contradicts a sentence that it lacks and the new phrasebook would not say, unless it is a slip."""
        texts = self.examples.texts
        changes: dict[int, Line | None] = {}
        for row in (row for row in rows if self.verdicts[row] != "differs"):
            own = {sentence.words for sentence in self.now.sentences(row, texts[row])}
            for words, _, part, node in self.now.unknown_to(self.fresh, row, self.now.texts[row]):
                if words in own:
                    continue
                corrected = self._corrected(node, row) if node else []
                changes |= {id(line): other for line, other in corrected}
                for text in [line.text for line, _ in corrected] if node else [part.boilerplate]:
                    self.contradicted.setdefault(text, row)
        self.book.parts = [part for part in self.book.parts if part.boilerplate not in self.contradicted.keys() - {""}]
        self._change(changes)

    def _corrected(self, node: Node, row: int) -> list[tuple[Line, Line | None]]:
        """The lines that are to blame for a sentence, each with what takes its place."""
        found: list[tuple[Line, Line | None]] = []
        for line in node.lines():
            if not (newer := self.newer.get(id(line))):
                found.append((line, None))
            elif not self.fresh.suits(row, newer) or self.now.values(row, line) != self.fresh.values(row, newer):
                text = self._renamed(newer, line.places)
                topic = newer.topic and (line.topic or newer.topic)
                found.append((line, replace(newer, text=text, seen=line.seen, spare=line.spare, topic=topic)))
        return [(line, other) for line, other in found if line != other]

    def _settle(self, rows: list[int]) -> None:
        book, new, now, fresh = self.book, self.new, self.now, self.fresh
        changes: dict[int, Line | None] = {}
        for line in book.lines():
            newer = self.newer.get(id(line))
            if any(now.meets(row, line.maybe) and not now.suits(row, line) for row in rows):
                changes[id(line)] = widening.settled_line(line, newer) if newer else replace(line, maybe="")
            has_gap = not newer and self.gaps.intersection(line.places)
            if has_gap and any(now.suits(row, line) and fresh.texts[row] for row in rows):
                changes[id(line)] = None
        doubted = [doubt for doubt in new.doubts if any(fresh.meets(row, doubt.when) for row in rows)]
        kept = [doubt for doubt in book.doubts if doubt in doubted or not any(now.meets(x, doubt.when) for x in rows)]
        book.doubts = kept + [doubt for doubt in doubted if doubt not in kept]
        for name in list(book.fields):
            self._settle_field(name, [row for row in rows if name in self.examples.rows[row]])
        self._change(changes)

    def _settle_field(self, name: str, rows: list[int]) -> None:
        old, new = self.book.fields[name], self.new.fields.get(name)
        if not rows:
            return
        if not old.percent and old.required and (not new or new.percent):  # the texts now show whether to mention it
            self.book.fields.pop(name)
        elif new:
            field = widening.widened_field(old, new, [self.examples.rows[row][name] for row in rows])
            if any(self.now.meets(row, old.unless) != self.fresh.meets(row, new.unless) for row in rows):
                field = replace(field, unless=new.unless, required=old.required and new.required, percent=new.percent)
            saying = [line for line in self.book.lines() if name in line.fields]
            waiting = (row for row in rows if self.fresh.texts[row] and not self.now.texts[row])
            if not new.required and any(not any(self.now.suits(row, line) for line in saying) for row in waiting):
                field = replace(field, required=False, percent=min(field.percent, new.percent))
            self.book.fields[name] = field

    def _add(self, rows: list[int]) -> None:
        self.parts = {id(self.new.parts[at]): self.book.parts[x] for at, x in paired_parts(self.new, self.book).items()}
        self.widened: dict[int, Line] = {}
        for row in rows:
            sentences = self.fresh.unknown_to(self.now, row, self.examples.texts[row])
            if not self.now.texts[row]:  # its own text may have words that nothing explains
                sentences += self.fresh.unknown_to(self.now, row, self.fresh.texts[row]) or self._gaps(row)
            for _, _, part, node in sentences:
                if node:
                    self._take(node, part, row)
                elif all(part.boilerplate != each.boilerplate for each in self.book.parts):
                    self._insert(part, copy.deepcopy(part))
        for group in self.book.groups:
            group.lines[:] = [self.widened.get(id(line), line) for line in group.lines]

    def _gaps(self, row: int) -> list[Sentence]:
        """The sentences that would suit a row if a column held their missing words."""

        def leading_to_gaps(lines: list[Line], inside: frozenset[str] = frozenset()) -> list[Node]:
            found = []
            for line in (line for line in lines if self.fresh.suits(row, line) and inside.isdisjoint(line.places)):
                kinds = [self.new.phrases[kind].lines for kind in line.places]
                places = tuple(tuple(leading_to_gaps(own, inside.union(line.places))) for own in kinds)
                found += [Node(line, places)] if any(places) or not all(kinds) else []
            return found

        parts = [] if self.fresh.texts[row] else self.new.parts
        return [Sentence((), range(0), part, node) for part in parts for node in leading_to_gaps(part.lines)]

    def _take(self, node: Node, group: Part | str, row: int) -> None:
        """`group` is the line's part in the new phrasebook, or the name of its kind there."""
        old = self.counterparts.of(node.line)
        if not old and not self.known.isdisjoint(wordings(node.line, self.new)) and self._is_whole(group):
            node = self._flat(node)
            alike = (line for line in self._rivals(group) if wording(line) == wording(node.line))
            old = next((line for line in alike if self.now.suits(row, line)), None)
        line = node.line
        is_copied = [kind not in self.counterparts.kinds for kind in line.places]
        kinds = [self._kind(kind) for kind in line.places]
        for kind, place, is_whole in zip(line.places, node.places, is_copied, strict=True):
            for inner in () if is_whole else place:
                self._take(inner, kind, row)
        if old and self.now.suits(row, old):
            return
        line = replace(line, text=self._renamed(line, kinds), topic=self._topic(line))
        wider = old and old.text == line.text and widening.widened_line(self.widened.get(id(old), old), line)
        if old and wider:
            self.widened[id(old)] = replace(wider, maybe=line.maybe)
            return
        lines = self._lines(line, group)
        if replace(line, spare=True) not in lines and line not in lines:
            lines.append(replace(line, spare=True))
        self.sources[line.text].append(row)

    def _is_whole(self, group: Part | str) -> bool:
        return not (isinstance(group, str) and is_choice(group, self.new))

    def _rivals(self, group: Part | str) -> list[Line]:
        if isinstance(group, str):
            return self.book.phrases[self.counterparts.kinds[group]].lines
        return self.book.openings if group.lines is self.new.openings else later_lines(self.book)

    def _flat(self, node: Node) -> Node:
        """With its choices made, as a phrasebook that divides the sentence otherwise has it."""
        text, places, lines = "", list[tuple[Node, ...]](), [node.line]
        filled = iter(node.places)
        for piece in node.line.pieces:
            place = next(filled) if isinstance(piece, Place) else ()
            if isinstance(piece, Place) and is_choice(piece.kind, self.new) and len(place) == 1:
                inner = self._flat(place[0])
                text, places, lines = text + inner.line.text, [*places, *inner.places], [*lines, inner.line]
            else:
                text, places = text + notation_of(piece), [*places, *[place] * isinstance(piece, Place)]
        if not lines[1:]:
            return node
        says = [name for line in lines for name in line.says]
        again = {name for line in lines for name in line.again} - {name for line in lines for name in line.fields}
        guard = notation_of_guard(conjoined(map(widening.full_guard, lines)))
        seen = min(line.seen for line in lines)
        line = replace(node.line, text=text, seen=seen, says=says or {}, again=sorted(again), when=guard or {})
        return Node(line, tuple(places))

    def _topic(self, line: Line) -> str:
        """A topic is named after its commonest wording, which may have changed."""
        siblings = (self.counterparts.of(each) for each in self.new.lines() if line.topic and each.topic == line.topic)
        return next((each.topic for each in siblings if each and each.topic), line.topic)

    def _kind(self, name: str) -> str:
        """Its counterpart, or else a copy of it."""
        if name not in self.counterparts.kinds:
            names = (f"{name} {number}" if number > 1 else name for number in range(1, len(self.taken) + 2))
            own = self.counterparts.kinds[name] = next(each for each in names if each not in self.taken)
            self.taken.add(own)
            kind = self.new.phrases[name]
            self.book.phrases[own] = Kind(kind.join, [], kind.examples)
            lines = [replace(x, text=self._renamed(x, list(map(self._kind, x.places)))) for x in kind.lines]
            self.book.phrases[own].lines += lines
        return self.counterparts.kinds[name]

    def _lines(self, line: Line, group: Part | str) -> list[Line]:
        """Those that a new line joins."""
        if isinstance(group, str) or (group.lines is self.new.openings and self.book.openings):
            return self._rivals(group)
        facts = facts_under([line], self.book)
        later = [part for part in self.book.parts if part.lines is not self.book.openings]
        sharing = (part for part in later if part.within == group.within and facts & facts_under(part.lines, self.book))
        part = self.parts.get(id(group)) or next(sharing, None)
        return (part if part and not part.boilerplate else self._insert(group, replace(group, lines=[]))).lines

    def _insert(self, original: Part, part: Part) -> Part:
        """After the counterparts of all the parts that precede it."""
        place = 0
        for earlier in self.new.parts[: [id(each) for each in self.new.parts].index(id(original))]:
            own = (at + 1 for at, each in enumerate(self.book.parts) if each is self.parts.get(id(earlier)))
            place = max([place, *own])
        self.book.parts.insert(place, part)
        self.parts[id(original)] = part
        return part

    def _complete(self, rows: list[int]) -> None:
        """With the fields and words that the added lines need, and without what the lines that went have left empty."""
        book, new = self.book, self.new
        self.gaps |= {own for name, own in self.counterparts.kinds.items() if not new.phrases[name].lines}
        while emptied := {name for name, kind in book.phrases.items() if not kind.lines} - self.gaps:
            book.phrases = {name: kind for name, kind in book.phrases.items() if name not in emptied}
            for group in book.groups:
                group.lines[:] = [line for line in group.lines if emptied.isdisjoint(line.places)]
        book.parts = [part for part in book.parts if part.lines or part.boilerplate or part.lines is book.openings]
        used = list(lines_under((line for part in book.parts for line in part.lines), book))
        places = {place for line in used for place in line.places}
        book.phrases = {name: kind for name, kind in book.phrases.items() if name in places}
        for name in self.gaps & places:
            book.phrases[name].examples = [] if book.phrases[name].lines else book.phrases[name].examples
        said = {name for line in used for name in (*line.fields, line.topic)} if rows else set()
        if book.order or (new.order and said.difference(self.before.book.fields, [""])):
            book.order = _interleaved(book.order or list(book.fields), new.order or list(new.fields), said)
        # A field that `_settle_field` has taken out comes back as the new phrasebook has it.
        names = _interleaved(list(book.fields), list(new.fields), said.union(self.before.book.fields))
        book.fields = {name: book.fields.get(name) or copy.deepcopy(new.fields[name]) for name in names}
        for slot in (slot for line in used for slot in line.slots if slot.form and slot.field in new.fields):
            field = book.fields.setdefault(slot.field, copy.deepcopy(new.fields[slot.field]))
            field.forms.setdefault(slot.form, new.fields[slot.field].forms.get(slot.form, {}))
        for part in new.parts:
            if (own := self.parts.get(id(part))) and own.heads:
                own.heads += [name for name in part.heads if name not in {*own.heads, *self.before.book.fields}]
        if rows:
            book.vowel_sounds |= {word: x for word, x in new.vowel_sounds.items() if word not in book.vowel_sounds}
            book.countable = sorted({*book.countable, *new.countable})


def _interleaved(old: list[str], new: list[str], wanted: Collection[str]) -> list[str]:
    """The old names, with the wanted ones of the new, each after all that precede it there."""
    order = list(old)
    for at, name in enumerate(new):
        if name in wanted and name not in order:
            order.insert(max((order.index(each) + 1 for each in new[:at] if each in order), default=0), name)
    return order
