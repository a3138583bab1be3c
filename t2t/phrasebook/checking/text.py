"""A text as its reader sees it, and the edits that change some of its words and leave every other character."""

import difflib
import functools
import html
import itertools
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from t2t.data import markup
from t2t.phrasebook import numbers
from t2t.phrasebook.language import Language
from t2t.phrasebook.words import words_in

STOPS = frozenset(".!?。！？")
AROUND, WIDEST = 3, 40  # words on each side of a change when it is shown, and characters at most

_NOT_PROSE = re.compile(
    rf"""<({"|".join(markup.UNREAD)})\b.*?</\1\s*>|<!--.*?-->|(?<!["'=])(?:https?://|www\.)[^\s<>"']+|\A'(?=[=+@-])""",
    re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(r"<(/?)(\w+)[^<>]*>")


Span = tuple[int, int]  # among a text's words


class Unsure(Exception):
    """Why a stale text is left for a person to mend."""


class Edit(NamedTuple):
    start: int  # among the cell's characters
    stop: int
    typed: str


class Change(NamedTuple):
    """With a few words around it."""

    before: str
    after: str


def masked(forms: Iterable[str]) -> tuple[str, ...]:
    return tuple(["#" if form[0].isdigit() else form for form in forms])


def contains(forms: Sequence[str], part: Sequence[str]) -> bool:
    return bool(part) and any(forms[at : at + len(part)] == part for at in range(len(forms) - len(part) + 1))


@functools.lru_cache(1 << 14)
def _amounts(form: str) -> frozenset[Decimal]:
    return frozenset(numbers.readings_of(form).values())


def is_the_same(form: str, other: str) -> bool:
    """As 1,200 and 1200.00 are."""
    return form == other or (
        form[0].isdigit() and other[0].isdigit() and not _amounts(form).isdisjoint(_amounts(other))
    )


class Text:
    def __init__(self, typed: str, language: Language, is_html: bool = False, escapes_breaks: bool = False) -> None:
        self.typed = typed
        self.language = language
        self.is_html = is_html
        self.escapes_breaks = escapes_breaks
        # An address, a script or a formula guard is no prose, whatever words it has.
        has_others = "<" in typed or "://" in typed or "www." in typed or typed.startswith("'")
        self.shown = _NOT_PROSE.sub(lambda found: " " * len(found[0]), typed) if has_others else typed
        self._places: list[tuple[int, int]] | None = None
        if is_html or (escapes_breaks and "\\n" in typed):
            self.shown, self._places = markup.visible(self.shown, is_html, escapes_breaks)
        self.words = [x for x in words_in(self.shown, language) if x.form != "\n" and x.form not in markup.TAGS]
        self.forms = tuple([word.form for word in self.words])

    def __len__(self) -> int:
        return len(self.words)

    @functools.cached_property
    def masked(self) -> tuple[str, ...]:
        return masked(self.forms)

    @functools.cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for at, form in enumerate(self.masked):
            positions.setdefault(form, []).append(at)
        return positions

    def find(self, value: Sequence[str]) -> list[Span]:
        """Each place that has these forms, with numbers in any format. The `s` of `it's` is no word."""
        starts = self._positions.get("#" if value[0][0].isdigit() else value[0], ()) if value else ()
        return [
            (at, at + len(value))
            for at in starts
            if at + len(value) <= len(self.forms)
            and all(map(is_the_same, self.forms[at : at + len(value)], value))
            and not (at > 1 and self.forms[at - 1] == "'" and not self.gap(at - 1) and not self.gap(at))
        ]

    def breaks(self) -> list[int]:
        """The positions at which a sentence may begin or end."""
        found = [0]
        for at, (word, following) in enumerate(itertools.pairwise(self.words), 1):
            is_parted = word.stop < following.start
            is_stop = word.form in STOPS and following.form not in STOPS and (is_parted or not word.form.isascii())
            if is_stop or (is_parted and "\n" in self.shown[word.stop : following.start]):
                found.append(at)
        return [*found, len(self)]

    def spelled(self, start: int, stop: int) -> str:
        return self.shown[self.words[start].start : self.words[stop - 1].stop] if start < stop else ""

    def gap(self, at: int) -> str:
        """The space before a word."""
        return self.shown[self.words[at - 1].stop : self.words[at].start] if 0 < at < len(self) else ""

    def compound(self, at: int) -> Span:
        """The words around this one that no space parts from it, without the marks at their ends."""
        start, stop = at, at + 1
        while start and not self.gap(start):
            start -= 1
        while stop < len(self) and not self.gap(stop):
            stop += 1
        words = [each for each in range(start, stop) if each == at or self.forms[each][0].isalnum()]
        return words[0], words[-1] + 1

    def _start(self, at: int) -> int:
        start = self.words[at].start
        return self._places[start][0] if self._places else start

    def _stop(self, at: int) -> int:
        """Of the words before this position."""
        stop = self.words[at - 1].stop
        return self._places[stop - 1][1] if self._places else stop

    def as_typed(self, words: str) -> str:
        return html.escape(words, quote=False) if self.is_html else words

    def _edit(self, start: int, stop: int, words: str) -> Edit:
        if self.is_html and _TAG.search(self.typed, start, stop):
            raise Unsure("the words to change have a tag among them")
        if "\n" in words or "\n" in self.typed[start:stop]:
            raise Unsure("the words to change are on several lines")
        return Edit(start, stop, self.as_typed(words))

    def replaced(self, start: int, stop: int, words: str) -> Edit:
        return self._edit(self._start(start), self._stop(stop), words)

    def _folded(self, start: int, stop: int) -> list[str]:
        """Unlike forms, these tell `a` from `an`."""
        return [self.shown[begin:end].casefold().replace("’", "'") for _, begin, end in self.words[start:stop]]

    def reworded(self, start: int, stop: int, new: "Text") -> list[Edit]:
        """The fewest words that make this stretch the new text. Letter case alone is no difference."""
        is_upper = self.spelled(start, stop).isupper()
        edits: list[Edit] = []
        for first, last, new_first, new_last in _differences(self._folded(start, stop), new._folded(0, len(new))):
            old_span, new_span = (first + start, last + start), (new_first, new_last)
            # Word by word where that is possible, since a tag may stand between two.
            pairs = list(zip(range(*old_span), range(*new_span), strict=False))
            is_alike = last - first == new_last - new_first
            if is_alike and all(bool(self.gap(at)) == bool(new.gap(other)) for at, other in pairs[1:]):
                spans = [((at, at + 1), (other, other + 1)) for at, other in pairs]
            else:
                spans = [(old_span, new_span)]
            edits += (self._exchanged(*each, new, (start, stop), is_upper) for each in spans)
        return edits

    def _exchanged(self, span: Span, new_span: Span, new: "Text", within: Span, is_upper: bool) -> Edit:
        """Where a space comes or goes with the words, it is a part of the edit."""
        (first, last), (new_first, new_last) = span, new_span
        words = new.spelled(*new_span).upper() if is_upper else new.spelled(*new_span)
        is_exchange = first < last and bool(words)
        takes_left = first > within[0] and not (is_exchange and bool(self.gap(first)) == bool(new.gap(new_first)))
        keeps_right = (is_exchange or takes_left) and bool(self.gap(last)) == bool(new.gap(new_last))
        takes_right = last < within[1] and not keeps_right
        words = new.gap(new_first) * (takes_left and bool(words)) + words + new.gap(new_last) * takes_right
        start = self._stop(first) if takes_left else self._start(first)
        return self._edit(start, self._start(last) if takes_right else self._stop(last), words)

    def added(self, at: int, typed: str) -> Edit:
        """After the words before this position, and the inline tags that they end in."""
        closing = re.compile(rf"(?:</(?:{'|'.join(markup.INLINE)}|a|span)>)*").match(self.typed, self._stop(at))
        stop = closing.end() if closing else self._stop(at)
        return Edit(stop, stop, typed.replace("\n", "\\n") if self.escapes_breaks else typed)

    def removed(self, start: int, stop: int) -> Edit:
        """A sentence, with what parts it from one of its neighbours. That is the lesser gap, so paragraphs stay."""
        sides = [(self.gap(start), self._stop(start), self._stop(stop))] if start else []
        sides += [(self.gap(stop), self._start(start), self._start(stop))] if stop < len(self) else []
        for _, begin, end in sorted(sides, key=lambda side: side[0].count("\n")):
            if not self.is_html or _leaves_the_same_open(self.typed[begin:end]):
                return Edit(begin, end, "")
        raise Unsure("the sentence to remove has tags of its own")

    def edited(self, edits: Iterable[Edit]) -> tuple[str, list[Change]]:
        edits = sorted(edits, key=lambda edit: edit[:2])
        if any(edit.stop > following.start for edit, following in itertools.pairwise(edits)):
            raise Unsure("two changes fall on the same words")
        groups: list[tuple[int, int, list[Edit]]] = []
        for edit in edits:
            earlier = self.typed[: edit.start].rsplit(None, AROUND)[:-AROUND]
            later = self.typed[edit.stop :].split(None, AROUND)[AROUND:]
            start = max(len("".join(earlier)), edit.start - WIDEST)
            stop = min(len(self.typed) - len("".join(later)), edit.stop + WIDEST)
            if groups and start < groups[-1][1]:
                groups[-1] = groups[-1][0], stop, [*groups[-1][2], edit]
            else:
                groups.append((start, stop, [edit]))
        pairs = ((self.typed[start:stop], self._with(own, start, stop)) for start, stop, own in groups)
        changes = [Change(" ".join(before.split()), " ".join(after.split())) for before, after in pairs]
        return self._with(edits, 0, len(self.typed)), changes

    def _with(self, edits: list[Edit], start: int, stop: int) -> str:
        parts: list[str] = []
        for edit in edits:
            parts += self.typed[start : edit.start], edit.typed
            start = edit.stop
        return "".join(parts) + self.typed[start:stop]


def _differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """Each stretch of the old words that differs, with that of the new. One word alone needs no search."""
    differing = [at for at, word in enumerate(old) if word != new[at]] if len(old) == len(new) else []
    if len(differing) == 1:
        return [(at, at + 1, at, at + 1) for at in differing]
    return [each[1:] for each in difflib.SequenceMatcher(None, old, new, False).get_opcodes() if each[0] != "equal"]


def _leaves_the_same_open(typed: str) -> bool:
    """As `</li><li>` and `<b></b>` do. Any other tag may be a picture or a link, which must stay."""
    closed: list[str] = []
    opened: list[str] = []
    for slash, name in _TAG.findall(typed.lower()):
        if name not in markup.BLOCKS + markup.INLINE:
            return False
        if name in markup.EMPTY:
            continue
        if not slash:
            opened.append(name)
        elif opened[-1:] == [name]:
            opened.pop()
        else:
            closed.insert(0, name)
    return closed == opened
