from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.backends import choose_backend
from t2t_kernels.bfloat16 import with_products
from t2t_kernels.linear_cross_entropy import reference
from t2t_kernels.linear_cross_entropy.sample import WordSample
from t2t_kernels.operators import autocast, check, check_shape, first_order, kernel_op


def linear_cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    *,
    sample: WordSample | None = None,
    sparse: bool = False,
    backend: str = "auto",
) -> Tensor:
    """Each token's `-log softmax(hidden @ weight.T + bias)[target]`, in at least float32.

    hidden: [tokens, size], weight: [words, size], bias: [words], targets: [tokens] of int64.
    A target of IGNORED has no loss and no gradient. Any other bad one is an IndexError on the CPU, and NaN on a GPU.
    With a sample, which must hold every target, the softmax's sum is estimated from its words alone. `sparse` then
    makes the weight's gradient a sparse tensor of their rows, as it does for `nn.Embedding`.
    """
    check_shape("weight", weight, None, None)
    if bias is None:
        bias = weight.new_zeros(weight.shape[0])
    [hidden] = autocast(hidden)
    check("hidden", hidden, hidden, None, None)
    check("targets", targets, hidden, hidden.shape[0], dtype=torch.int64)
    backend = choose_backend(backend, hidden.device, hidden.dtype)
    if sample is not None:
        check("sample.words", sample.words, hidden, None, dtype=torch.int64)
        check_shape("sample.log_chances", sample.log_chances, sample.words.shape[0])
        check_shape("bias", bias, weight.shape[0])
    if sample is not None and backend != "reference":
        # Before the cast, so that no step reads the whole weight.
        weight = F.embedding(sample.words, weight, sparse=sparse)
        bias = sample.corrected(bias.index_select(0, sample.words))
        targets = sample.places_of(targets)
    hidden, weight, bias = autocast(hidden, weight, bias)
    check("weight", weight, hidden, None, hidden.shape[1])
    check("bias", bias, hidden, weight.shape[0])
    if backend == "reference":
        return reference.linear_cross_entropy(hidden, weight, bias, targets, sample)
    return LinearCrossEntropyFunction.apply(with_products(backend), hidden, weight, bias, targets)


@kernel_op
def linear_cross_entropy_forward(
    backend: str, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The losses, and for backward the one large buffer and the softmax's normalisers, in the back end's layout."""
    tokens, words = hidden.shape[0], weight.shape[0]
    losses = hidden.new_empty(tokens, dtype=torch.float32)
    if backend.startswith("cpu"):
        filled = (tokens + 15) // 16 * 16  # whole vectors of every instruction set
        return losses, hidden.new_empty(words, filled), hidden.new_empty(2, filled)
    return losses, hidden.new_empty(tokens, (words + 63) // 64 * 64), losses.new_empty(tokens, 2)


@kernel_op
def linear_cross_entropy_backward(
    backend: str,
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    logits: Tensor,
    normalisers: Tensor,
    grad_losses: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    return hidden.new_empty(hidden.shape), weight.new_empty(weight.shape), weight.new_empty(weight.shape[0])


class LinearCrossEntropyFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, backend: str, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        losses, logits, normalisers = linear_cross_entropy_forward(backend, hidden, weight, bias, targets)
        ctx.backend = backend
        ctx.save_for_backward(hidden, weight, bias, targets, logits, normalisers)
        return losses

    @staticmethod
    @first_order
    def backward(ctx: Any, grad_losses: Tensor) -> tuple[Tensor | None, ...]:
        hidden, weight, bias, targets, logits, normalisers = ctx.saved_tensors
        saved = hidden, weight, bias, targets, logits, normalisers
        return None, *linear_cross_entropy_backward(ctx.backend, *saved, grad_losses), None
