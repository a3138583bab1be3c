"""The one test of whether two things go together: the likelihood-ratio statistic G."""

import numpy as np


def g_statistic(counts: np.ndarray) -> np.ndarray:
    """Of contingency tables, `[..., rows, columns]`. By chance it is about (rows - 1)(columns - 1)."""

    def spread(part: np.ndarray) -> np.ndarray:
        return (part * np.log(np.maximum(part, 1))).sum(-1)

    by_row = counts.sum(-1)
    within = spread(counts).sum(-1) + spread(by_row.sum(-1, keepdims=True))
    return 2 * (within - spread(by_row) - spread(counts.sum(-2)))


def attraction(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """G of each column of one 0/1 matrix with each of the other, or 0 where they avoid each other."""
    total = len(first)
    both = (first.T @ second).astype(float)
    with_first = first.sum(0)[:, None]
    with_second = second.sum(0)[None]
    cells = [both, with_first - both, with_second - both, total - with_first - with_second + both]
    statistic = g_statistic(np.stack(cells, -1).reshape(*both.shape, 2, 2))
    return np.where(both * total > with_first * with_second, statistic, 0)
