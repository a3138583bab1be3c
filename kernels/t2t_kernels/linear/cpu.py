from torch import Tensor

from t2t_kernels.extension import run


def forward(
    left: Tensor, flip_left: bool, right: Tensor, flip_right: bool, bias: Tensor | None, tanh: bool, out: Tensor
) -> None:
    rows, columns = out.shape
    depth = left.shape[0 if flip_left else 1]
    run("linear_forward", rows, depth, columns, (left, flip_left), (right, flip_right), bias, tanh, out)
