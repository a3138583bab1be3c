from torch import Tensor

from t2t_kernels.cuda_extension import launch


def forward(gates: Tensor, field_gates: Tensor | None, cell: Tensor, new_hidden: Tensor, new_cell: Tensor) -> None:
    launch(
        "cell_forward",
        gates,
        rows=len(cell),
        hidden=cell.shape[1],
        gates=gates,
        field_gates=field_gates,
        cell=cell,
        new_hidden=new_hidden,
        new_cell=new_cell,
    )


def backward(
    gates: Tensor,
    field_gates: Tensor | None,
    cell: Tensor,
    grad_new_hidden: Tensor,
    grad_new_cell: Tensor,
    grad_gates: Tensor,
    grad_field_gates: Tensor | None,
    grad_cell: Tensor,
) -> None:
    launch(
        "cell_backward",
        gates,
        rows=len(cell),
        hidden=cell.shape[1],
        gates=gates,
        field_gates=field_gates,
        cell=cell,
        grad_new_hidden=grad_new_hidden,
        grad_new_cell=grad_new_cell,
        grad_gates=grad_gates,
        grad_field_gates=grad_field_gates,
        grad_cell=grad_cell,
    )
