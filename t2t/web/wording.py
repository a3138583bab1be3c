"""The phrasebook's lines, which of them each text uses, and which wrote each word."""

import difflib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from t2t.data.corpus import Record
from t2t.data.markup import visible
from t2t.data.tokens import bare, tokenize_lines
from t2t.inference.engine import Engine
from t2t.inference.results import Written
from t2t.phrasebook.book import Line, Part, Phrasebook
from t2t.phrasebook.file import Path
from t2t.phrasebook.guards import tests_in
from t2t.phrasebook.notation import Piece, Place
from t2t.phrasebook.writing.realisation import Realiser


class Entry(NamedTuple):
    """A line, or a part's boilerplate."""

    path: Path  # in the file
    line: Line
    of: Line | Part

    @property
    def says(self) -> list[str]:
        """The columns that it quotes, or states in its own words."""
        quoted = (name for slot in self.line.slots for name in (slot.field, *slot.others))
        return list(dict.fromkeys([*quoted, *self.line.says]))

    @property
    def tests(self) -> list[str]:
        """Those that only decide whether it is used."""
        guarded = (name for test in tests_in(self.line.guard) for name in test.fields)
        return list(dict.fromkeys([*guarded, *self.line.suited, *self.line.count]))


def entries_of(book: Phrasebook) -> Iterator[Entry]:
    """In the file's order. A line's number is its place here."""
    for index, part in enumerate(book.parts):
        if part.boilerplate:
            yield Entry(("parts", index), Line(part.boilerplate), part)
        yield from (Entry(("parts", index, "lines", at), line, line) for at, line in enumerate(part.lines))
    for name, kind in book.phrases.items():
        yield from (Entry(("phrases", name, "lines", at), line, line) for at, line in enumerate(kind.lines))


class Derived(NamedTuple):
    pieces: list[tuple[Piece, int | None]]  # each with the number of its line
    lines: tuple[int, ...]


class Wording:
    def __init__(self, engine: Engine) -> None:
        assert engine.grammar and engine.description.book
        self.engine = engine
        self.book = engine.description.book  # as its file has it. The grammar's has the user's lines completed.
        self.realiser = Realiser(engine.grammar, engine.layout.is_html)
        self.entries = list(entries_of(self.book))
        self.said = {name for entry in self.entries for name in entry.says}
        self._numbers = {id(entry.of): number for number, entry in enumerate(entries_of(engine.grammar.book))}
        self._derived = functools.lru_cache(1 << 12)(self._derive)

    def _derive(self, derivation: tuple[int, ...], filled: frozenset[str]) -> Derived:
        rules = self.realiser.grammar.rules
        said = {field for rule in derivation if (line := rules[rule].line) for field in line.fields}
        pieces, uses = self.realiser.pieces_of_derivation(derivation, said, set(filled))

        def number(use: int | None) -> int | None:
            """A list's commas belong to the line that holds the list."""
            if use is None:
                return None
            return number(uses[use].parent) if isinstance(uses[use].of, Place) else self._numbers[id(uses[use].of)]

        lines = sorted({self._numbers[id(of)] for of, _ in uses if not isinstance(of, Place)})
        return Derived([(piece, number(use)) for piece, use in pieces], tuple(lines))

    def derived(self, table: list[Record], text: Written) -> Derived:
        if not text.derivation:
            return Derived([], ())
        return self._derived(tuple(text.derivation), frozenset(name for name, _ in table))

    def owners(self, table: list[Record], text: Written) -> list[int | None]:
        """The line that wrote each word."""
        written = text.result.text
        by_character: list[int | None] = []
        between: list[tuple[str, int | None]] = []
        spans = iter(text.result.spans)
        for piece, owner in self.derived(table, text).pieces:
            if isinstance(piece, str):
                between.append((piece, owner))
            elif span := next(spans, None):
                by_character += _aligned(tuple(between), written[len(by_character) : span.start])
                by_character += [owner] * (span.end - span.start)
                between = []
        by_character += _aligned(tuple(between), written[len(by_character) :])
        return [by_character[last] if last >= 0 else None for last in words_of(self.engine, written)[1]]

    def content(self) -> dict[str, Any]:
        groups: list[dict[str, Any]] = [
            {"path": ("parts", index), "isOpening": part.lines is self.book.openings, "isFixed": bool(part.boilerplate)}
            for index, part in enumerate(self.book.parts)
        ]
        groups += (
            {"path": ("phrases", name), "kind": name, "join": kind.join, "gaps": kind.examples}
            for name, kind in self.book.phrases.items()
        )
        paths = [group["path"] for group in groups]
        lines = [
            {
                "group": paths.index(entry.path[:2]),
                "text": entry.line.text,
                "when": entry.line.guard,
                "suits": entry.line.suited,
                "seen": entry.line.seen,
                "states": entry.line.stated or dict.fromkeys(entry.line.says, ""),
                "says": entry.says,
                "tests": entry.tests,
            }
            for entry in self.entries
        ]
        return {"groups": groups, "lines": lines}


def words_of(engine: Engine, text: str) -> tuple[list[str], list[int]]:
    """The tokens that a reader sees, and the place in the text of each one's last character."""
    shown, places = visible(text, engine.layout.is_html)
    tokens = shown.split() if engine.vocabulary.pretokenized else tokenize_lines(shown)
    lasts, stop = [], 0
    for word in map(bare, tokens):
        stop = shown.index(word, stop) + len(word) if word.strip() else stop
        lasts.append(places[stop - 1][0] if word.strip() else -1)
    return tokens, lasts


@functools.lru_cache(1 << 12)
def _aligned(pieces: tuple[tuple[str, int | None], ...], written: str) -> list[int | None]:
    """The owner of each character. They differ from the pieces' where an article has agreed, or a sign is escaped."""
    expected = "".join(piece for piece, _ in pieces)
    owners = [owner for piece, owner in pieces for _ in piece]
    found: list[int | None] = []
    for kind, start, stop, begin, end in difflib.SequenceMatcher(None, expected, written, False).get_opcodes():
        found += owners[start:stop] if kind == "equal" else (owners[max(start - 1, 0) :][:1] or [None]) * (end - begin)
    return found
