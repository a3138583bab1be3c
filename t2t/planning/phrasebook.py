"""A phrasebook: the wording that the user's texts attest, and the notation of its lines.

In a line, `{field}` is a slot for a cell's value, and `[kind]` is a place for one or more phrases of that kind.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from t2t.data.markup import split_keeping_tags
from t2t.data.tokens import GLUE, detokenize

CASES = ("lower", "upper", "capital", "title", "sentence")
JOIN = re.compile("A(.+)B(.+)C", re.DOTALL)  # how three items are listed
PREDICATES, OBJECTS, NOUNS = "predicates", "objects", "nouns"  # the usual kinds of phrase
TOUCHING = GLUE + GLUE  # between two slots with no space

_SPECIAL = re.compile(r"([\\{}\[\]])")
_PIECE = re.compile(r"\{((?:\\.|[^\\{}])+)\}|\[((?:\\.|[^\\\[\]])+)\]|((?:\\.|[^\\{}\[\]])+)|(.)", re.DOTALL)
_STAND_IN = "\ufdef"  # a noncharacter, which is tokenised as a mark is


class Slot(NamedTuple):
    field: str
    case: str = ""  # one of CASES, or as typed
    join: str = ""  # for a list, such as `A, B and C`
    form: str = ""  # the name of one of its field's tables of inflected forms


class Place(NamedTuple):
    kind: str


Piece = str | Slot | Place


@dataclass(frozen=True)
class Line:
    text: str
    seen: int = 0  # times in the texts
    says: dict[str, str] = field(default_factory=dict)  # the values that it states in its own words
    again: list[str] = field(default_factory=list)  # slots that only refer to what the opening has said
    count: dict[str, list[str]] = field(default_factory=dict)  # the plural classes that it suits, by field
    when: dict[str, list[str]] = field(default_factory=dict)  # the values that it suits, or [] for any filled cell
    spare: bool = False  # it is used only where the other lines cannot say a row

    @cached_property
    def pieces(self) -> list[Piece]:
        return pieces_of(self.text)

    @cached_property
    def fields(self) -> list[str]:
        """Those whose facts it says."""
        quoted = [piece.field for piece in self.pieces if isinstance(piece, Slot) and piece.field not in self.again]
        return list(dict.fromkeys([*quoted, *self.says]))

    @cached_property
    def places(self) -> list[str]:
        return [piece.kind for piece in self.pieces if isinstance(piece, Place)]


@dataclass
class Part:
    """A stretch of every text. The first part with lines gives one opening, and each later one any sentences."""

    lines: list[Line] = field(default_factory=list)
    boilerplate: str = ""  # in place of lines: a sentence that says no fact
    heads: list[str] = field(default_factory=list)  # boilerplate that names fields here needs one of them said
    before: str = " "  # what parts it from the text so far: a space, line breaks, or <br>
    between: str = " "  # and its own sentences from each other
    within: str = ""  # the HTML elements around each, such as `ul li`


@dataclass
class Kind:
    """Phrases that can take each other's place, and be listed together."""

    join: str  # empty if a place takes just one
    lines: list[Line]


@dataclass
class Field:
    required: bool = False  # a text must say it, if its cell is filled
    percent: int = 100  # of the texts say it. Rarer facts are the first to go from a text that is too long.
    unsaid: list[str] = field(default_factory=list)  # values that texts pass over
    unquoted: list[str] = field(default_factory=list)  # values that texts say only in other words, such as 0
    is_list: bool = False
    known: list[str] = field(default_factory=list)  # values that bear on the wording, which the network is told
    shapes: list[str] = field(default_factory=list)  # all that its cells may be, with # for a number
    decimals: list[int] = field(default_factory=list)  # how many a number may be written with; [] keeps it as typed
    whole: bool = False  # the texts have only whole numbers, so 3.0 is written as 3
    decimal_mark: str = "."
    no_decimals: str = ""  # follows a whole number, as `,-` may a price
    thousands_mark: str = ""
    decimal_mark_in_cells: str = "."
    ordinal: bool = False  # its plural classes are those of 1st, 2nd and 3rd
    least: str = ""  # texts quote no number outside these bounds, though their rows have some
    most: str = ""
    date: list[str] = field(default_factory=list)  # the CLDR pattern that a date is written in, and its language
    keep_case: list[str] = field(default_factory=list)  # words that a slot's case does not change
    forms: dict[str, dict[str, str]] = field(default_factory=dict)  # a form's name -> a value -> its spelling


@dataclass
class Phrasebook:
    language: str
    parts: list[Part] = field(default_factory=list)
    phrases: dict[str, Kind] = field(default_factory=dict)
    fields: dict[str, Field] = field(default_factory=dict)
    subject: str = ""  # the field without which a row gets no text
    vowel_sounds: dict[str, bool] = field(default_factory=dict)  # of words whose spelling does not tell
    countable: list[str] = field(default_factory=list)  # nouns that take `a`, though they do not look it
    apostrophe: str = "'"
    final_stop: bool = True  # whether a text's last sentence keeps its full stop
    fewest_facts: int = 2  # in a text, so that a name alone is no description

    @property
    def groups(self) -> list[Part | Kind]:
        return [*self.parts, *self.phrases.values()]

    def lines(self) -> Iterator[Line]:
        for group in self.groups:
            yield from group.lines

    @property
    def openings(self) -> list[Line]:
        return next((part.lines for part in self.parts if not part.boilerplate), [])


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\1", text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)


def _slot_of(notation: str) -> Slot:
    name, *options = map(_unescaped, re.findall(r"(?:\\.|[^\\|])+", notation) or [""])
    kinds = ("case" if option in CASES else "join" if JOIN.fullmatch(option) else "form" for option in options)
    return Slot(name, **dict(zip(kinds, options, strict=True)))


def pieces_of(text: str) -> list[Piece]:
    """Raises ValueError for a bracket that has no partner."""
    pieces: list[Piece] = []
    for slot, place, words, stray in _PIECE.findall(text):
        if stray:
            raise ValueError(rf"its {stray} has no partner. As a character of the text it is written \\{stray}")
        pieces.append(_slot_of(slot) if slot else Place(_unescaped(place)) if place else _unescaped(words))
    return pieces


def notation_of(piece: Piece) -> str:
    if isinstance(piece, Slot):
        return "{" + "|".join(_escaped(part).replace("|", r"\|") for part in piece if part) + "}"
    return f"[{_escaped(piece.kind)}]" if isinstance(piece, Place) else _escaped(piece)


def text_of(tokens: Iterable[Piece]) -> str:
    """The notation of a line whose words are tokens."""
    return detokenize(list(map(notation_of, tokens)))


def tokens_of(pieces: Sequence[Piece], pretokenized: bool) -> list[Piece]:
    """The words as tokens. Glue is never on a slot, but on its neighbours."""
    text = "".join(piece if isinstance(piece, str) else _STAND_IN for piece in pieces)
    others = (piece for piece in pieces if not isinstance(piece, str))
    tokens: list[Piece] = []
    is_glued = False
    for token in text.replace(_STAND_IN, f" {_STAND_IN} ").split() if pretokenized else split_keeping_tags(text):
        if _STAND_IN not in token:
            tokens.append(GLUE + token.removeprefix(GLUE) if is_glued else token)
        else:
            if token.startswith(GLUE) and tokens and isinstance(tokens[-1], str):
                tokens[-1] = tokens[-1].removesuffix(GLUE) + GLUE
            tokens.append(next(others))
        is_glued = _STAND_IN in token and token.endswith(GLUE)
    return tokens
