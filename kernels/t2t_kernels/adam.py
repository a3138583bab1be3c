"""Clipping and Adam in one call on the CPU."""

from collections.abc import Sequence

import torch
from torch import Tensor

from t2t_kernels.extension import run
from t2t_kernels.operators import check


def clipped_adam(
    parameters: Sequence[Tensor],
    gradients: Sequence[Tensor],
    means: Sequence[Tensor],
    squares: Sequence[Tensor],
    *,
    step: int,
    rate: float,
    most_norm: float,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
) -> float:
    """Update float32 parameters and Adam's two moments in place, and return the gradient's norm before clipping.

    If that is not finite, nothing is changed. `step` counts from 1.
    """
    like = torch.empty(0, dtype=torch.float32, device="cpu")
    fields = []
    for values, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
        for tensor in (values, gradient, mean, square):
            check("Adam's tensor", tensor, like, *values.shape)
        if not (values.is_contiguous() and mean.is_contiguous() and square.is_contiguous()):
            raise ValueError("Adam's parameters and moments must be contiguous")
        fields.append(
            {
                "size": values.numel(),
                "values": values,
                "gradient": gradient.contiguous(),
                "mean": mean,
                "square": square,
            }
        )
    return run(
        "clipped_adam",
        parameters=fields,
        most_norm=most_norm,
        rate=rate,
        mean_decay=betas[0],
        square_decay=betas[1],
        epsilon=eps,
        step=step,
    )
