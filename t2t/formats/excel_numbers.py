"""A number that is not negative, under one section of an Excel format."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from t2t.formats.excel_pieces import DIGITS, Section, literal, literals

GENERAL_DIGITS = 10

_FRACTION = re.compile(r"(?P<whole>[0#?,]+\W+)?[0#?]+/(?:(?P<fixed>[1-9][0-9]*)|(?P<free>[0#?]+))")


def general(number: Decimal) -> str:
    """Ten digits, but a long whole number keeps all of its own, as a barcode must."""
    if number and not Decimal("1e-9") <= number < Decimal("1e15"):
        return re.sub(r"\.?0*E", "E", f"{float(number):.5E}")
    whole_digits = max(number.adjusted() + 1, 1)
    if Decimal("1e-4") <= number and whole_digits < GENERAL_DIGITS:
        number = _rounded(number, GENERAL_DIGITS - whole_digits)
    return f"{number.normalize():f}"


def show_number(number: Decimal, section: Section) -> str:
    places = [place for place, piece in enumerate(section) if piece in DIGITS]
    start = places[0] - 1 if section[: places[0]][-1:] == ["."] else places[0]
    number *= 100 ** section.count("%")
    before = literals(section[:start])
    # One character for each piece, so that a match's end is a place in the section.
    outline = "".join(piece if len(piece) == 1 else " " for piece in section)
    if fraction := _FRACTION.match(outline, start):
        return before + _fraction(number, fraction) + literals(section[fraction.end() :])
    body = section[start : places[-1] + 1]
    after = section[places[-1] + 1 :]
    while after[:1] == [","]:
        number /= 1000
        after = after[1:]
    marks = [place for place, piece in enumerate(body) if piece.lower() in ("e+", "e-")]
    return before + (_scientific(number, body, marks[0]) if marks else _fixed(number, body)) + literals(after)


def _rounded(number: Decimal, decimals: int) -> Decimal:
    return number.quantize(
        Decimal(1).scaleb(-decimals), ROUND_HALF_UP, Context(prec=1000 + number.adjusted() + decimals)
    )


def _around_point(body: Section) -> tuple[Section, Section]:
    point = body.index(".") if "." in body else len(body)
    return body[:point], [piece for piece in body[point:] if piece in DIGITS]


def _fixed(number: Decimal, body: Section) -> str:
    left, right = _around_point(body)
    whole, _, decimals = f"{_rounded(number, len(right)):f}".partition(".")
    whole = whole.lstrip("0").rjust(left.count("0"), "0")
    whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole) if "," in left else _among_literals(whole, left)
    if "." not in body:
        return whole
    return whole + "." + decimals.rstrip("0").ljust(right.count("0"), "0")


def _among_literals(digits: str, pieces: Section) -> str:
    """Digits fill their places from the right, as in a telephone number. Those left over go first."""
    shown = ""
    for piece in reversed(pieces):
        if piece in DIGITS:
            shown = digits[-1:] + shown
            digits = digits[:-1]
        else:
            shown = literal(piece) + shown
    return digits + shown


def _scientific(number: Decimal, body: Section, mark: int) -> str:
    """With several digits before the point, as in ##0.0E+0, the power is a multiple of their number."""
    left, right = _around_point(body[:mark])
    step = max(sum(1 for piece in left if piece in DIGITS), 1)
    power = number.adjusted() // step * step if number else 0
    if _rounded(number.scaleb(-power), len(right)) >= 10**step:
        power += step
    sign = "-" if power < 0 else body[mark][1].strip("-")
    return f"{_fixed(number.scaleb(-power), body[:mark])}E{sign}{abs(power):0{len(body) - mark - 1}}"


def _fraction(number: Decimal, pattern: re.Match[str]) -> str:
    if pattern["fixed"]:
        denominator = int(pattern["fixed"])
        numerator = int(_rounded(number * denominator, 0))
    else:
        nearest = Fraction(number).limit_denominator(10 ** len(pattern["free"]) - 1)
        numerator, denominator = nearest.as_integer_ratio()
    if not pattern["whole"]:
        return f"{numerator}/{denominator}"
    whole, rest = divmod(numerator, denominator)
    return f"{whole or ''} {rest}/{denominator}" if rest else str(whole)
