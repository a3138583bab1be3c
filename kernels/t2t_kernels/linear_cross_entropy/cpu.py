from torch import Tensor

from t2t_kernels.extension import run_products


def forward(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    losses: Tensor,
    logits: Tensor,
    normalisers: Tensor,
    variant: str | None = None,
) -> None:
    run_products(
        "linear_cross_entropy_forward",
        variant,
        tokens=len(hidden),
        size=hidden.shape[1],
        words=len(weight),
        filled=logits.shape[1],
        hidden=hidden,
        weight=weight,
        bias=bias,
        targets=targets,
        losses=losses,
        logits=logits,
        normalisers=normalisers,
    )


def backward(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    logits: Tensor,
    normalisers: Tensor,
    grad_losses: Tensor,
    grad_hidden: Tensor,
    grad_weight: Tensor,
    grad_bias: Tensor,
    variant: str | None = None,
) -> None:
    run_products(
        "linear_cross_entropy_backward",
        variant,
        tokens=len(hidden),
        size=hidden.shape[1],
        words=len(weight),
        filled=logits.shape[1],
        hidden=hidden,
        weight=weight,
        targets=targets,
        logits=logits,
        normalisers=normalisers,
        grad_losses=grad_losses,
        grad_hidden=grad_hidden,
        grad_weight=grad_weight,
        grad_bias=grad_bias,
    )
