"""From a derivation to its text: the frames filled, the sentences laid out, and the values put in their slots."""

import functools
import html
import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from t2t.data import markup
from t2t.data.faithfulness import Span
from t2t.phrasebook import values
from t2t.phrasebook.book import Line, Part
from t2t.phrasebook.notation import Piece, Place, Slot, pieces_of
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.planner import Cells, begins_with_vowel, row_of

_LAST_WORD = re.compile(r"(?<![\w'’-])(\w+) $")
_LAST_WORD_AND_TAGS = re.compile(r"(?<![\w'’-])(\w+) ((?:<\w+>)*)$")
_PARTED = re.compile(rf"(?:\s|{'|'.join(sorted(markup.BLOCK_TAGS))})$")
_LAST_MARK, _FIRST_MARK = re.compile(r"(?:,| [-–—|/·]) ?$"), re.compile(r"(?:[,.]| [-–—|/·])(?= |$)")
_FIRST_WORD = re.compile(r" \w+|\.")

Owned = tuple[Piece, int | None]  # with the use that it belongs to


@dataclass(frozen=True, eq=False)
class Gap:
    """Equal gaps are one object, which is quick to look up."""

    before: str  # the words since the last slot
    slot: Slot
    following: str  # the next word or full stop, which the value may end with too

    @functools.cached_property
    def names_others(self) -> bool:
        return bool(self.slot.others)


class Form(NamedTuple):
    """A text but for its values."""

    gaps: list[Gap]
    end: str


class Use(NamedTuple):
    """A line in a text, or the phrases that fill one of its places."""

    of: Line | Part | Place  # a part is its boilerplate
    parent: int | None  # among the text's uses


