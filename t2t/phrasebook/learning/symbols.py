"""A described row and its text, as the stages of learning pass them on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from t2t.data.tokens import is_word
from t2t.phrasebook.guards import Guard, Test
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import FEWEST_FOR_A_SLIP, MOSTLY, SLIPS
from t2t.phrasebook.notation import Piece, Place, Slot, notation_of

Rows = int  # a set of described rows, with a bit for each

TOPIC = "\n"  # begins the name of a fact that is no cell

COMMAS = frozenset(",、，")
OPENING_BRACKETS, CLOSING_BRACKETS = frozenset(["(", "[", "（", "-lrb-"]), frozenset([")", "]", "）", "-rrb-"])
STOPS = frozenset(".!?。！？।؟")


class Symbol(NamedTuple):
    piece: Piece  # a word as it was typed, a slot, or a place
    form: str  # by which it is compared
    space: bool = True  # before it
    written: str = ""  # what the text has in place of a slot
    says: tuple[str, ...] = ()  # fields, and topics. A slot that says none refers to its cell again.
    guards: tuple[Guard, ...] = ()  # a row must meet them all
    agrees: tuple[Test, ...] = ()  # and these, which its grammar asks for
    is_decided: bool = False  # the texts have it wherever its guard holds
    is_hidden: bool = False  # it may state a fact that no column holds

    def __repr__(self) -> str:
        return notation_of(self.piece) + "?" * self.is_hidden

    @property
    def slot(self) -> Slot | None:
        return self.piece if isinstance(self.piece, Slot) else None

    @property
    def tests(self) -> list[Test]:
        return [test for guard in self.guards for tests in guard for test in tests]

    @property
    def is_word(self) -> bool:
        return isinstance(self.piece, str) and is_word(self.form)


Symbols = tuple[Symbol, ...]


class Sentence(NamedTuple):
    symbols: Symbols
    end: Symbols  # its stop, and what closes after that
    within: str  # as in a phrasebook's Part
    before: str


Text = list[Sentence]


class Use(NamedTuple):
    """Of a sentence or a phrase, in one text."""

    row: int
    symbols: Symbols


def rows_of(indices: Iterable[int]) -> Rows:
    return sum(1 << index for index in set(indices))


def indices_of(rows: Rows) -> Iterator[int]:
    while rows:
        yield (lowest := rows & -rows).bit_length() - 1
        rows ^= lowest


def place_of(kind: str, space: bool = True, says: tuple[str, ...] = ()) -> Symbol:
    return Symbol(Place(kind), f"[{kind}]", space, says=says)


def marker(*guards: Guard, says: tuple[str, ...] = ()) -> Symbol:
    """It has no words, and carries what is true of those around it."""
    return Symbol("", "", False, says=says, guards=guards)


def is_few(count: int, total: int) -> bool:
    """Whether so many texts that disagree with the rest can be slips."""
    return count <= max(total * SLIPS, total >= FEWEST_FOR_A_SLIP)


def is_mostly(rows: Rows, among: Rows) -> bool:
    return (rows & among).bit_count() >= MOSTLY * among.bit_count()


def forms_of(symbols: Iterable[Symbol]) -> tuple[str, ...]:
    return tuple(symbol.form for symbol in symbols if symbol.form)


def said_in(symbols: Iterable[Symbol]) -> list[str]:
    return [fact for symbol in symbols for fact in symbol.says]


def segments(symbols: Sequence[Symbol], language: Language) -> list[tuple[int, int]]:
    """The start and stop of each stretch between commas and conjunctions. Brackets hold theirs."""
    found, start, depth = [], 0, 0
    conjunction = language.conjunction.strip()
    for index, symbol in enumerate(symbols):
        depth += (symbol.form in OPENING_BRACKETS) - (symbol.form in CLOSING_BRACKETS)
        if not (depth or symbol.says) and (symbol.form in COMMAS or symbol.form == conjunction):
            found += [(start, index)] * (start < index)
            start = index + 1
    return found + [(start, len(symbols))] * (start < len(symbols))


def notation_of_symbols(symbols: Sequence[Symbol], language: Language) -> str:
    """With the space before the first. `an` before a slot becomes `a`, since filling the slot chooses again."""
    text, was_elided = "", False
    symbols = [symbol for symbol in symbols if symbol.form]
    for symbol, following in zip(symbols, [*symbols[1:], None], strict=False):
        piece, space = symbol.piece, symbol.space or was_elided
        is_open = not (following and isinstance(following.piece, str))
        was_elided = False
        if is_open and isinstance(piece, str) and piece.lower().replace("’", "'") in language.usual_forms:
            is_article = symbol.form in language.before_vowels or following
            was_elided = piece[-1] in "'’"
            piece = (symbol.form.capitalize() if piece[0].isupper() else symbol.form) if is_article else piece
        text += " " * space + notation_of(piece)
    return text + " " * was_elided


def wording_of(symbols: Sequence[Symbol], language: Language) -> str:
    return notation_of_symbols(symbols, language).strip(" ")
