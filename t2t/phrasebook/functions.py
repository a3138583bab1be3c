"""The functions by which a slot derives its value from a cell. Each gives None for a value that it cannot take."""

import functools
import operator
import re
from collections.abc import Callable, Mapping
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

from t2t.phrasebook import dates, numbers
from t2t.phrasebook.language import Language

Value = str | Decimal  # a number stays one until it is formatted, so that it is read only once


class Context(NamedTuple):
    language: Language
    decimal_mark: str  # of the cell's column
    items: list[str]  # the cell as a list
    others: Mapping[str, Decimal | None]  # the amounts of the further columns that the slot names

    def amount(self, value: Value) -> Decimal | None:
        return value if isinstance(value, Decimal) else numbers.amount_of(value, self.decimal_mark)


Function = Callable[[Value, str, Context], Value | None]


def as_text(value: Value) -> str:
    return numbers.plain(value) if isinstance(value, Decimal) else value


def _chosen(parts: list[str], positions: str, joint: str) -> str | None:
    """`2` is the second, `-1` the last, and `2..-1` all but the first."""
    first, last = (int(each) for each in (positions.split("..") * 2)[:2])
    start, stop = (each - 1 if each > 0 else len(parts) + each for each in (first, last))
    return joint.join(parts[start : stop + 1]).strip() or None if 0 <= start <= stop < len(parts) else None


def _part(value: Value, argument: str, context: Context) -> str | None:
    positions, _, separator = argument.partition(":")
    return _chosen(as_text(value).split(separator), positions, separator)


def _side(index: int) -> Function:
    def side(value: Value, argument: str, context: Context) -> str | None:
        parts = as_text(value).partition(argument)
        return parts[index].strip() or None if parts[1] else None

    return side


def _arithmetic(operation: Callable[[Decimal, Decimal], Decimal]) -> Function:
    def result(value: Value, argument: str, context: Context) -> Decimal | None:
        own, other = (
            context.amount(value),
            context.others[argument] if argument in context.others else Decimal(argument),
        )
        try:
            found = None if own is None or other is None else operation(own, other)
        except ArithmeticError:
            return None
        # No text of the user's shows how to say a saving that is negative.
        return None if found is not None and own is not None and found < 0 <= own else found

    return result


def _of_amount(function: Callable[[Decimal, str, Language], Value | None]) -> Function:
    def result(value: Value, argument: str, context: Context) -> Value | None:
        amount = context.amount(value)
        return None if amount is None else function(amount, argument, context.language)

    return result


def _rounded(way: str) -> Function:
    def rounded(amount: Decimal, decimals: str, language: Language) -> Decimal:
        return amount.scaleb(int(decimals or 0)).to_integral_value(way).scaleb(-int(decimals or 0))

    return _of_amount(rounded)


@functools.cache
def _speller(code: str) -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None


@functools.lru_cache(1 << 10)
def _in_words(amount: Decimal, argument: str, language: Language) -> str | None:
    """None if its word depends on a noun, as Spanish `un` and `una` do."""
    speller = _speller(language.locale.language)
    if not speller or amount != int(amount) or not 0 <= amount < 10**12:
        return None
    found = speller.format_number(int(amount))
    spellings = {text for name, text in found.text_by_ruleset.items() if "cardinal" in name and "verbose" not in name}
    return found.text if len(spellings) < 2 else None


def _plural(amount: Decimal, forms: str, language: Language) -> str:
    """Its class, or one of the forms in `door,doors`. They are in CLDR's order, and the last is for all others."""
    own = language.plural_class(numbers.plain(amount))
    classes: list[str] = [x for x in ("zero", "one", "two", "few", "many") if x in language.locale.plural_form.tags]
    words = [word.strip() for word in forms.split(",")]
    return dict(zip(classes, words[:-1], strict=False)).get(own, words[-1]) if forms else own


def _read(value: Value, order: str, context: Context) -> str | None:
    moment = dates.moment_of(as_text(value), order)
    return moment.isoformat() if moment else None


def _date(value: Value, pattern: str, context: Context) -> str | None:
    moment = dates.moment_of(as_text(value))
    return None if moment is None else dates.written(moment, pattern, context.language)


def _sound(value: Value, argument: str, context: Context) -> str | None:
    is_vowel = context.language.begins_with_vowel(as_text(value))
    return None if is_vowel is None else "vowel" if is_vowel else "consonant"


def small(text: str, language: Language) -> str:
    """Without its capitals, but for codes and abbreviations."""
    return re.sub(r"\w+", lambda word: word[0] if language.is_abbreviation(word[0]) else word[0].lower(), text)


TABLE: dict[str, Function] = {
    "word": lambda value, positions, _: _chosen(as_text(value).split(), positions, " "),
    "part": _part,
    "number": lambda value, position, _: _chosen(numbers.SIGNED.findall(as_text(value)), position or "1", " "),
    "before": _side(0),
    "after": _side(2),
    "item": lambda _, position, context: _chosen(context.items, position, ", "),
    "count": lambda _, __, context: Decimal(len(context.items)),
    "small": lambda value, _, context: small(as_text(value), context.language),
    "plus": _arithmetic(operator.add),
    "minus": _arithmetic(operator.sub),
    "from": _arithmetic(lambda own, other: other - own),
    "times": _arithmetic(operator.mul),
    "over": _arithmetic(operator.truediv),
    "percent": _arithmetic(lambda own, other: 100 * own / other),
    "discount": _arithmetic(lambda own, other: 100 * (other - own) / other),
    "round": _rounded(ROUND_HALF_UP),
    "floor": _rounded(ROUND_FLOOR),
    "format": _of_amount(lambda amount, pattern, _: numbers.formatted(amount, pattern)),
    "whole": lambda value, ending, _: re.sub(r"[.,]00?$", lambda _: ending, as_text(value)),
    "spell": _of_amount(_in_words),
    "ordinal": _of_amount(lambda amount, _, language: language.ordinal(int(amount)) if amount == int(amount) else None),
    "read": _read,
    "date": _date,
    "plural": _of_amount(_plural),
    "rank": _of_amount(lambda amount, _, language: language.plural_class(numbers.plain(amount), is_ordinal=True)),
    "sound": _sound,
}


def applied(functions: tuple[str, ...], text: str, context: Context) -> Value | None:
    value: Value | None = text
    for name, _, argument in (each.partition(":") for each in functions):
        value = None if value is None else TABLE[name](value, argument, context)
    return value
