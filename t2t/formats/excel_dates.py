"""A date, a time or a duration, under one section of an Excel format."""

import datetime
import re

from t2t.formats.excel_pieces import Section, literal

EPOCH = datetime.datetime(1899, 12, 30)

_UNIT = re.compile(r"\[?(?:(y)+|(m)+|(d)+|(h)+|(s)+)\]?")
_NAMES = {"y": "%y", "yy": "%y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}
_INITIALS = {"mmmmm": "%B", "a/p": "%p"}
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}


def _unit(piece: str) -> str:
    return piece.lower().strip("[")[0] if _UNIT.fullmatch(piece.lower()) else ""


def is_date(section: Section) -> bool:
    return any(map(_unit, section))


def iso_form(moment: datetime.datetime, section: Section) -> str:
    """Of what the format shows. It is empty unless that is a whole date."""
    units = set(map(_unit, section))
    if not (units.issuperset("ym") and any(piece.lower() in ("d", "dd") for piece in section)):
        return ""
    return moment.isoformat(" ", "seconds" if "s" in units else "minutes") if "h" in units else str(moment.date())


def moment_of(value: datetime.date | datetime.time | datetime.timedelta) -> datetime.datetime:
    match value:
        case datetime.datetime():
            return value
        case datetime.date():
            return datetime.datetime.combine(value, datetime.time())
        case datetime.time():
            return datetime.datetime.combine(EPOCH, value)
    return EPOCH + value


def show_moment(moment: datetime.datetime, section: Section) -> str:
    if "0" not in section and moment.microsecond >= 500_000 and moment.year < datetime.MAXYEAR:
        moment += datetime.timedelta(seconds=1)
    return "".join(_show_piece(moment, section, place) for place in range(len(section))).strip()


def _show_piece(moment: datetime.datetime, section: Section, place: int) -> str:
    code = section[place].lower()
    unit = _unit(code)
    if code in _NAMES:
        return moment.strftime(_NAMES[code])
    if code in _INITIALS:
        return moment.strftime(_INITIALS[code])[0]
    if code == "0":  # a decimal of the seconds
        return f"{moment.microsecond:06}".ljust(len(section), "0")[section[:place].count("0")]
    if not unit:
        return literal(section[place])
    width = min(len(code.strip("[]")), 2)
    if code.startswith("[") and unit in _SECONDS_IN:
        return f"{int((moment - EPOCH).total_seconds()) // _SECONDS_IN[unit]:0{width}}"
    return f"{_count(moment, section, place):0{width}}"


def _count(moment: datetime.datetime, section: Section, place: int) -> int:
    """An m is minutes after hours or before seconds, and otherwise the month."""
    units = list(map(_unit, section))
    is_minutes = "".join(units[:place]).endswith("h") or "".join(units[place + 1 :]).startswith("s")
    has_twelve_hours = any(piece.lower() in ("am/pm", "a/p") for piece in section)
    return {
        "y": moment.year,
        "m": moment.minute if is_minutes else moment.month,
        "d": moment.day,
        "h": (moment.hour - 1) % 12 + 1 if has_twelve_hours else moment.hour,
        "s": moment.second,
    }[units[place]]
