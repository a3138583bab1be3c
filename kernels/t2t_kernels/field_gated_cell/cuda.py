from torch import Tensor

from t2t_kernels.cuda_extension import launch


def forward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *outputs: Tensor) -> None:
    launch("cell_forward", gates, *cell.shape, gates, field_gates, cell, *outputs)


def backward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, *gradients: Tensor | None) -> None:
    launch("cell_backward", gates, *cell.shape, gates, field_gates, cell, *gradients)
