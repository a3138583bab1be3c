"""Clipping and Adam in one call on the CPU. It is t2t's own plumbing and not a public operator."""

from collections.abc import Sequence

import torch
from torch import Tensor

from t2t_kernels.extension import run
from t2t_kernels.operators import check

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8  # torch's defaults


def clipped_adam(
    parameters: Sequence[tuple[Tensor, Tensor, Tensor, Tensor]], loss: float, most_norm: float, rate: float, step: int
) -> float:
    """Update each `(values, gradient, mean, square)` in place, and return the gradient's norm before clipping.

    If that or the loss is not finite, nothing is changed. `step` counts from 1.
    """
    like, fields = torch.empty(0, dtype=torch.float32), []
    for values, gradient, mean, square in parameters:
        for tensor in (values, gradient, mean, square):
            check("Adam's tensor", tensor, like, *values.shape)
        if not (values.is_contiguous() and mean.is_contiguous() and square.is_contiguous()):
            raise ValueError("Adam's parameters and moments must be contiguous")
        fields.append((values.numel(), values, gradient.contiguous(), mean, square))
    return run("clipped_adam", tuple(fields), loss, most_norm, rate, MEAN_DECAY, SQUARE_DECAY, EPSILON, step)
