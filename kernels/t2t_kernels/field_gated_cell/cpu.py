from torch import Tensor

from t2t_kernels.extension import run


def forward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *outputs: Tensor) -> None:
    run("field_gated_cell_forward", *cell.shape, gates, field_gates, cell, *outputs)


def backward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *gradients: Tensor) -> None:
    run("field_gated_cell_backward", *cell.shape, gates, field_gates, cell, *gradients)
