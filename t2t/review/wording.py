"""The phrasebook's lines that a sheet's texts use, and which of them wrote each word."""

import difflib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from t2t.config.merging import template_in
from t2t.data.corpus import Record
from t2t.data.markup import tokenize_html, visible
from t2t.data.tokens import detokenize, fingerprint_of
from t2t.formats.staging import current
from t2t.inference.engine import Engine
from t2t.inference.folder import PHRASEBOOK
from t2t.inference.results import Written
from t2t.phrasebook.book import Line, Part
from t2t.phrasebook.file import as_toml, toml_value
from t2t.phrasebook.notation import Place, Slot
from t2t.phrasebook.writing.realisation import Owned, Realiser
from t2t.review.rows import words_of


class Wording:
    def __init__(self, engine: Engine, folder: Path) -> None:
        assert engine.grammar
        self.engine = engine
        self.path = template_in(folder) or current(folder, PHRASEBOOK)
        self.book = engine.grammar.book
        self.realiser = Realiser(engine.grammar, engine.layout.is_html)
        # In the file's order, each with the index of its group.
        self.lines: list[tuple[Line | Part, int]] = [
            (line, index)
            for index, group in enumerate(self.book.groups)
            for line in ([group] if isinstance(group, Part) and group.boilerplate else group.lines)
        ]
        self.numbers = {id(line): number for number, (line, _) in enumerate(self.lines)}
        self.counts: Counter[int] = Counter()
        self.uses: dict[tuple[tuple[int | str, int | None], ...], int] = {}  # a line's number or a kind, and the parent
        self.taught_by: dict[int, dict[str, Any]] = {}
        self.teachers = set(itertools.chain(*engine.description.metadata.teachers.values()))
        self._derived = functools.lru_cache(1 << 12)(self._derive)
        self._aligned = functools.lru_cache(1 << 12)(_aligned)

    def note_described(self, line: int, tokens: list[str]) -> None:
        text = detokenize(tokens)
        mark = fingerprint_of(tokenize_html(text) if self.engine.layout.is_html else tokens)
        if mark in self.teachers:
            self.taught_by.setdefault(
                mark, {"line": line, "text": visible(text, self.engine.layout.is_html)[0].strip()}
            )

    def _derive(self, derivation: tuple[int, ...], filled: frozenset[str]) -> tuple[list[Owned], int, set[int]]:
        rules = self.realiser.grammar.rules
        said = {field for rule in derivation if (line := rules[rule].line) for field in line.fields}
        pieces, uses = self.realiser.pieces_of_derivation(derivation, said, set(filled))
        listed = tuple((of.kind if isinstance(of, Place) else self.numbers[id(of)], parent) for of, parent in uses)
        return pieces, self.uses.setdefault(listed, len(self.uses)), {of for of, _ in listed if isinstance(of, int)}

    def count(self, table: list[Record], text: Written) -> None:
        self.counts.update(self._derived(tuple(text.derivation), frozenset(dict(table)))[2])

    def owners(self, table: list[Record], text: Written) -> tuple[int, list[int | None]]:
        """Which list of uses the text has, and each word's use."""
        pieces, index, _ = self._derived(tuple(text.derivation), frozenset(dict(table)))
        written = text.result.text
        by_character: list[int | None] = []
        between: list[tuple[str, int | None]] = []
        spans = iter(text.result.spans)
        for piece, owner in pieces:
            if isinstance(piece, str):
                between.append((piece, owner))
            elif span := next(spans, None):
                by_character += self._aligned(tuple(between), written[len(by_character) : span.start])
                by_character += [owner] * (span.end - span.start)
                between = []
        by_character += self._aligned(tuple(between), written[len(by_character) :])
        return index, [by_character[last] if last >= 0 else None for last in words_of(self.engine, written)[1]]

    def content(self) -> dict[str, Any]:
        """For the page. It edits the user's own file, so that its comments stay, unless that has another layout."""
        file = (self.path.read_text("utf-8-sig") if self.path.is_file() else "").split("\n")
        if len(places := list(self._places_in(file))) < len(self.lines):
            file = as_toml(self.book).split("\n")
            places = list(self._places_in(file))
        meanings: dict[str, int] = {}
        lines = []
        for number, ((entry, group), place) in enumerate(zip(self.lines, places, strict=True)):
            line = entry if isinstance(entry, Line) else Line(entry.boilerplate)
            slots = sorted(piece.field for piece in line.pieces if isinstance(piece, Slot))
            meaning = repr((group, slots, line.places, line.says, line.count, line.when))
            teachers = self.engine.description.metadata.teachers.get(line.text, ())
            lines.append(
                {
                    "text": line.text,
                    "literal": toml_value(line.text),
                    "place": place,
                    "isBoilerplate": isinstance(entry, Part),
                    "seen": line.seen,
                    "says": line.says,
                    "fields": line.fields,
                    "meaning": meanings.setdefault(meaning, len(meanings)),
                    "count": self.counts[number],
                    "taughtBy": [self.taught_by[mark] for mark in teachers if mark in self.taught_by],
                }
            )
        joins = {name: kind.join for name, kind in self.book.phrases.items()}
        return {
            "lines": lines,
            "uses": list(self.uses),
            "joins": joins,
            "file": file,
            "isHtml": self.engine.layout.is_html,
        }

    def _places_in(self, file: Sequence[str]) -> Iterator[int]:
        """The row of the file that has each line, for as long as each has a row to itself."""
        rows = iter(enumerate(file))
        for entry, _ in self.lines:
            start = (
                f"{{ text = {toml_value(entry.text)}"
                if isinstance(entry, Line)
                else f"boilerplate = {toml_value(entry.boilerplate)}"
            )
            place = next((place for place, row in rows if row.lstrip().startswith(start)), None)
            if place is None or (isinstance(entry, Line) and not re.search(r"\},?\s*(#.*)?$", file[place])):
                return
            yield place


def _aligned(pieces: tuple[tuple[str, int | None], ...], written: str) -> list[int | None]:
    """The owner of each character. They differ from the pieces' where an article has agreed, or a sign is escaped."""
    expected = "".join(piece for piece, _ in pieces)
    owners = [owner for piece, owner in pieces for _ in piece]
    found: list[int | None] = []
    for kind, start, stop, begin, end in difflib.SequenceMatcher(None, expected, written, False).get_opcodes():
        found += owners[start:stop] if kind == "equal" else (owners[max(start - 1, 0) :][:1] or [None]) * (end - begin)
    return found
