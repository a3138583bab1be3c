import torch
from torch import Tensor

from t2t_kernels.cuda_extension import launch
from t2t_kernels.linear_cross_entropy.products import compute_logits, propagate


def forward(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, losses: Tensor, logits: Tensor, normalisers: Tensor
) -> None:
    compute_logits(hidden, weight, logits)
    launch(
        "cross_entropy_forward",
        logits,
        tokens=len(logits),
        stride=logits.shape[1],
        words=len(bias),
        logits=logits,
        bias=bias,
        targets=targets,
        normalisers=normalisers,
        losses=losses,
    )


def backward(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, logits: Tensor, normalisers: Tensor,
    grad_losses: Tensor, grad_hidden: Tensor, grad_weight: Tensor, grad_bias: Tensor,
) -> None:  # fmt: skip
    grad_logits = torch.empty_like(logits)
    launch(
        "cross_entropy_backward",
        logits,
        tokens=len(logits),
        stride=logits.shape[1],
        words=len(bias),
        logits=logits,
        bias=bias,
        targets=targets,
        normalisers=normalisers,
        grad_losses=grad_losses,
        grad_logits=grad_logits,
        grad_bias=grad_bias,
    )
    propagate(grad_logits, hidden, weight, grad_hidden, grad_weight)
