"""The rows of a grid that are no tables: further headers, units and totals."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from t2t.data.exports import BLANKS, has_word, words_of
from t2t.formats.sheet import MOST_HEADERS, Sheet

SAMPLE = 200  # rows

_AMOUNT = re.compile(r"\s*[^\w\s]{0,2}\s?([0-9][0-9.,' \u00a0]*?)\s?(?:[^\w\s]|[^\W\d]{1,3})?\s*")


def other_rows(sheet: Sheet, text: int | None) -> dict[int, str]:
    """What each is, by its number. JSON and Python rows have none."""
    if not sheet.header_number:
        return {}
    return dict.fromkeys(_headers(sheet), "a header or units") | dict(_totals_and_repeats(sheet, text))


def _is_filled(cell: str) -> bool:
    return bool(cell.strip()) and cell.strip() not in BLANKS


def _headers(sheet: Sheet) -> Iterator[int]:
    """Those at the top that have words in every column of numbers that they fill."""
    rows = list(itertools.islice(sheet.numbered_rows, SAMPLE))
    for index, (number, cells) in enumerate(rows[:MOST_HEADERS]):
        below: dict[int, list[bool]] = defaultdict(list)
        for _, later in rows[max(index + 1, min(MOST_HEADERS, len(rows) - 2)) :]:
            for place, cell in enumerate(later):
                below[place] += [bool(_AMOUNT.fullmatch(cell))] * _is_filled(cell)
        numeric = [place for place, kinds in below.items() if len(kinds) > 1 and all(kinds)]
        own = [cells[place] for place in numeric if place < len(cells) and _is_filled(cells[place])]
        if not own or any(map(_AMOUNT.fullmatch, own)):
            return
        yield number


def _amount(cell: str) -> float:
    match = _AMOUNT.fullmatch(cell)
    digits = re.sub(r"[.,' \u00a0](?=[0-9]{3}\b)", "", match[1]).replace(",", ".") if match else ""
    return float(digits) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", digits) else 0


def _totals_and_repeats(sheet: Sheet, text: int | None) -> Iterator[tuple[int, str]]:
    """A total has a label and amounts. If the label has other words too, as a product's name may, it must add up."""
    doubtful = {}
    for number, cells in sheet.numbered_rows:
        if cells == sheet.columns:
            yield number, "the header again"
        labels = list(itertools.islice((x for x in cells if x.strip() and not _AMOUNT.fullmatch(x)), 2))
        has_text = text is not None and any(map(str.strip, cells[text : text + 1]))
        if len(labels) == 1 and not has_text and has_word(labels[0], "totals"):
            doubtful[number] = len(words_of(labels[0])) > 1
    since_last: dict[int, float] = defaultdict(float)
    overall: dict[int, float] = defaultdict(float)
    for number, cells in sheet.numbered_rows if doubtful else ():
        amounts = [(place, amount) for place, cell in enumerate(cells) if (amount := _amount(cell))]
        if number in doubtful:
            adds_up = any(
                abs(sums[place] - amount) < 0.01 for place, amount in amounts for sums in (since_last, overall)
            )
            if adds_up or not doubtful[number]:
                since_last.clear()
                yield number, "a total"
                continue
        for place, amount in amounts:
            since_last[place] += amount
            overall[place] += amount
