"""A cell's value as Excel shows it under its number format, in US English."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

_PIECE = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[0-9]+(?:\.[0-9]+)?)\]")
_DIGITS = ("0", "#", "?")
# Excel shows these two built-in formats in the reader's own style.
_LOCAL_DATES = {"mm-dd-yy": "m/d/yyyy", "m/d/yy h:mm": "m/d/yyyy h:mm"}


def as_shown(value: Any, number_format: str | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    sections: list[list[str]] = [[]]
    for piece in _PIECE.findall(_LOCAL_DATES.get(number_format or "", number_format or "General")):
        if piece == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    if isinstance(value, int | float):
        return " ".join(_number(Decimal(f"{value:.15g}"), sections[:3]).split())
    return _moment(value, sections[0]).strip()


def _literal(piece: str) -> str:
    if piece.startswith("[$"):
        return piece[2:-1].partition("-")[0]
    return {'"': piece[1:-1], "\\": piece[1:], "_": "", "*": "", "[": ""}.get(piece[0], piece)


def _holds(section: list[str], value: Decimal, otherwise: bool) -> bool:
    for match in filter(None, map(_CONDITION.fullmatch, section)):
        bound = Decimal(match[2])
        return ("<" if value < bound else ">" if value > bound else "=") in match[1]
    return otherwise


def _number(value: Decimal, sections: list[list[str]]) -> str:
    by_sign = [value > 0 or (value == 0 and len(sections) < 3), value < 0, True]
    index = next(
        (n for n, section in enumerate(sections[:-1]) if _holds(section, value, by_sign[n])), len(sections) - 1
    )
    pieces = sections[index]
    minus = "-" if value < 0 and index == 0 else ""
    value = abs(value)
    places = [n for n, piece in enumerate(pieces) if piece in _DIGITS]
    if not places:
        plain = f"{value:f}" if value == 0 or 1e-9 <= value < 1e15 else f"{float(value):.5E}"
        return minus + "".join(plain if piece.lower() in ("general", "@") else _literal(piece) for piece in pieces)

    first = places[0] - (pieces[places[0] - 1 : places[0]] == ["."])
    before = pieces[:first]
    body = pieces[first : places[-1] + 1]
    after = pieces[places[-1] + 1 :]
    value *= 100 ** pieces.count("%")
    if "/" in body or after[:1] == ["/"]:
        return minus + "".join(map(_literal, before)) + _fraction(value, "".join(body + after))
    while after[:1] == [","]:
        value = value / 1000
        after = after[1:]
    if mark := next((n for n, piece in enumerate(body) if piece.lower() in ("e+", "e-")), None):
        power = value.adjusted() if value else 0
        sign = "-" if power < 0 else body[mark][1].strip("-")
        digits = f"{_fixed(value.scaleb(-power), body[:mark])}E{sign}{abs(power):0{len(body) - mark - 1}}"
    else:
        digits = _fixed(value, body)
    return (
        minus * bool(re.search("[1-9]", digits))
        + "".join(map(_literal, before))
        + digits
        + "".join(map(_literal, after))
    )


def _fixed(value: Decimal, body: list[str]) -> str:
    point = body.index(".") if "." in body else len(body)
    left = body[:point]
    right = [piece for piece in body[point:] if piece in _DIGITS]
    rounded = value.quantize(Decimal(1).scaleb(-len(right)), ROUND_HALF_UP, Context(prec=400))
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").rjust(left.count("0"), "0")
    if "," in left:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    elif slots := [n for n, piece in enumerate(left) if piece in _DIGITS]:
        # Digits fill the places from the right, around any literals, as in a telephone number.
        filled = [_literal(piece) for piece in left]
        for slot in reversed(slots):
            whole, filled[slot] = (whole[:-1], whole[-1:]) if slot != slots[0] else ("", whole)
        whole = "".join(filled)
    return whole + ("." if "." in body else "") + decimals.rstrip("0").ljust(right.count("0"), "0")


def _fraction(value: Decimal, pattern: str) -> str:
    numerator, _, denominator = pattern.strip().partition("/")
    whole = int(value) if " " in numerator else 0
    if denominator.isdigit() and int(denominator):
        top = round((value - whole) * int(denominator))
        bottom = int(denominator)
    else:
        top, bottom = Fraction(value - whole).limit_denominator(10 ** max(len(denominator), 1) - 1).as_integer_ratio()
    return str(whole + top // bottom) if top % bottom == 0 else f"{whole or ''} {top}/{bottom}"


def _moment(value: Any, pieces: list[str]) -> str:
    epoch = datetime.datetime(1899, 12, 30)
    if isinstance(value, datetime.timedelta):
        value = epoch + value
    elif not isinstance(value, datetime.datetime):
        is_time = isinstance(value, datetime.time)
        value = datetime.datetime.combine(epoch if is_time else value, value if is_time else datetime.time())
    codes = [piece.lower() for piece in pieces]
    hour = (value.hour - 1) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else value.hour
    seconds = int((value - epoch).total_seconds())
    numbers = {"d": value.day, "h": hour, "s": value.second, "[h": seconds // 3600, "[m": seconds // 60, "[s": seconds}
    names = {
        "mmm": "%b",
        "mmmm": "%B",
        "ddd": "%a",
        "dddd": "%A",
        "yy": "%y",
        "y": "%y",
        "yyy": "%Y",
        "yyyy": "%Y",
        "am/pm": "%p",
    }
    units = [code.strip("[")[0] if re.fullmatch(r"\[?(y+|m+|d+|h+|s+)\]?", code) else "" for code in codes]
    shown = []
    for n, code in enumerate(codes):
        if code in names:
            shown.append(value.strftime(names[code]))
        elif code in ("a/p", "mmmmm"):
            shown.append(value.strftime("%p" if code == "a/p" else "%B")[0])
        elif units[n]:
            # m is minutes after hours or before seconds, and otherwise the month.
            is_minutes = "".join(units[:n]).endswith("h") or "".join(units[n + 1 :]).startswith("s")
            number = numbers.get(code[:2] if code[0] == "[" else code[0], value.minute if is_minutes else value.month)
            shown.append(f"{number:0{min(len(code.strip('[]')), 2)}}")
        elif code == "0":
            shown.append(f"{value.microsecond:06}".ljust(len(codes), "0")[codes[:n].count("0")])
        else:
            shown.append(_literal(pieces[n]))
    return "".join(shown)
