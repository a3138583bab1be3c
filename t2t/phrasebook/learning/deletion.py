"""Taking out of a line the words that no column explains, where what is left is still a sentence."""

import itertools
from collections.abc import Sequence

from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.symbols import (
    CLOSING_BRACKETS,
    COMMAS,
    OPENING_BRACKETS,
    Symbol,
    Symbols,
    said_in,
)
from t2t.phrasebook.learning.word_classes import is_content


def is_damaged(symbols: Symbols) -> bool:
    """Whether it has a hidden word, or a bracket whose first words someone has removed."""
    pairs = itertools.pairwise(each.form for each in symbols)
    is_emptied = any(a in OPENING_BRACKETS and b in CLOSING_BRACKETS | COMMAS | {";"} for a, b in pairs)
    return is_emptied or any(each.is_hidden for each in symbols)


def without_hidden(symbols: Symbols, language: Language) -> Symbols | None:
    """Without a hidden attribute, bracket or last clause. None if something else is hidden."""
    kept: list[Symbol] = []
    for index, symbol in enumerate(symbols):
        if symbol.is_hidden and kept and _can_go(symbols, index, kept[-1], language):
            kept[-1] = _article_before(kept[-1], symbols[index + 1], language)
        elif not (kept and kept[-1].form in OPENING_BRACKETS and symbol.form in COMMAS | {";"}):
            kept.append(symbol)
        opened = next((place for place in reversed(range(len(kept))) if kept[place].form in OPENING_BRACKETS), None)
        if symbol.form in CLOSING_BRACKETS and opened and (_is_only_hidden(kept[opened:]) or opened == len(kept) - 2):
            del kept[opened:]
    cut = next((index for index, symbol in enumerate(kept) if symbol.is_hidden), None)
    if cut is None:
        return tuple(kept)
    while cut and not kept[cut - 1].says and kept[cut - 1].form in language.function_words | COMMAS:
        cut -= 1
    starts = kept[cut].form in COMMAS | language.agents | language.relatives | language.conjunctions
    has_verb = any(each.form in language.verbs for each in kept[:cut]) or (
        cut > 1 and kept[0].form in language.indefinite
    )
    is_balanced = sum((each.form in OPENING_BRACKETS) - (each.form in CLOSING_BRACKETS) for each in kept[:cut]) == 0
    return tuple(kept[:cut]) if starts and has_verb and is_balanced and _is_only_hidden(kept[cut:]) else None


def _can_go(symbols: Symbols, index: int, before: Symbol, language: Language) -> bool:
    """As an attribute right after its article can, unless it belongs to words that state a cell."""
    phrase = list(itertools.takewhile(lambda each: is_content(each, language), symbols[index:]))
    words = [each for each in phrase if not each.slot]
    is_guarded = any(test.relation != "is filled" for each in words for test in each.tests)
    is_stating = is_guarded or any(each.says or each.form == "-" for each in words)
    is_plain = symbols[index].form.isalpha() and symbols[index].form not in language.retracting
    return bool(phrase[1:]) and before.form in language.indefinite and is_plain and not is_stating


def _article_before(article: Symbol, following: Symbol, language: Language) -> Symbol:
    if article.form not in language.before_vowels or not isinstance(following.piece, str):
        return article
    word = language.before_vowels[article.form] if language.begins_with_vowel(following.piece) else article.form
    return article._replace(piece=word.capitalize() if str(article.piece).istitle() else word)


def _is_only_hidden(symbols: Sequence[Symbol]) -> bool:
    return any(symbol.is_hidden for symbol in symbols) and not said_in(symbols)
