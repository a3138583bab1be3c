"""A text or a line as the words that a reader sees, each with its place among the characters."""

from collections.abc import Sequence
from typing import NamedTuple

from t2t.data.markup import visible
from t2t.data.tokens import bare, form_of, tokenize
from t2t.planning.language import Language
from t2t.planning.phrasebook import Line, Piece, Place, Slot

_SLOT = "\ufdef"  # a noncharacter, which is tokenised as a mark is


class Words:
    """`a` and `an` have one form, and so have `de` and `d'`."""

    def __init__(self, text: str, language: Language, is_html: bool = False, escapes_breaks: bool = False) -> None:
        self.text = text
        self.shown, places = visible(text, is_html, escapes_breaks)
        same = {usual: elided.rstrip("'") for usual, elided in language.before_vowels.items()}
        stems = {elided[:-1] for elided in language.before_vowels.values() if elided.endswith("'")}
        self.forms: list[str] = []
        self.starts: list[int] = []
        self.stops: list[int] = []
        self.breaks: set[int] = set()  # the words that begin a line
        stop = 0
        for word in filter(str.strip, map(bare, tokenize(self.shown))):
            start = self.shown.index(word, stop)
            if "\n" in self.shown[stop:start]:
                self.breaks.add(len(self.forms))
            stop = start + len(word)
            if word in "'’" and self.forms and self.forms[-1] in stems:
                self.stops[-1] = places[stop - 1][1]
                continue
            self.forms.append(same.get(form_of(word), form_of(word)).replace("’", "'"))
            self.starts.append(places[start][0])
            self.stops.append(places[stop - 1][1])

    def between(self, start: int, stop: int) -> str:
        return self.text[self.starts[start] : self.stops[stop - 1]]


class Stretch(NamedTuple):
    """The part of a line between two of its places."""

    line: Line
    group: int  # lines of one group can take each other's place
    number: int  # among the line's stretches
    symbols: tuple[str | Slot, ...]  # forms and slots
    words: Words

    def pieces(self, start: int, stop: int) -> list[Piece]:
        slots = [symbol for symbol in self.symbols[start:stop] if isinstance(symbol, Slot)]
        first, *rest = self.words.between(start, stop).split(_SLOT)
        return [first, *(piece for pair in zip(slots, rest, strict=True) for piece in pair)]


def stretch_of(line: Line, group: int, number: int, pieces: Sequence[Piece], language: Language) -> Stretch:
    words = Words("".join(piece if isinstance(piece, str) else _SLOT for piece in pieces), language, is_html=True)
    slots = (piece for piece in pieces if isinstance(piece, Slot))
    return Stretch(line, group, number, tuple(next(slots) if x == _SLOT else x for x in words.forms), words)


def stretches_of(line: Line, group: int, language: Language) -> list[Stretch]:
    runs: list[list[Piece]] = [[]]
    for piece in line.pieces:
        if isinstance(piece, Place):
            runs.append([])
        else:
            runs[-1].append(piece)
    return [stretch_of(line, group, number, run, language) for number, run in enumerate(runs)]
