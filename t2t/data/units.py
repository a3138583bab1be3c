"""Units and currency signs that the texts add to a column's numbers, and that some cells have already."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from t2t.data.tokens import form_of

FEWEST_SHARE = 0.2  # of the texts that quote the number

_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
_BARE = re.compile(_NUMBER)
_IN_A_CELL = re.compile(rf"\s*(\D*?)\s*({_NUMBER})\s*(\D*?)\s*")
_IN_A_TEXT = regex.compile(rf"(?:(\p{{Sc}}|\b[A-Z]{{3}})\s?)?({_NUMBER})(?=[\s-]?([\p{{Sc}}%″]|°?\p{{L}}+)?)")


def units_of(cells_and_texts: Iterable[tuple[str, str]]) -> list[str]:
    """Those beside the numbers that stand bare in their cells."""
    uses: Counter[str] = Counter()
    quotes = 0
    for cell, text in cells_and_texts:
        if text and _BARE.fullmatch(cell := cell.strip()):
            found = [each for each in _IN_A_TEXT.findall(html.unescape(text)) if form_of(each[1]) == form_of(cell)]
            if len(found) == 1:  # or another cell may have the same number
                quotes += 1
                uses.update(filter(None, found[0][::2]))
    return [unit for unit, count in uses.items() if count >= max(FEWEST_SHARE * quotes, 2)]


def without_unit(cell: str, units: Sequence[str]) -> str:
    """Another unit stays, so that the row is held back."""
    match = None if cell.isdecimal() else _IN_A_CELL.fullmatch(cell)
    return match[2] if match and all(unit in units for unit in filter(None, (match[1], match[3]))) else cell
