"""Which products are least like the described ones. If a rule is still unknown, their texts are the likeliest wrong."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from t2t.data.corpus import Record
from t2t.phrasebook import numbers, values

MOST_COMPARED = 200  # described products. Beside so many, a further one changes little.
SHORTLIST = 500  # products that are compared whole, which costs far more than comparing their cells
NAMING = 0.5  # A column with more distinct values than this share of its cells names the products, and tells no kind.


def _places(cells: list[str]) -> np.ndarray:
    """On a line: a number by its rank from 0 to 1, and any other value at least 1 from the rest."""
    kinds: dict[str, int] = {}
    own = np.array([kinds.setdefault(cell, len(kinds)) for cell in cells])
    filled = list(filter(None, kinds))
    amounts = {} if any(x[0].isalpha() for x in filled) else {x: numbers.amount_of(x, ".") for x in filled}
    if amounts and None not in amounts.values():
        ranks = {amount: rank for rank, amount in enumerate(sorted({Decimal(0), *filter(None, amounts.values())}))}
        return np.array([ranks[amounts[cell] or Decimal(0)] / len(ranks) if cell else -1 for cell in kinds])[own]
    is_filled = np.array(list(map(bool, cells)))
    return is_filled if len(filled) > NAMING * is_filled.sum() else own


class Likeness:
    """Gower's distance, with each number taken as its rank in its column."""

    def __init__(self, tables: Sequence[list[Record]], fields: Sequence[str]) -> None:
        rows = list(map(dict, tables))
        self.fields = list(fields)
        self.places = np.zeros((len(fields), len(rows)), np.float32)
        for places, name in zip(self.places, fields, strict=True):
            cells = [tuple(row.get(name, ())) for row in rows]
            texts = {cell: values.text_of(cell) for cell in set(cells)}
            places[:] = _places(list(map(texts.__getitem__, cells)))

    def _differences(self, rows: Sequence[int], other: int) -> np.ndarray:
        """`[fields, rows]`, each from 0 to 1."""
        return abs(self.places[:, rows] - self.places[:, [other]]).clip(max=1)

    def _novelty(self, rows: Sequence[int], described: Sequence[int]) -> np.ndarray:
        """`[fields, rows]`: how far each cell is from the nearest described one of its column."""
        novelty = np.ones((len(self.fields), len(rows)), np.float32)
        for own, cells, known in zip(novelty, self.places[:, rows], self.places[:, described], strict=True):
            ends = np.concatenate([[-np.inf], np.unique(known), [np.inf]])
            above = np.searchsorted(ends, cells)
            own[:] = np.minimum(ends[above] - cells, cells - ends[above - 1]).clip(max=1)
        return novelty

    def nearest(self, row: int, described: Sequence[int]) -> list[int]:
        """The described products, with the likest first."""
        return [described[at] for at in self._differences(described, row).sum(0).argsort(kind="stable")]

    def farthest(self, rows: Sequence[int], described: Sequence[int], count: int) -> list[int]:
        """Each is unlike the described products, and those chosen before it.

        Rules test a cell or two, so a cell that is unlike all others of its column counts beside the whole row.
        """
        of_cells = self._novelty(rows, described)
        shortlist = np.sort(np.argsort(-of_cells.sum(0), kind="stable")[:SHORTLIST])
        rows, of_cells = [rows[at] for at in shortlist], of_cells[:, shortlist]
        of_rows = np.ones(len(rows))

        def compare_with(other: int) -> None:
            differences = self._differences(rows, other)
            np.minimum(of_cells, differences, out=of_cells)
            np.minimum(of_rows, differences.sum(0) / max(len(self.fields), 1), out=of_rows)

        for other in described[:: len(described) // MOST_COMPARED + 1]:
            compare_with(other)
        chosen: list[int] = []
        while len(chosen) < count and (distances := of_cells.sum(0) + of_rows).any():
            chosen.append(rows[int(distances.argmax())])
            compare_with(chosen[-1])
        return chosen

    def middle(self, rows: Sequence[int], name: str) -> list[int]:
        """Those with the median cell of a column. An answer about one of them halves a range of numbers."""
        if name not in self.fields:
            return list(rows)
        places = self.places[self.fields.index(name), rows]
        return [rows[at] for at in np.flatnonzero(places == np.sort(places)[len(rows) // 2]).tolist()]
