"""Reading the number in a cell, and writing one by a pattern such as `#,##0.00`."""

import functools
import re
from decimal import Decimal

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_BARE_POINT = r"(?<![\w.])\.(?=\d)"  # as in `.5`, and not `No.5`
SIGNED = re.compile(rf"(?:(?<![^\s(:£$€])[-−])?(?:{_BARE_POINT})?{NUMBER.pattern}")  # the hyphen of `3-5` is no sign
GROUP_MARKS = ",. '’"

_WITH_MARK = {
    mark: re.compile(rf"(\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}})(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_PATTERN = re.compile(rf"([#0{GROUP_MARKS}]*?0)(?:([.,])(0*)(#*))?")


def digits_of(number: str, mark: str) -> tuple[str, str] | None:
    """Those before and after the decimal mark."""
    match = _WITH_MARK.get(mark, _WITH_MARK["."]).fullmatch(number)
    return (re.sub("[.,]", "", match[1]), match[2] or "") if match else None


def readings_of(number: str) -> dict[str, Decimal]:
    """By decimal mark. `1.293` has two, and `1,5` has one."""
    return {mark: Decimal(".".join(digits)) for mark in ".," if (digits := digits_of(number, mark))}


@functools.lru_cache(1 << 14)
def amount_of(text: str, mark: str) -> Decimal | None:
    """Of a text with just one number. The column's decimal mark decides only where that could be read two ways."""
    found = NUMBER.findall(re.sub(_BARE_POINT, "0.", text))
    readings = readings_of(found[0]) if len(found) == 1 and not _FRACTION.search(text) else {}
    amounts = set(readings.values())
    amount = amounts.pop() if len(amounts) == 1 else readings.get(mark)
    return amount.copy_negate() if amount and re.match(r"\W*[-−]", text) else amount


def plain(amount: Decimal) -> str:
    """Decimal's `normalize` would round it to 28 digits, and keep the sign of a zero."""
    digits = f"{amount:f}" if amount else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def formatted(amount: Decimal, pattern: str) -> str | None:
    """None if that would round it. Each 0 is a digit that is always written, and a # after them any more decimals."""
    if not (match := _PATTERN.fullmatch(pattern)):
        raise ValueError("a format is like #,##0.00 or 0,#")
    whole_pattern, mark, fixed, more = match.groups("")
    whole, _, fraction = plain(amount.copy_abs()).partition(".")
    if len(fraction) > len(fixed) and not more:
        return None
    whole = whole.rjust(whole_pattern.count("0"), "0")
    _, *groups = re.split(f"[{GROUP_MARKS}]", whole_pattern)
    if groups:  # the last group has its own size, as in India's `#,##,##0`
        earlier, last = len(groups[-2:][0]), len(groups[-1])
        whole = re.sub(rf"(?<=\d)(?=(?:\d{{{earlier}}})*\d{{{last}}}$)", whole_pattern[-last - 1], whole)
    fraction = fraction.ljust(len(fixed), "0")
    return "-" * (amount < 0) + whole + (mark + fraction if fraction else "")
