"""A merged value belongs to every cell that it covers. A title stays a title, and a group's name joins its columns'."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator

from t2t.formats.sheet import ROWS_SEARCHED_FOR_HEADER, Merge, NumberedRow, count_filled, find_header


def unmerged(grid: Iterator[NumberedRow], merges: list[Merge], known: Collection[str]) -> Iterator[NumberedRow]:
    """The header as one row, and the rows under it."""
    top = list(itertools.islice(grid, ROWS_SEARCHED_FOR_HEADER))
    if not (merges and top):
        yield from itertools.chain(top, grid)
        return
    starting: dict[int, list[Merge]] = defaultdict(list)
    for merge in merges:
        starting[merge.rows.start].append(merge)
    first, last = _header_rows(top, starting, known)
    levels = [cells for _, cells in _spread(iter(top[first : last + 1]), starting, None)]
    columns = itertools.zip_longest(*levels, fillvalue="")
    names = [" ".join(dict.fromkeys(filter(None, map(str.strip, column)))) for column in columns]
    # Cells may be merged only to make one column wider.
    for merge in starting[top[last][0]]:
        names[merge.columns.start + 1 : merge.columns.stop] = [""] * (len(merge.columns) - 1)
    yield top[last][0], names
    named = {place for place, name in enumerate(names) if name}
    yield from _spread(itertools.chain(top[last + 1 :], grid), starting, named)


def _header_rows(top: list[NumberedRow], starting: dict[int, list[Merge]], known: Collection[str]) -> tuple[int, int]:
    """The indices of the first and the last."""
    widest = find_header(top, known)
    left_edge = min(place for _, cells in top for place, cell in enumerate(cells) if cell.strip())

    def names_groups(index: int) -> bool:
        number, cells = top[index]
        below = top[index + 1][1] if index + 1 < len(top) else []
        groups = [merge.columns for merge in starting[number] if len(merge.columns) > 1]
        if not groups or (count_filled(cells) == 1 and groups[0].start <= left_edge):  # a title
            return False
        grouped = {place for columns in groups for place in columns}
        stacked = (place for place, pair in enumerate(zip(cells, below, strict=False)) if count_filled(list(pair)) == 2)
        is_divided = any(count_filled(below[columns.start : columns.stop]) > 1 for columns in groups)
        return is_divided and grouped.issuperset(stacked)

    first = next(filter(names_groups, range(widest)), widest)
    last = first
    while names_groups(last):
        last += 1
    lowest = max((merge.rows[-1] for merge in starting[top[first][0]]), default=0)
    return first, min(max(last, first + lowest - top[first][0]), len(top) - 1)


def _spread(
    grid: Iterator[NumberedRow], starting: dict[int, list[Merge]], named: set[int] | None
) -> Iterator[NumberedRow]:
    """Under the header, only named columns are filled."""
    running: list[tuple[Merge, str]] = []
    for number, cells in grid:
        running = [(merge, value) for merge, value in running if number in merge.rows]
        running += [
            (merge, cells[merge.columns.start])
            for merge in starting.get(number, ())
            if merge.columns.start < len(cells)
        ]
        row = list(cells)
        for merge, value in running:
            places = merge.columns if named is None else [place for place in named if place in merge.columns]
            for place in places:
                row += [""] * (place + 1 - len(row))
                row[place] = value
        yield number, row
