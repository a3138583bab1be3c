from torch import Tensor

from t2t_kernels.extension import run


def forward(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, losses: Tensor, logits: Tensor, normalisers: Tensor
) -> None:
    sizes = *hidden.shape, *logits.shape
    run("linear_cross_entropy_forward", *sizes, hidden, weight, bias, targets, losses, logits, normalisers)


def backward(hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, logits: Tensor, *tensors: Tensor) -> None:
    run("linear_cross_entropy_backward", *hidden.shape, *logits.shape, hidden, weight, targets, logits, *tensors)
