"""A text as words, numbers and marks. A value may begin or end at any of them, as 80 does in `Ra80`."""

import functools
import unicodedata
from typing import NamedTuple

import regex

from t2t.data.markup import TAGS
from t2t.data.tokens import UNSPACED
from t2t.phrasebook.language import Language

_WORD = rf"{UNSPACED}\p{{M}}*|\d+(?:[.,]\d+)*|\p{{Hangul}}+|[[\p{{L}}\p{{M}}]--{UNSPACED}--\p{{Hangul}}]+"
_WORDS = regex.compile(_WORD, regex.VERSION1)


class Word(NamedTuple):
    form: str  # by which it is compared: in small letters, and with `a` for `an`
    start: int
    stop: int


@functools.cache
def _pattern(language: Language) -> regex.Pattern[str]:
    if language.pretokenized:
        return regex.compile(r"[^ ]+")
    elided = (each.replace("'", "['’]") for each in language.before_vowels.values() if each.endswith("'"))
    whole = (*sorted(TAGS), *(rf"(?<!\w)(?i:{each})(?=\w)" for each in elided))
    return regex.compile("|".join((*whole, _WORD, r"\n|[^\s]")), regex.VERSION1)


@functools.lru_cache(1 << 16)
def form_of(word: str, language: Language) -> str:
    form = unicodedata.normalize("NFC", word).casefold().replace("’", "'")
    return language.usual_forms.get(form, form)


def words_in(text: str, language: Language) -> list[Word]:
    return [Word(form_of(each[0], language), *each.span()) for each in _pattern(language).finditer(text)]


@functools.lru_cache(1 << 14)
def plain_words(text: str) -> tuple[str, ...]:
    """Without the marks."""
    return tuple(each for each in _WORDS.findall(unicodedata.normalize("NFC", text).casefold()) if each[0].isalnum())
