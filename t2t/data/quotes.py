"""A row as facts, and where a text quotes them. A fact is a cell's value, or one item of a cell that holds a list."""

import functools
import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.tokens import GLUE, bare, form_of, is_word

SEPARATORS = frozenset(",;|、，；،")
NO_DECIMALS = re.compile(f"{GLUE}[.,]{GLUE}+[-–—]")  # as the tokens of `17,-` end
ISO_DATE = re.compile(r"(\d{4}) - 0?(\d\d?) - 0?(\d\d?)(?: t? ?00:00(?::00)?)?")  # a workbook's has midnight too
LONGEST_DATE = 6  # tokens, as in `28 de enero de 2027`
SHORTEST_STEM, MOST_DROPPED, MOST_ADDED = 3, 2, 3  # letters, where a value's last word takes an ending


class Fact(NamedTuple):
    field: str
    item: int  # its place in the cell
    forms: tuple[str, ...]  # as matched
    value: str  # the forms joined, which is how the fact is known


class Quote(NamedTuple):
    start: int
    stop: int


def items_of(tokens: Sequence[str]) -> list[tuple[str, ...]]:
    runs = (tuple(run) for is_separator, run in itertools.groupby(tokens, _is_separator) if not is_separator)
    return [item for run in runs if (item := tuple(itertools.dropwhile(str.isspace, run)))] or [tuple(tokens)]


def _is_separator(token: str) -> bool:
    return form_of(token) in SEPARATORS and not token.startswith(2 * GLUE)


def facts_of(table: list[Record], lists: Collection[str]) -> list[Fact]:
    return [fact for field, tokens in table for fact in _facts_of_record(field, tuple(tokens), field in lists)]


@functools.lru_cache(256)
def _facts_of_record(field: str, tokens: tuple[str, ...], is_list: bool) -> list[Fact]:
    facts: dict[str, Fact] = {}
    for item in items_of(tokens) if is_list else [tokens]:
        forms = tuple(filter(None, map(form_of, item)))
        value = " ".join(forms)
        facts.setdefault(value, Fact(field, len(facts), forms, value))
    return list(facts.values())


class Text:
    """A text's tokens, indexed for finding quotes."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.forms = list(map(form_of, tokens))
        self.word_places = [place for place, form in enumerate(self.forms) if is_word(form)]
        self.words = [self.forms[place] for place in self.word_places]
        self.by_stem: dict[str, list[int]] = {}
        for index, word in enumerate(self.words):
            self.by_stem.setdefault(word[:SHORTEST_STEM], []).append(index)

    def quotes(self, fact: Fact) -> Iterator[Quote]:
        """Letter case, inner punctuation and the last word's ending may differ. Marks at the edges, like £, may not."""
        for forms in _groupings(fact.forms):
            yield from map(self._with_dash, self._quotes(*_parts(forms)))
        if date := ISO_DATE.fullmatch(fact.value):
            yield from self._dates(*date.groups())
        for thousands, rest in _groupings(fact.forms)[1:]:  # by its form, `1.200` could not be told from `1.2`
            whole, _, fraction = rest.partition(".")
            dotted = re.compile(rf"{thousands}\.{whole}(?:,{fraction}0*){'' if fraction else '?'}")
            yield from (
                Quote(place, place + 1) for place in self.word_places if dotted.fullmatch(bare(self.tokens[place]))
            )

    def _dates(self, year: str, month: str, day: str) -> Iterator[Quote]:
        """Its day and year, around the month's number or a word, which is taken for its name in any language."""
        day, month, word = f"0?{day}", f"0?{month}", r"[^\W\d]{3,}(?: \.)?"
        day_first = rf"{day}(?: \.| \w\w)?(?: of)? {word}(?: \w\w| ,)? {year}"
        month_first = rf"{word} {day}(?: \w\w)?(?: ,)? {year}"
        numbers = rf"(?:{day} ?[./] ?{month}|{month} / {day}) ?[./] ?{year}"
        date = re.compile(f"{day_first}|{month_first}|{numbers}")
        for stop in (place for place, form in enumerate(self.forms, 1) if form.endswith(year)):
            starts = range(max(stop - LONGEST_DATE, 0), stop)
            yield from (Quote(start, stop) for start in starts if date.fullmatch(" ".join(self.forms[start:stop])))

    def _with_dash(self, quote: Quote) -> Quote:
        following = "".join(self.tokens[quote.stop : quote.stop + 2])
        has_dash = self.forms[quote.stop - 1].isdecimal() and NO_DECIMALS.fullmatch(following)
        return quote._replace(stop=quote.stop + 2) if has_dash else quote

    def _quotes(self, before: list[str], words: list[str], after: list[str]) -> Iterator[Quote]:
        for index in self.by_stem.get(words[0][:SHORTEST_STEM], ()) if words else ():
            found = self.words[index : index + len(words)]
            if len(found) < len(words) or found[:-1] != words[:-1]:
                continue
            ending = "" if found[-1] == words[-1] else ending_between(words[-1], found[-1])
            start = self.word_places[index] - len(before)
            stop = self.word_places[index + len(words) - 1] + 1 + len(after)
            if ending is None or (ending and after) or start < 0:
                continue
            if self.forms[start : start + len(before)] == before and self.forms[stop - len(after) : stop] == after:
                yield Quote(start, stop)


@functools.lru_cache(1 << 12)
def _parts(forms: tuple[str, ...]) -> tuple[list[str], list[str], list[str]]:
    """The marks before the first word, the words, and the marks after the last."""
    places = [place for place, form in enumerate(forms) if is_word(form)]
    if not places:
        return [], [], []
    return list(forms[: places[0]]), [forms[place] for place in places], list(forms[places[-1] + 1 :])


@functools.lru_cache(1 << 12)
def _groupings(forms: tuple[str, ...]) -> list[tuple[str, ...]]:
    """1200 may be written `1 200`, which is two tokens."""
    if not (number := re.fullmatch(r"([0-9]{1,3})([0-9]{3}(?:\.[0-9]+)?)", " ".join(forms))):
        return [forms]
    return [forms, number.groups()]


def ending_between(word: str, inflected: str) -> str | None:
    stem = len(os.path.commonprefix([word, inflected]))  # noqa: RUF071
    dropped, added = word[stem:], inflected[stem:]
    fits = stem >= SHORTEST_STEM and len(dropped) <= min(MOST_DROPPED, stem - 2) and len(added) <= MOST_ADDED
    return f"{dropped}>{added}" if fits and (word + added).isalpha() else None
