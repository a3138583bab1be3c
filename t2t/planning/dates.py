"""A cell such as 2027-01-28, which texts give as `28 January 2027`."""

import contextlib
import datetime
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from t2t.data.tokens import detokenize

# Besides CLDR's for the language. A text in English may come from either side of the Atlantic.
PATTERNS = ("d MMMM y", "d MMM y", "MMMM d, y", "MMM d, y", "dd/MM/y", "MM/dd/y", "dd.MM.y", "d/M/y", "M/d/y")
LONGEST = 6  # tokens, as in `28 de enero de 2027`

_ISO = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T]00:00(?::00)?)?")


def date_of(tokens: Sequence[str]) -> datetime.date | None:
    """A workbook's date comes with the time of midnight."""
    match = _ISO.fullmatch(detokenize(list(tokens))) if len(tokens) >= 5 else None
    with contextlib.suppress(ValueError):  # as for a 13th month
        return datetime.date.fromisoformat(match[1]) if match else None
    return None


def spans_of(date: datetime.date, forms: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where a text has the day and the year, with a month's name or number, in any language."""
    day, month, year = f"0?{date.day}", f"0?{date.month}", date.year
    word = r"[^\W\d]{3,}(?: \.)?"
    numbers = rf"(?:{day} ?[./] ?{month}|{month} / {day}) ?[./] ?{year}"
    pattern = re.compile(
        rf"{day}(?: \.| \w\w)? {word}(?: \w\w| ,)? {year}|{word} {day}(?: \w\w)?(?: ,)? {year}|{numbers}"
    )
    for stop in (place for place, form in enumerate(forms, 1) if form.endswith(str(year))):
        starts = range(max(stop - LONGEST, 0), stop)
        yield from ((start, stop) for start in starts if pattern.fullmatch(" ".join(forms[start:stop])))


def written(date: datetime.date, pattern: str, language: str) -> str:
    from babel.dates import format_date

    return format_date(date, pattern, locale=language.replace("-", "_"))


def pattern_of(dates: Sequence[tuple[datetime.date, str]], language: str) -> str:
    """The one that gives most of these dates as the texts have them, or nothing."""
    from babel.dates import get_date_format

    usual = (get_date_format(style, language.replace("-", "_")).pattern for style in ("long", "medium", "short"))
    fits = Counter(
        pattern
        for pattern in dict.fromkeys([*usual, *PATTERNS])
        for date, text in dates
        if written(date, pattern, language).casefold().split() == text.casefold().split()
    )
    return next((pattern for pattern, count in fits.most_common(1) if 2 * count > len(dates)), "")
