"""Which products are least like the described ones. If a rule is still unknown, their texts are the likeliest wrong."""

from collections.abc import Sequence

import numpy as np

from t2t.data.corpus import Record
from t2t.phrasebook import numbers, values

MOST_COMPARED = 200  # described products. Beside so many, a further one changes little.
NAMING = 0.5  # A column with more distinct values than this share of its cells names the products, and tells no kind.


class Likeness:
    """Gower's distance, with each number taken as its rank in its column."""

    def __init__(self, tables: Sequence[list[Record]], fields: Sequence[str]) -> None:
        rows = list(map(dict, tables))
        self.ranks: list[np.ndarray] = []  # from 0 to 1, and -1 for a blank
        self.kinds: list[np.ndarray] = []
        for name in fields:
            cells = [values.text_of(tuple(row.get(name, ()))) for row in rows]
            distinct, kinds = np.unique(np.array(cells, object), return_inverse=True)
            amounts = {cell: numbers.amount_of(cell, ".") for cell in distinct if cell and not cell[0].isalpha()}
            if amounts and None not in amounts.values() and len(amounts) == np.count_nonzero(distinct):
                order = {amount: rank for rank, amount in enumerate(sorted(set(filter(None, amounts.values())) | {0}))}
                ranks = [order[amounts[cell] or 0] / len(order) if cell else -1 for cell in distinct]
                self.ranks.append(np.array(ranks)[kinds])
            else:
                names = len(distinct) > NAMING * np.count_nonzero(cells)
                self.kinds.append(np.array(list(map(bool, cells))) if names else kinds)

    def _differences(self, rows: np.ndarray, other: int) -> np.ndarray:
        """`[fields, rows]`, each from 0 to 1."""
        ranks = (abs(own[rows] - own[other]).clip(max=1) for own in self.ranks)
        kinds = (own[rows] != own[other] for own in self.kinds)
        return np.array([np.zeros(len(rows)), *ranks, *kinds])

    def farthest(self, rows: Sequence[int], described: Sequence[int], count: int) -> list[int]:
        """Each is unlike the described products, and those chosen before it.

        Rules test a cell or two, so a cell that is unlike all others of its column counts beside the whole row.
        """
        if not rows:
            return []
        candidates = np.array(rows)
        of_cells = np.ones_like(self._differences(candidates, rows[0]))
        of_rows = of_cells.mean(0)

        def compare_with(other: int) -> None:
            differences = self._differences(candidates, other)
            np.minimum(of_cells, differences, out=of_cells)
            np.minimum(of_rows, differences.mean(0), out=of_rows)

        for other in described[:: len(described) // MOST_COMPARED + 1]:
            compare_with(other)
        chosen: list[int] = []
        while len(chosen) < count and (distances := of_cells.sum(0) + of_rows).any():
            chosen.append(rows[int(distances.argmax())])
            compare_with(chosen[-1])
        return chosen
