"""Clipping and Adam in one call on the CPU."""

from collections.abc import Sequence
from typing import Any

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
    last_steps: Sequence[Tensor | None] | None = None,
) -> float:
    """Update float32 parameters and Adam's two moments in place, and return the gradient's norm before clipping.

    If that is not finite, nothing is changed. `step` counts from 1.

    A matrix may have a sparse gradient of rows. It then needs its `last_steps`, an int64 for each row that starts at 0.
    Only those rows are updated, and each first makes up the steps in which Adam would have moved it without a gradient.
    """
    tensors = zip(parameters, gradients, means, squares, last_steps or [None] * len(parameters), strict=True)
    fields = [_fields_of(*each) for each in tensors]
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


def _fields_of(
    values: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, last_steps: Tensor | None
) -> dict[str, Any]:
    shape = values.shape
    for tensor in (values, mean, square):
        if not (tensor.is_cpu and tensor.dtype == torch.float32 and tensor.shape == shape and tensor.is_contiguous()):
            raise ValueError("Adam's parameters and moments must be contiguous float32 on the CPU, and of one shape")
    if not (gradient.is_cpu and gradient.dtype == torch.float32 and gradient.shape == shape):
        raise ValueError("a gradient must be like its parameter")
    rows = None
    if gradient.is_sparse:
        if last_steps is None or not last_steps.is_contiguous() or (gradient.sparse_dim(), len(shape)) != (1, 2):
            raise ValueError("a sparse gradient must be rows of a matrix that has its last_steps")
        check("last_steps", last_steps, values, shape[0], dtype=torch.int64)
        rows, gradient = _distinct_rows(gradient)
    return {
        "size": gradient.numel(),
        "values": values,
        "gradient": gradient.contiguous(),
        "mean": mean,
        "square": square,
        "width": 0 if rows is None else shape[1],
        "rows": rows,
        "last_steps": last_steps,
    }


def _distinct_rows(gradient: Tensor) -> tuple[Tensor, Tensor]:
    """Coalescing copies on one thread, so it is left out where the rows already ascend."""
    if not (gradient._indices().diff() > 0).all():
        gradient = gradient.coalesce()
    [rows] = gradient._indices()
    if len(rows) and not 0 <= rows[0] <= rows[-1] < len(gradient):
        raise IndexError("a sparse gradient has a row outside its matrix")
    return rows.contiguous(), gradient._values()
