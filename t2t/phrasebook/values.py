"""A cell's value as a text writes it: its case, its form, its number's format and its list's joints."""

import functools
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from t2t.data.quotes import items_of
from t2t.data.tokens import GLUE, bare, detokenize, form_of, tokenize
from t2t.phrasebook import functions, numbers
from t2t.phrasebook.book import Field
from t2t.phrasebook.language import Language, language_of
from t2t.phrasebook.notation import JOIN, Slot
from t2t.phrasebook.numbers import NUMBER, digits_of

Tokens = tuple[str, ...]
Row = Mapping[str, Tokens]  # its filled cells

_NO_FRACTION = re.compile(r"[.,]00?$")  # three zeros may be thousands
_TRADE_MARK = re.compile(r"(\w+)[®™]")
_NO_FIELD = Field()


@functools.lru_cache(1 << 16)
def text_of(tokens: Tokens) -> str:
    return detokenize(list(tokens))


def value_of(tokens: Sequence[str]) -> str:
    """The form in which values are compared."""
    return " ".join(filter(None, map(form_of, tokens)))


def compared(value: str) -> str:
    """So that a person may type a value into the phrasebook as the cell has it."""
    return "".join(value.casefold().split())


def shape_of(tokens: Tokens) -> str:
    """`£5` and `-£7.50` are `£#`."""
    return NUMBER.sub("#", text_of(tokens)).lstrip("-−")


def has_shape(tokens: Tokens, shapes: Collection[str]) -> bool:
    """Where the texts write a plus sign, a minus may stand in its place."""
    shape = shape_of(tokens)
    return shape in shapes or (text_of(tokens).startswith(("-", "−")) and f"+{shape}" in shapes)


def numbers_in(tokens: Tokens) -> list[str]:
    return NUMBER.findall(text_of(tokens))


@functools.lru_cache(1 << 14)
def is_number(tokens: Tokens) -> bool:
    shape = shape_of(tokens)
    return shape.count("#") == 1 and not any(map(str.isalpha, shape))


def is_quantity(tokens: Tokens) -> bool:
    """A number, or one and its unit."""
    return is_number(tokens) or (len(tokens) == 2 and is_number(tokens[:1]) and not numbers_in(tokens[1:]))


def pattern_of(text: str) -> str:
    """By which a table of forms knows a value. `4 hour` shows how to inflect `9 hour`, but not `1 hour`."""
    return NUMBER.sub(lambda number: "1" if number[0] == "1" else "#", text)


@functools.lru_cache(1 << 14)
def items_as_list(tokens: Tokens) -> list[Tokens]:
    return list(dict.fromkeys(items_of(tokens)))


def items_in(tokens: Tokens, field: Field) -> list[Tokens]:
    return items_as_list(tokens) if field.is_list else [tokens]


def formatted(number: str, field: Field) -> str | None:
    """None if that would round it, or it cannot be read."""
    if numbers.amount_of(number, field.decimal_mark_in_cells) is None and numbers.readings_of(number):
        return None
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
    return numbers.amount_of(text_of(tokens), field.decimal_mark_in_cells) if is_number(tokens) else None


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
        digits = digits_of(number, field.decimal_mark_in_cells) or digits_of(number, ".") or digits_of(number, ",")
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
        follows_a_number = index and tokens[index].startswith(GLUE) and case == "title"  # as in `2mm`
        if is_plain(word) and word not in kept and not follows_a_number:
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


class Speller:
    """The values of slots, by one phrasebook's fields and language."""

    def __init__(self, fields: Mapping[str, Field], language: Language) -> None:
        self.fields = fields
        self.language = language

    def field(self, name: str) -> Field:
        return self.fields.get(name, _NO_FIELD)

    def derived(self, slot: Slot, tokens: Tokens, row: Row) -> functions.Value | None:
        """The cell, or one of its items, after the slot's functions."""
        if not slot.functions:
            return text_of(tokens)
        others = {name: self.amount(Slot(name), row) for name in slot.others}
        items = list(map(text_of, items_as_list(tokens)))
        context = functions.Context(self.language, self.field(slot.field).decimal_mark_in_cells, items, others)
        return functions.applied(slot.functions, text_of(tokens), context)

    def amount(self, slot: Slot, row: Row) -> Decimal | None:
        value = self.derived(slot, row[slot.field], row) if slot.field in row else None
        if isinstance(value, str):
            return numbers.amount_of(value, self.field(slot.field).decimal_mark_in_cells)
        return value

    def spelled(self, slot: Slot, row: Row) -> list[str] | None:
        """Each item as it is written. None if the cell is blank, or the slot cannot take it."""
        if not (tokens := row.get(slot.field)):
            return None
        field = self.field(slot.field)
        if field.date and not slot.functions:
            slot, speller = Slot(slot.field, (f"date:{field.date[0]}",)), Speller({}, language_of(field.date[1]))
            return speller.spelled(slot, row)
        is_list = slot.join or (field.is_list and not slot.functions)
        written = []
        for index, item in enumerate(items_as_list(tokens) if is_list else [tokens]):
            case = {"capital": "", "sentence": "lower"}.get(slot.case, slot.case) if index else slot.case
            if (text := self._item(slot._replace(case=case) if index else slot, item, row)) is None:
                return None
            written.append(text)
        return written

    def _item(self, slot: Slot, item: Tokens, row: Row) -> str | None:
        field = self.field(slot.field)
        value = self.derived(slot, item, row)
        if value is None or (field.shapes and not has_shape(item, field.shapes)):
            return None
        text: str | None = functions.as_text(value)
        if text and slot.case and not slot.form:
            text = self._recased(text, slot.case, field)
        if text and not slot.functions:
            text = _in_format(text, field)
        return _in_form(text, field.forms[slot.form]) if text and slot.form else text

    def _recased(self, text: str, case: str, field: Field) -> str:
        if case == "title" and text.isupper() and text not in field.keep_case:
            text = functions.small(text, self.language)
        tokens = tuple(tokenize(text))
        proper = self.language.proper if case in ("lower", "sentence") else ()
        kept = [word for word in map(bare, tokens) if word in field.keep_case or word.lower() in proper]
        kept += _TRADE_MARK.findall(text) if case in ("lower", "sentence") else []
        changed = text_of(recased(tokens, case, kept))
        return self.language.with_inner_capitals(changed) if text.islower() and case != "lower" else changed

    def joined(self, slot: Slot, row: Row) -> str | None:
        """A list with its joints, but with no word changed for the sound that follows it."""
        items = self.spelled(slot, row)
        joints = joints_for(len(items), slot.join or self.language.join) if items and items[1:] else []
        return (items and "".join(item + joint for item, joint in zip(items, [*joints, ""], strict=True))) or None


def _in_format(text: str, field: Field) -> str | None:
    found = NUMBER.findall(text)
    if len(found) != 1:
        return text
    if (number := formatted(found[0], field)) is None:
        return None
    is_whole = text.endswith(found[0]) and not re.search(rf"{re.escape(field.decimal_mark)}\d\d?$", number)
    return text.replace(found[0], number) + field.no_decimals * is_whole


def _in_form(text: str, table: Mapping[str, str]) -> str | None:
    if text in table:
        return table[text]
    if (form := table.get(pattern_of(text))) is None:
        return None
    others_than_one = (number for number in NUMBER.findall(text) if number != "1")
    return functools.reduce(lambda rest, own: rest.replace("#", own, 1), others_than_one, form)
