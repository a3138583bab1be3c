"""The notation of a line: `{field}` is a slot for a cell's value, and `[kind]` is a place for phrases of that kind."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from t2t.data.markup import split_keeping_tags
from t2t.data.tokens import GLUE, detokenize

CASES = ("lower", "upper", "capital", "title", "sentence")
JOIN = re.compile("A(.+)B(.+)C", re.DOTALL)  # how three items are listed
ARITHMETIC = ("plus", "minus", "from", "times", "over", "percent", "discount")  # these take a number or a column
PARTS = ("word", "part", "number", "after", "before", "item")
FUNCTIONS = (
    *(*PARTS, "count", "small"),
    *(*ARITHMETIC, "round", "floor", "format", "whole", "spell", "ordinal"),
    *("read", "date", "plural", "rank", "sound"),
)

SLOT = r"\{((?:\\.|[^\\{}])+)\}"
_SPECIAL = re.compile(r"([\\{}\[\]])")
_PIECE = re.compile(SLOT + r"|\[((?:\\.|[^\\\[\]])+)\]|((?:\\.|[^\\{}\[\]])+)|(.)", re.DOTALL)
_STAND_IN = "\ufdef"  # a noncharacter, which is tokenised as a mark is


class Slot(NamedTuple):
    field: str
    functions: tuple[str, ...] = ()  # each a name of FUNCTIONS, with any argument after a colon
    case: str = ""  # one of CASES, or as typed
    join: str = ""  # for a list, such as `A, B and C`
    form: str = ""  # the name of one of its field's tables of forms

    @property
    def is_part(self) -> bool:
        return _takes_a_part(self.functions)

    @property
    def others(self) -> tuple[str, ...]:
        """The further columns that its value is derived from."""
        return _columns_in(self.functions)


@functools.lru_cache(1 << 12)
def _takes_a_part(functions: tuple[str, ...]) -> bool:
    return any(each.partition(":")[0] in PARTS for each in functions)


@functools.lru_cache(1 << 12)
def _columns_in(functions: tuple[str, ...]) -> tuple[str, ...]:
    calls = (each.partition(":") for each in functions)
    return tuple(column for name, _, column in calls if name in ARITHMETIC and column and not is_constant(column))


class Place(NamedTuple):
    kind: str


Piece = str | Slot | Place


def is_constant(argument: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", argument))


@functools.lru_cache(1 << 14)
def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\1", text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL) if "\\" in text else text


@functools.lru_cache(1 << 12)
def slot_of(notation: str) -> Slot:
    """From what stands between the braces."""
    name, *options = map(_unescaped, re.findall(r"(?:\\.|[^\\|])+", notation, re.DOTALL) or [""])
    slot = Slot(name)
    for option in options:
        if option.partition(":")[0] in FUNCTIONS:
            slot = slot._replace(functions=(*slot.functions, option))
        elif option in CASES:
            slot = slot._replace(case=option)
        else:
            slot = slot._replace(join=option) if JOIN.fullmatch(option) else slot._replace(form=option)
    return slot


def pieces_of(text: str) -> list[Piece]:
    """Raises ValueError for a bracket that has no partner."""
    pieces: list[Piece] = []
    for slot, place, words, stray in _PIECE.findall(text):
        if stray:
            raise ValueError(rf"its {stray} has no partner. As a character of the text it is written \\{stray}")
        pieces.append(slot_of(slot) if slot else Place(_unescaped(place)) if place else _unescaped(words))
    return pieces


def notation_of(piece: Piece) -> str:
    if isinstance(piece, Slot):
        return _notation_of_slot(piece)
    return f"[{_escaped(piece.kind)}]" if isinstance(piece, Place) else _escaped(piece)


@functools.lru_cache(1 << 12)
def _notation_of_slot(slot: Slot) -> str:
    parts = (slot.field, *slot.functions, slot.case, slot.join, slot.form)
    return "{" + "|".join(_escaped(part).replace("|", r"\|") for part in parts if part) + "}"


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
