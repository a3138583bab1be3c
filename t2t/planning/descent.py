"""The optimiser of planning's small convex models, which must not need torch."""

from collections.abc import Callable

import numpy as np

STEPS, RATE = 80, 0.5


def descend(gradient_at: Callable[[np.ndarray], np.ndarray], weights: np.ndarray) -> np.ndarray:
    """AdaGrad on the whole batch."""
    squares = np.full_like(weights, 0.1)
    for _ in range(STEPS):
        gradient = gradient_at(weights)
        squares += gradient**2
        weights = weights - RATE * gradient / np.sqrt(squares)
    return weights
