"""A cell's value as a text writes it: its case, its form, its number's format and its list's joints."""

import functools
import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal

from t2t.data.tokens import bare, detokenize, form_of
from t2t.planning import dates
from t2t.planning.facts import items_of
from t2t.planning.language import Language
from t2t.planning.phrasebook import JOIN, Field, Slot

Tokens = tuple[str, ...]

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NO_FRACTION = re.compile(r"[.,]00?$")  # three zeros may be thousands
_IN_A_CELL = {
    mark: re.compile(rf"(\d+|\d{{1,3}}(?:[{other}]\d{{3}})+)(?:[{mark}](\d+))?") for mark, other in (".,", ",.")
}


def value_of(tokens: Sequence[str]) -> str:
    """The form in which values are compared."""
    return " ".join(filter(None, map(form_of, tokens)))


def compared(value: str) -> str:
    """So that a person may type a value into the phrasebook as the cell has it."""
    return "".join(value.casefold().split())


def shape_of(tokens: Sequence[str]) -> str:
    """`£5` and `-£7.50` are `£#`."""
    return _NUMBER.sub("#", detokenize(list(tokens))).lstrip("-−")


def numbers_in(tokens: Sequence[str]) -> list[str]:
    return _NUMBER.findall(detokenize(list(tokens)))


def is_number(tokens: Sequence[str]) -> bool:
    shape = shape_of(tokens)
    return shape.count("#") == 1 and not any(map(str.isalpha, shape))


def pattern_of(text: str) -> str:
    """By which a table of forms knows a value. `4 hour` shows how to inflect `9 hour`, but not `1 hour`."""
    return _NUMBER.sub(lambda number: "1" if number[0] == "1" else "#", text)


def items_in(tokens: Tokens, field: Field) -> list[Tokens]:
    return list(dict.fromkeys(items_of(tokens))) if field.is_list else [tokens]


def digits_of(number: str, mark: str) -> tuple[str, str] | None:
    """Those before and after the decimal mark."""
    match = _IN_A_CELL.get(mark, _IN_A_CELL["."]).fullmatch(number)
    return (re.sub("[.,]", "", match[1]), match[2] or "") if match else None


def formatted(number: str, field: Field) -> str | None:
    """None if that would round it, or it cannot be read."""
    if not field.decimals:
        return _NO_FRACTION.sub("", number) if field.whole else number
    if not (digits := digits_of(number, field.decimal_mark_in_cells)):
        return None
    whole, fraction = digits[0], digits[1].rstrip("0")
    decimals = min((count for count in field.decimals if count >= len(fraction)), default=None)
    if decimals is None:
        return None
    whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", lambda _: field.thousands_mark, whole)
    return whole + field.decimal_mark + fraction.ljust(decimals, "0") if decimals else whole


def amount_of(tokens: Tokens, field: Field) -> Decimal | None:
    digits = digits_of(numbers_in(tokens)[0], field.decimal_mark_in_cells) if is_number(tokens) else None
    sign = "-" * detokenize(list(tokens)).startswith(("-", "−"))
    return Decimal(sign + ".".join(digits)) if digits else None


def is_in_bounds(tokens: Tokens, field: Field) -> bool:
    amount = amount_of(tokens, field) if field.least or field.most else None
    return amount is None or Decimal(field.least or amount) <= amount <= Decimal(field.most or amount)


def plural_class(tokens: Tokens, field: Field, language: Language) -> str | None:
    """Of a list's length or of a number, as it is written. Other values have none."""
    if field.is_list:
        return "one" if len(items_in(tokens, field)) == 1 else "other"
    if not is_number(tokens):
        return None
    number = formatted(numbers_in(tokens)[0], field) or ""
    if field.decimals:
        digits = digits_of(number.replace(" ", "").replace("'", ""), field.decimal_mark)
    else:
        digits = digits_of(number, ".") or digits_of(number, ",")
    return language.plural_class(".".join(filter(None, digits)), field.ordinal) if digits else None


def is_plain(word: str) -> bool:
    """Unlike MDF, iPhone or X200, it can change its first letter and stay itself."""
    return len(word) > 1 and unicodedata.normalize("NFC", word).isalpha() and word[1:].islower()


def recased(tokens: Tokens, case: str, kept: Collection[str] = ()) -> Tokens:
    if case == "upper":
        return tuple(map(str.upper, tokens))
    if case == "sentence":
        return recased(recased(tokens, "lower", kept), "capital")
    changed = list(tokens)
    for index, word in enumerate(map(bare, tokens[:1] if case == "capital" else tokens if case else ())):
        if is_plain(word) and word not in kept:
            changed[index] = tokens[index].replace(word, word.lower() if case == "lower" else word.capitalize())
    return tuple(changed)


@functools.lru_cache(256)
def joints_of(join: str) -> tuple[str, str, str]:
    """Between a list's earlier items, before its last, and between just two."""
    match = JOIN.fullmatch(join)
    assert match
    middle, last = match.groups()
    return middle, last, for_two(last)


def for_two(last: str) -> str:
    """Two items have no comma before their conjunction."""
    return last.lstrip(",") if any(map(str.isalpha, last)) else last


def joints_for(count: int, join: str) -> list[str]:
    middle, last, pair = joints_of(join)
    return [pair] if count == 2 else [middle] * (count - 2) + [last] * (count > 1)


def spelled(tokens: Tokens, slot: Slot, field: Field, proper: Collection[str] = ()) -> list[str] | None:
    """Each item as it is written. None if a form is needed that no text attests."""
    if field.date:
        date = dates.date_of(tokens)
        return [dates.written(date, *field.date)] if date else None
    written = []
    for index, item in enumerate(items_in(tokens, field)):
        if field.shapes and shape_of(item) not in field.shapes:
            return None
        case = {"capital": "", "sentence": "lower"}.get(slot.case, slot.case) if index else slot.case
        is_lower = case in ("lower", "sentence")
        kept = [word for word in map(bare, item) if word in field.keep_case or (is_lower and word.lower() in proper)]
        text = detokenize(list(item if slot.form else recased(item, case, kept)))
        numbers = _NUMBER.findall(text)
        if len(numbers) == 1:
            if (number := formatted(numbers[0], field)) is None:
                return None
            is_whole = text.endswith(numbers[0]) and not re.search(rf"{re.escape(field.decimal_mark)}\d\d?$", number)
            text = text.replace(numbers[0], number) + field.no_decimals * is_whole
        if slot.form:
            if (form := field.forms[slot.form].get(pattern_of(text))) is None:
                return None
            text = functools.reduce(lambda rest, own: rest.replace("#", own, 1), _others_than_one(text), form)
        written.append(text)
    return written


def _others_than_one(text: str) -> list[str]:
    return [number for number in _NUMBER.findall(text) if number != "1"]
