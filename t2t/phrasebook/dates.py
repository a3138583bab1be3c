"""Reading a cell's date or time, and writing it by a CLDR pattern such as `d MMMM y`."""

import contextlib
import datetime
import functools
import re

from t2t.phrasebook.language import Language

ORDERS = ("dmy", "mdy")  # of a cell such as 02/03/2027

_ZONE = r"Z| ?UTC| ?[+-]\d\d:?\d\d"
_TIME = rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?:\s?(?P<half>[ap]m))?(?:{_ZONE})?"
_DATES = {
    "": r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    "dmy": r"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4}|\d\d)",
    "mdy": r"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{4}|\d\d)",
}
_CELLS = {order: re.compile(rf"(?:{date})?(?:(?:^|[ T]){_TIME})?", re.IGNORECASE) for order, date in _DATES.items()}
_ELEMENT = re.compile(r"'((?:[^']|'')*)'|(do|([a-zA-Z])\3*)")

Moment = datetime.datetime | datetime.date | datetime.time


@functools.lru_cache(1 << 12)
def moment_of(cell: str, order: str = "") -> Moment | None:
    """Without an order, a date begins with its year."""
    match = _CELLS[order].fullmatch(cell)
    with contextlib.suppress(ValueError):  # as for a 13th month
        date = time = None
        if match and match["year"]:
            year = int(match["year"]) if match["year"][2:] else datetime.datetime.strptime(match["year"], "%y").year
            date = datetime.date(year, int(match["month"]), int(match["day"]))
        if match and match["hour"]:
            hour = int(match["hour"])
            if match["half"] and hour <= 12:
                hour = hour % 12 + 12 * (match["half"].lower() == "pm")
            time = datetime.time(hour, int(match["minute"]), int(match["second"] or 0))
        return datetime.datetime.combine(date, time) if date and time is not None else date or time
    return None


@functools.lru_cache(1 << 14)
def element_of(moment: Moment, letters: str, language: Language) -> str | None:
    """Besides CLDR's, `do` is an ordinal day and `aa` is am or pm in small letters. None if the cell lacks it."""
    from babel.dates import DateTimeFormat

    if letters == "do":
        return language.ordinal_day(moment.day) if isinstance(moment, datetime.date) else None
    try:
        written = DateTimeFormat(moment, language.locale)[letters]
    except AttributeError:
        return None
    return written.lower() if letters == "aa" else written


def written(moment: Moment, pattern: str, language: Language) -> str | None:
    """Raises KeyError for a letter that CLDR lacks."""
    elements = {each[2]: element_of(moment, each[2], language) for each in _ELEMENT.finditer(pattern) if each[2]}
    if None in elements.values():
        return None
    return _ELEMENT.sub(lambda each: elements.get(each[2]) or each[1].replace("''", "'") or "'", pattern)
