"""What a word is in its sentence, as far as its neighbours and the function words tell."""

import functools
import itertools

from t2t.data.field_names import name_words
from t2t.data.quotes import ending_between
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.symbols import (
    Symbol,
    Symbols,
    forms_of,
)


@functools.lru_cache(1 << 16)
def is_in_name(form: str, field: str) -> bool:
    """As `rated` is in `customer rating`. A long word may be part of a name that is written without spaces."""
    words = name_words(field)
    return form in words or (len(form) > 4 and form in field.casefold()) or any(ending_between(form, x) for x in words)


def is_name(symbols: Symbols, index: int, language: Language) -> bool:
    """Or a number."""
    word = str(symbols[index].piece)
    is_first = not any(each.is_word or each.slot for each in symbols[:index])
    is_capital = word[:1].isupper() and not (is_first or language.capital_nouns)
    is_code = word[1:] != word[1:].lower()
    return symbols[index].is_word and (
        word[0].isdigit() or is_code or (is_capital and word.lower() not in language.function_words)
    )


def is_kind(symbols: Symbols, index: int, language: Language) -> bool:
    """As `bag` is in `is a sturdy bag`."""

    def is_open(symbol: Symbol) -> bool:
        return bool(symbol.slot) or is_content(symbol, language)

    article, verb, *_ = (*forms_of(itertools.dropwhile(is_open, reversed(symbols[:index]))), "", "")
    is_last = not any(is_open(x) and not language.linking.fullmatch(x.form) for x in symbols[index + 1 :][:1])
    is_noun = is_open(symbols[index]) and not language.linking.fullmatch(symbols[index].form)
    return article in language.indefinite and verb in language.copulas and is_noun and is_last


def is_content(symbol: Symbol, language: Language) -> bool:
    if symbol.slot:
        return not symbol.written[:1].isdigit()  # what follows a number is its unit
    return symbol.form == "-" or (symbol.is_word and symbol.form not in language.function_words)


def is_attribute(symbols: Symbols, index: int, language: Language) -> bool:
    """As `sturdy` is in `a sturdy bag`, and `solid` in `of solid {wood}`."""
    own, *after = symbols[index : index + 2]
    is_followed = any((x.slot or is_content(x, language)) and not language.linking.fullmatch(x.form) for x in after)
    before = itertools.dropwhile(lambda each: is_content(each, language), reversed(symbols[:index]))
    lead = next((each.form for each in before), "")
    if lead in language.articles | language.referring:
        return is_followed
    is_before_a_value = is_followed and bool(after[0].slot) and not language.linking.fullmatch(own.form)
    return is_before_a_value and lead in language.function_words - language.pronouns - language.speakers