class Realiser:
    def __init__(self, grammar: Grammar, is_html: bool) -> None:
        self.grammar = grammar
        self.book = grammar.book
        self.language = grammar.language
        self.is_html = is_html
        self.gap = functools.lru_cache(1 << 12)(Gap)

    def form_of_derivation(self, derivation: Sequence[int], said: set[str], filled: set[str]) -> Form:
        pieces, _ = self.pieces_of_derivation(derivation, said, filled)
        return self.form_of(piece for piece, _ in pieces)

    def pieces_of_derivation(
        self, derivation: Sequence[int], said: set[str], filled: set[str]
    ) -> tuple[list[Owned], list[Use]]:
        sentences: dict[int, list[list[Owned]]] = {}
        remaining = iter(derivation)
        uses: list[Use] = []

        def begin(of: Line | Part | Place, parent: int | None) -> int:
            uses.append(Use(of, parent))
            return len(uses) - 1

        def expand(owner: int | None) -> list[Owned]:
            rule = self.grammar.rules[next(remaining)]
            owner = begin(rule.line, owner) if rule.line else owner
            pieces: list[Owned] = []
            if rule.part is not None:
                sentences.setdefault(rule.part, []).append(pieces)
            for piece in rule.pieces:
                if isinstance(piece, Place):
                    pieces += expand(begin(piece, owner) if rule.line else owner)
                else:
                    pieces.append((piece, owner))
            return pieces

        expand(None)
        for index, part in enumerate(self.book.parts):
            pieces = pieces_of(part.boilerplate)
            has_cells = all(piece.field in filled for piece in pieces if isinstance(piece, Slot))
            if pieces and has_cells and (not part.heads or said.intersection(part.heads)):
                sentences[index] = [list(zip(pieces, itertools.repeat(begin(part, None))))]
        return list(self._laid_out(sentences)), uses

    def _laid_out(self, sentences: dict[int, list[list[Owned]]]) -> Iterator[Owned]:
        """A part that is skipped still parts its neighbours, as when it would have begun a paragraph."""
        within: str | None = None
        skipped: list[Part] = []
        for index, part in enumerate(self.book.parts):
            skipped.append(part)
            between = max((each.before for each in skipped if each.within == part.within), key=_strength)
            for pieces in sentences.get(index, ()):
                yield parting(within, between, part.within), None
                yield from pieces
                within, between, skipped = part.within, part.between, []
        yield parting(within, "", ""), None

    def form_of(self, pieces: Iterable[Piece]) -> Form:
        texts, slots = [""], []
        for piece in pieces:
            if isinstance(piece, Slot):
                slots.append(piece)
                texts.append("")
            elif isinstance(piece, str):
                # A phrase may bring its own space, which the start of a sentence does not need.
                texts[-1], piece = _absorbed(texts[-1], piece)
                words = piece.lstrip(" ")
                is_parted = _PARTED.search(texts[-1][-16:]) if texts[-1] else not slots
                is_parted = is_parted or self._is_elided(texts[-1].rpartition(" ")[2])
                texts[-1] = self._agreeing(texts[-1] + " " * (words != piece and not is_parted), words) + words
        texts[-1] = texts[-1] if self.book.final_stop else texts[-1].removesuffix(".")
        texts = list(map(markup.escaped, texts)) if self.is_html else texts
        following = ("".join(_FIRST_WORD.findall(text)[:1]) if _FIRST_WORD.match(text) else "" for text in texts[1:])
        return Form(list(map(self.gap, texts, slots, following)), texts[-1])

    def _is_elided(self, word: str) -> bool:
        return word.endswith(("'", "’")) and word.lower().replace("’", "'") in self.language.before_vowels.values()

    def _agreeing(self, before: str, words: str) -> str:
        """With `an` for `a`, or `d'` for `de`, if the words need it."""
        last = _LAST_WORD.search(before[-12:])
        if last and (other := self.language.before_sounds.get(last[1])) and re.match(other[1], words):
            return f"{before[: -len(last[0])]}{other[0]} "
        elided = self.language.before_vowels.get(last[1].lower()) if last else None
        if not (
            last and elided and begins_with_vowel(re.sub("<.*?>", "", words), self.book.vowel_sounds, self.language)
        ):
            return before
        elided = elided.replace("'", self.book.apostrophe) if elided.endswith("'") else elided + " "
        return before[: -len(last[0])] + (elided.capitalize() if last[1][0].isupper() else elided)

    def fill(self, form: Form, cells: Cells) -> tuple[str, list[Span]]:
        text = ""
        spans = []
        for gap in form.gaps:
            name = gap.slot.field
            known = {} if gap.names_others else cells[name].written
            before, value = known.get(gap) or known.setdefault(gap, self._filled(gap, cells))
            start = len(text) + len(before)
            text += before + value
            spans.append(Span(value, name, start, len(text)))
        return text + form.end, spans

    def _filled(self, gap: Gap, cells: Cells) -> tuple[str, str]:
        before, slot, following = gap.before, gap.slot, gap.following
        row = row_of(cells) if gap.names_others else {slot.field: cells[slot.field].tokens}
        written = self.grammar.speller.spelled(slot, row) or [values.text_of(row[slot.field])]
        value, *items = (html.escape(item, quote=False) if self.is_html else item for item in written)
        for joint, item in zip(
            values.joints_for(len(items) + 1, slot.join or self.language.join) if items else (), items, strict=True
        ):
            item = item.removeprefix(self.language.conjunction.lstrip())  # as in a cell of `a, b, and c`
            value += self._agreeing(markup.escaped(joint) if self.is_html else joint, item) + item
        # No word is said twice over, as in `the The Mill`, `fast food food` or `Ltd..`.
        if following and value.lower().endswith(following.lower()) and value[: -len(following)]:
            value = value[: -len(following)]
        last = _LAST_WORD_AND_TAGS.search(before)
        if last and last[1].lower() in self.language.articles and value.lower().startswith(f"{last[1].lower()} "):
            before = before[: last.start()] + last[2]
        elif last and last[1].lower() in self.language.placing and self.language.with_the.fullmatch(written[0]):
            before = f"{before[: last.start(2)]}the {last[2]}"
        return self._agreeing(before, value), value


def _absorbed(before: str, piece: str) -> tuple[str, str]:
    """Where an empty phrase leaves two marks side by side, a comma gives way, or else the first."""
    first, second = _LAST_MARK.search(before[-4:]), _FIRST_MARK.match(piece)
    if not (first and second):
        return before, piece
    return (before, piece[second.end() :]) if second[0] == "," else (before[: -len(first[0])], piece)


def _strength(between: str) -> tuple[int, int]:
    return between.count("\n"), len(between)


def parting(previous: str | None, between: str, within: str) -> str:
    """The tags and spaces between two sentences. In HTML a line break begins a new element, and two a new list."""
    closing, opening = (previous or "").split(), within.split()
    if previous == within and not (within and "\n" in between):
        return between
    is_alike = map(operator.eq, closing, opening[: len(opening) - (closing == opening)])
    shared = 0 if between == "\n\n" else sum(itertools.takewhile(bool, is_alike))
    return "".join(
        [*(f"</{name}>" for name in reversed(closing[shared:])), *(f"<{name}>" for name in opening[shared:])]
    )
