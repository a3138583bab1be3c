"""A phrasebook: the wording that a user's texts attest, and the rows that each line of it suits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from t2t.phrasebook.notation import Piece, Place, Slot, pieces_of

PREDICATES, OBJECTS = "predicates", "objects"  # the usual kinds of phrase


@dataclass(frozen=True)
class Line:
    text: str
    seen: int = 0  # times in the texts
    says: dict[str, str] | list[str] = field(default_factory=dict)  # the cells that it states in its own words
    again: list[str] = field(default_factory=list)  # slots that only refer to what another line says
    count: dict[str, list[str]] = field(default_factory=dict)  # the plural classes that it suits, by field
    when: dict[str, list[str]] | str = field(default_factory=dict)  # the values that it suits, or a guard
    maybe: str = ""  # a guard: the rows that it may suit. One of them that no line of its topic suits is held back.
    topic: str = ""  # for a line that says no cell. A text has one line of each topic that suits its row.
    spare: bool = False  # it is used only where the other lines cannot say a row

    @cached_property
    def pieces(self) -> list[Piece]:
        return pieces_of(self.text)

    @cached_property
    def slots(self) -> list[Slot]:
        return [piece for piece in self.pieces if isinstance(piece, Slot)]

    @cached_property
    def fields(self) -> list[str]:
        """Those whose facts it says."""
        quoted = [slot.field for slot in self.slots if slot.field not in self.again]
        return list(dict.fromkeys([*quoted, *self.says]))

    @cached_property
    def places(self) -> list[str]:
        return [piece.kind for piece in self.pieces if isinstance(piece, Place)]

    @property
    def stated(self) -> dict[str, str]:
        """The values that `says` gives."""
        return self.says if isinstance(self.says, dict) else {}

    @property
    def suited(self) -> dict[str, list[str]]:
        """The values that `when` gives. An empty list is any filled cell."""
        return self.when if isinstance(self.when, dict) else {}

    @property
    def guard(self) -> str:
        return self.when if isinstance(self.when, str) else ""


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
    """Phrases that can take each other's place."""

    join: str = ""  # how several are listed. Without it, a place takes just one.
    lines: list[Line] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)  # of a gap: what the texts have there, and no column holds


@dataclass
class Field:
    required: bool = False  # a text must say it, if its cell is filled
    percent: int = 100  # of the texts say it. Rarer facts are the first to go from a text that is too long.
    unsaid: list[str] = field(default_factory=list)  # values that texts pass over
    unless: str = ""  # a guard: the rows whose texts pass it over
    unquoted: list[str] = field(default_factory=list)  # values that texts say only in other words, such as 0
    is_list: bool = False
    known: list[str] = field(default_factory=list)  # values that bear on the wording, which the network is told
    shapes: list[str] = field(default_factory=list)  # all that its cells may be, with # for a number
    decimal_mark_in_cells: str = "."  # empty if no cell shows it. Then `1.293` cannot be read.
    keep_case: list[str] = field(default_factory=list)  # words that a slot's case does not change
    forms: dict[str, dict[str, str]] = field(default_factory=dict)  # a table's name -> a value -> its words
    least: str = ""  # a slot takes no number outside these bounds
    most: str = ""
    ordinal: bool = False  # its plural classes are those of 1st, 2nd and 3rd
    # The format of its slots that have no function.
    decimals: list[int] = field(default_factory=list)  # how many a number may be written with; [] keeps it as typed
    whole: bool = False  # the texts have only whole numbers, so 3.0 is written as 3
    decimal_mark: str = "."
    no_decimals: str = ""  # follows a whole number, as `,-` may a price
    thousands_mark: str = ""
    date: list[str] = field(default_factory=list)  # the CLDR pattern that a date is written in, and its language


@dataclass
class Doubt:
    """Wording that too few texts have to learn it. The rows that it may be true of are held back."""

    text: str
    when: str  # a guard


@dataclass
class Phrasebook:
    language: str = "en"
    parts: list[Part] = field(default_factory=list)
    phrases: dict[str, Kind] = field(default_factory=dict)
    fields: dict[str, Field] = field(default_factory=dict)  # in the order that texts say them
    doubts: list[Doubt] = field(default_factory=list)
    order: list[str] = field(default_factory=list)  # of fields and topics, where that of `fields` is not enough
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

    def kinds_with_facts(self) -> set[str]:
        """Those whose every phrase says a cell or has a topic."""
        kinds = {name for name, kind in self.phrases.items() if kind.lines}
        while lacking := {
            name
            for name in kinds
            for line in self.phrases[name].lines
            if not (line.fields or line.topic or kinds.intersection(line.places))
        }:
            kinds -= lacking
        return kinds
