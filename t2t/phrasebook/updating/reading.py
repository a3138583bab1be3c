"""What one phrasebook makes of some described rows."""

import html
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from t2t.phrasebook.book import Line, Part, Phrasebook
from t2t.phrasebook.checking.parser import BOILERPLATE, Forms, Parser, Phrase
from t2t.phrasebook.guards import is_met
from t2t.phrasebook.notation import pieces_of
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.writer import Writer


class Node(NamedTuple):
    """A line in a text, with the phrases in each of its places."""

    line: Line
    places: tuple[tuple["Node", ...], ...] = ()

    def lines(self) -> Iterator[Line]:
        yield self.line
        yield from (line for place in self.places for node in place for line in node.lines())


class Sentence(NamedTuple):
    words: Forms
    span: range
    part: Part
    node: Node | None  # boilerplate has none


class Reading:
    def __init__(self, book: Phrasebook, rows: Sequence[Row], pretokenized: bool) -> None:
        self.book = book
        self.rows = rows
        self.grammar = Grammar(book, pretokenized=pretokenized)
        self.parser = Parser(self.grammar)
        writer = Writer(self.grammar, is_html=any(part.within for part in book.parts))
        tables = [[(name, list(tokens)) for name, tokens in row.items()] for row in rows]
        self.planned = list(map(writer.planner, tables))
        self.texts = [html.unescape(text) for text, _ in writer.by_counts(tables)]  # empty where a row is held back
        self._rules = {id(rule.line): index for index, rule in enumerate(self.grammar.rules)}

    def derives(self, row: int, text: str) -> bool:
        return self.parser.derives(text, *self.planned[row])

    def suits(self, row: int, line: Line) -> bool:
        return self._rules.get(id(line)) in self.parser.suiting(self.planned[row][1])

    def meets(self, row: int, guard: str) -> bool:
        return bool(guard) and is_met(guard, self.rows[row], self.grammar.speller)

    def values(self, row: int, line: Line) -> list[str | None]:
        return [self.grammar.speller.joined(slot, self.rows[row]) for slot in line.slots]

    def sentences(self, row: int, text: str) -> list[Sentence]:
        """Those that suit the row, whatever other words stand between them."""
        forms = self.parser.forms(text)
        found = self.parser.parse(forms, self.rows[row], self.planned[row][1], range(len(forms) + 1))
        return [self._sentence(phrase, forms) for phrase in found]

    def unknown_to(self, other: "Reading", row: int, text: str) -> list[Sentence]:
        """The sentences that this phrasebook can say of the row, and the other cannot."""
        covered = {at for sentence in other.sentences(row, text) for at in sentence.span}
        length = len(self.parser.forms(text))
        own = self.sentences(row, text)
        return [each for each in own if not covered.issuperset(at for at in each.span if at < length)]

    def _sentence(self, phrase: Phrase, forms: Forms) -> Sentence:
        span = range(phrase.start, phrase.stop)
        words = forms[phrase.start : phrase.stop]
        if phrase.rule != BOILERPLATE:
            return Sentence(words, span, self.book.parts[self.grammar.rules[phrase.rule].part or 0], self._node(phrase))
        quoted = {at for quote in phrase.quotes for at in range(quote.start, quote.stop)}
        own = tuple((*forms, ".")[at] for at in span if at not in quoted)
        parts = (part for part in self.book.parts if part.boilerplate and self._own_words(part) == own)
        return Sentence(words, span, next(parts), None)

    def _own_words(self, part: Part) -> Forms:
        words = (piece for piece in pieces_of(part.boilerplate) if isinstance(piece, str))
        return tuple(form for piece in words for form in self.parser.forms(piece))

    def _node(self, phrase: Phrase) -> Node:
        line = self.grammar.rules[phrase.rule].line
        assert line
        return Node(line, tuple(tuple(map(self._node, place)) for place in phrase.places))
