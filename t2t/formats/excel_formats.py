"""A cell's value as Excel shows it under its number format, in US English.

A format has up to four sections between semicolons: for positive numbers, negative ones, zero, and text.
"""

import datetime
import functools
import re
from decimal import Decimal
from typing import Any

from t2t.formats.excel_dates import EPOCH, is_date, iso_form, moment_of, show_moment
from t2t.formats.excel_numbers import general, show_number
from t2t.formats.excel_pieces import DIGITS, Section, literal, pieces_of
from t2t.formats.sheet import Dated

_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[0-9]+(?:\.[0-9]+)?)\]")

# The built-in formats that openpyxl lacks or has wrong. East Asian ones depend on the reader's country.
BUILT_IN = {
    44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)',
    47: "mm:ss.0",
    **dict.fromkeys([*range(27, 32), 36, *range(50, 55), 57, 58], "yyyy-mm-dd"),
    32: "h:mm",
    33: "h:mm:ss",
}
# Excel shows these two in the reader's own style.
_LOCAL_DATES = {"mm-dd-yy": "m/d/yyyy", "m/d/yy h:mm": "m/d/yyyy h:mm"}


def as_shown(value: Any, number_format: str | None, epoch: datetime.datetime = EPOCH) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if number_format == "General" and isinstance(value, int | str):
        return str(value)
    numeric, textual = _sections(number_format or "General")
    if isinstance(value, str):
        return "".join(value if piece == "@" else literal(piece) for piece in textual) if value else ""
    if not isinstance(value, int | float):
        return _dated(moment_of(value), numeric[0] if is_date(numeric[0]) else pieces_of("yyyy-mm-dd"))
    number = Decimal(f"{value:.15g}")  # Excel keeps 15 digits
    section, shows_sign = _section_for(number, numeric)
    if is_date(section) and 0 <= value < 2_900_000:
        return _dated(epoch + datetime.timedelta(days=value), section)
    if any(piece in DIGITS for piece in section) and not is_date(section):
        digits = show_number(abs(number), section)
        shows_sign = shows_sign and bool(re.search("[1-9]", digits))
    else:
        plain = general(abs(number))
        pieces = ["@"] if is_date(section) else section
        digits = "".join(plain if piece.lower() in ("general", "@") else literal(piece) for piece in pieces)
    return " ".join((f"-{digits}" if shows_sign else digits).split())


def _dated(moment: datetime.datetime, section: Section) -> str:
    shown = Dated(show_moment(moment, section))
    shown.iso = iso_form(moment, section)
    return shown if shown.iso else str(shown)


@functools.lru_cache(1 << 10)
def _sections(number_format: str) -> tuple[list[Section], Section]:
    """Those for numbers, and the one for text."""
    sections: list[Section] = [[]]
    for piece in pieces_of(_LOCAL_DATES.get(number_format, number_format)):
        if piece == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    textual = sections.pop() if "@" in sections[-1] else ["@"]
    return sections[:3] or [["General"]], textual


def _section_for(number: Decimal, sections: list[Section]) -> tuple[Section, bool]:
    """And whether a minus goes before it. The section for negative numbers brings its own."""
    by_sign = [number > 0 or (number == 0 and len(sections) < 3), number < 0, True]
    for index, section in enumerate(sections):
        conditions = filter(None, map(_CONDITION.fullmatch, section))
        applies = next((_holds(number, *condition.groups()) for condition in conditions), by_sign[index])
        if applies or index == len(sections) - 1:
            break
    is_for_negatives = index == 1 and not any(map(_CONDITION.fullmatch, sections[0]))
    return section, number < 0 and not is_for_negatives


def _holds(number: Decimal, comparison: str, bound: str) -> bool:
    relation = "<" if number < Decimal(bound) else ">" if number > Decimal(bound) else "="
    return relation in comparison
