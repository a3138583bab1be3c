import torch
from torch import Tensor

from t2t_kernels.cuda_extension import launch
from t2t_kernels.linear_cross_entropy.products import compute_logits, propagate


def forward(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, losses: Tensor, logits: Tensor, normalisers: Tensor
) -> None:
    compute_logits(hidden, weight, logits)
    launch("cross_entropy_forward", logits, *logits.shape, len(bias), logits, bias, targets, losses, normalisers)


def backward(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, logits: Tensor, normalisers: Tensor,
    grad_losses: Tensor, grad_hidden: Tensor, grad_weight: Tensor, grad_bias: Tensor,
) -> None:  # fmt: skip
    grad_logits = torch.empty_like(logits)
    tensors = logits, bias, targets, normalisers, grad_losses, grad_logits, grad_bias
    launch("cross_entropy_backward", logits, *logits.shape, len(bias), *tensors)
    propagate(grad_logits, hidden, weight, grad_hidden, grad_weight)
