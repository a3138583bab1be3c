from torch import Tensor

from t2t_kernels.extension import run_products


def forward(
    left: Tensor,
    flip_left: bool,
    right: Tensor,
    flip_right: bool,
    bias: Tensor | None,
    tanh: bool,
    out: Tensor,
    variant: str | None = None,
) -> None:
    run_products(
        "linear_forward",
        variant,
        rows=len(out),
        depth=left.shape[0 if flip_left else 1],
        columns=out.shape[1],
        left={"data": left, "transposed": flip_left},
        right={"data": right, "transposed": flip_right},
        bias=bias,
        squash=tanh,
        out=out,
    )


def backward(
    inputs: Tensor,
    weight: Tensor,
    squashed: Tensor | None,
    upstream: Tensor,
    for_inputs: bool,
    for_weight: bool,
    grad_inputs: Tensor,
    grad_weight: Tensor,
    grad_bias: Tensor,
    variant: str | None = None,
) -> None:
    run_products(
        "linear_backward",
        variant,
        rows=len(inputs),
        depth=weight.shape[1],
        columns=len(weight),
        inputs=inputs,
        weight=weight,
        squashed=squashed,
        upstream=upstream,
        grad_inputs=grad_inputs if for_inputs else None,
        grad_weight=grad_weight if for_weight else None,
        grad_bias=grad_bias,
    )
