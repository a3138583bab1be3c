"""Dates such as 2/12/2027, which are read as 2027-02-12 wherever the order of their day and month is certain."""

import datetime
import re
from collections.abc import Iterable

from t2t.formats.sheet import Dated

ORDERS = ("day first", "month first")

_DATE = re.compile(r"\s*([0-9]{1,2})([./-]) ?([0-9]{1,2})\2 ?([0-9]{4})( [0-9]{1,2}:[0-9:]+(?: ?[AP]M)?)?\s*")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\b")


def is_date(cell: str) -> bool:
    return (
        isinstance(cell, Dated) or bool(_ISO.match(cell)) or any(in_iso_form(cell, order) != cell for order in ORDERS)
    )


def in_iso_form(cell: str, order: str) -> str:
    """A cell that is no date in this order stays as it is. A workbook's date needs no order."""
    if isinstance(cell, Dated):
        return cell.iso
    if not (order and (match := _DATE.fullmatch(cell))):
        return cell
    first, _, second, year, time = match.groups("")
    day, month = (first, second) if order == "day first" else (second, first)
    try:
        return datetime.date(int(year), int(month), int(day)).isoformat() + time
    except ValueError:
        return cell


def order_of(cells: Iterable[str], usual: str = "") -> str:
    """The one that the cells prove, as 28/2/2027 does, or else the usual one. If they prove both, there is none."""
    proven = set()
    for cell in {cell for cell in cells if not isinstance(cell, Dated)}:
        possible = [order for order in ORDERS if in_iso_form(cell, order) != cell]
        if len(possible) == 1:
            proven.update(possible)
    return usual if not proven else proven.pop() if len(proven) == 1 else ""
