from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.backends import backend_for
from t2t_kernels.bfloat16 import with_products
from t2t_kernels.linear_cross_entropy import reference
from t2t_kernels.linear_cross_entropy.sample import IGNORED, WordSample
from t2t_kernels.operators import autocast, check, check_shape, first_order, is_autocast, kernel_op

Reduction = Literal["none", "mean", "sum"]

ALIGNED_WORDS = 64  # on a GPU, any other number of words costs padded copies of the weight at each call
CHUNK_LOGITS = 1 << 25
CPU_CHUNK_LOGITS = 7 << 20  # glibc maps a block of over 32 MB afresh each time, and its pages then fault
FEWEST_CHUNK_TOKENS = 512  # fewer would not repay a pass over the weight's gradient


def linear_cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    *,
    ignore_index: int = IGNORED,
    label_smoothing: float = 0.0,
    reduction: Reduction = "none",
    sample: WordSample | None = None,
    sparse: bool = False,
    backend: str = "auto",
) -> Tensor:
    """`F.cross_entropy` of `F.linear`, in at least float32. By default it gives each token's loss.

    hidden: [..., size], weight: [words, size], bias: [words], targets: [...] of int64.
    A target of `ignore_index` has no loss and no gradient. Any other bad one is an IndexError on the CPU, and NaN on a
    GPU. A mean or a sum is taken in chunks of tokens, so it never holds all the logits.
    With a sample, which must hold every target, the softmax's sum is estimated from its words alone. `sparse` then
    makes the weight's gradient a sparse tensor of their rows, as it does for `nn.Embedding`.
    """
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"reduction must be none, mean or sum, not {reduction!r}")
    if not 0 <= label_smoothing <= 1 or (label_smoothing and sample is not None):
        raise ValueError("label_smoothing must be from 0 to 1, and needs every word, so it takes no sample")
    check_shape("weight", weight, None, None)
    if bias is None:
        bias = weight.new_zeros(weight.shape[0])
    [hidden] = autocast(hidden)
    check("hidden", hidden, hidden, *hidden.shape[:-1], weight.shape[1])
    # Autocast's turn comes after sampling, so that no step reads the whole weight.
    is_cast_later = is_autocast(hidden)
    check("weight", weight, hidden, None, None, dtype=weight.dtype if is_cast_later else None)
    check("bias", bias, hidden, weight.shape[0], dtype=bias.dtype if is_cast_later else None)
    check("targets", targets, hidden, *hidden.shape[:-1], dtype=torch.int64)
    shape = targets.shape
    hidden = hidden.reshape(targets.numel(), weight.shape[1])
    targets = targets.flatten()
    if ignore_index != IGNORED:
        targets = targets.masked_fill(targets == IGNORED, -1).masked_fill(targets == ignore_index, IGNORED)
    backend = backend_for(backend, hidden, "linear_cross_entropy")
    if sample is not None:
        check("sample.words", sample.words, hidden, None, dtype=torch.int64)
        check_shape("sample.log_chances", sample.log_chances, sample.words.shape[0])
    if sample is not None and backend != "reference":
        weight = F.embedding(sample.words, weight, sparse=sparse)
        bias = sample.corrected(bias.index_select(0, sample.words))
        targets = sample.places_of(targets)
    hidden, weight, bias = autocast(hidden, weight, bias)
    check("weight", weight, hidden, None, hidden.shape[1])
    check("bias", bias, hidden, weight.shape[0])

    if backend == "reference":
        losses = reference.linear_cross_entropy(hidden, weight, bias, targets, sample, label_smoothing)
    else:
        losses = _fused(with_products(backend), hidden, weight, bias, targets, label_smoothing, reduction != "none")
    if reduction == "none":
        return losses.view(shape)
    return losses.sum() / (targets != IGNORED).sum() if reduction == "mean" else losses.sum()


def _fused(
    backend: str, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float, summed: bool
) -> Tensor:
    if smoothing > 0.5:  # the margins' gradient then cancels most of the kernel's, and half precision keeps too little
        hidden, weight, bias = hidden.float(), weight.float(), bias.float()
    is_cpu = backend.startswith("cpu")
    if summed and is_cpu and not torch.compiler.is_compiling():
        hidden, targets = _without_ignored(hidden, targets)
    most_logits = CPU_CHUNK_LOGITS if is_cpu else CHUNK_LOGITS
    chunk = max(most_logits // max(weight.shape[0], 1) // 64 * 64, FEWEST_CHUNK_TOKENS)
    if summed and hidden.shape[0] > chunk:
        differentiates = torch.is_grad_enabled() and any(x.requires_grad for x in (hidden, weight, bias))
        losses = ChunkedSumFunction.apply(backend, chunk, differentiates, hidden, weight, bias, targets)
    else:
        losses = LinearCrossEntropyFunction.apply(backend, hidden, weight, bias, targets)
    if not smoothing:
        return losses
    margins = smoothing * _margins(hidden, weight, bias, targets)
    return losses.sum() + margins.sum() if summed else losses + margins


def _without_ignored(hidden: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Padding then costs nothing. The shapes depend on the targets, which neither a graph nor a GPU would like."""
    [kept] = (targets != IGNORED).nonzero(as_tuple=True)
    return (hidden, targets) if len(kept) == len(targets) else (hidden.index_select(0, kept), targets[kept])


def _margins(hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """The target's logit less the mean logit, which is all that smoothing adds. A mean of logits needs no logits."""
    words = targets.clamp(0, weight.shape[0] - 1)
    weight, bias = weight.float(), bias.float()  # so that repeated targets' gradients add up in float32
    rows = weight.index_select(0, words) - weight.mean(0)
    margins = (hidden * rows).sum(1) + bias.index_select(0, words) - bias.mean()
    return margins.masked_fill(targets == IGNORED, 0)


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
    return losses, hidden.new_empty(tokens, words + -words % ALIGNED_WORDS), losses.new_empty(tokens, 2)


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


class ChunkedSumFunction(torch.autograd.Function):
    """A sum's gradients are known up to one factor, so forward takes them while each chunk's logits are at hand."""

    @staticmethod
    def forward(
        ctx: Any,
        backend: str,
        chunk: int,
        differentiates: bool,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor,
        targets: Tensor,
    ) -> Tensor:
        totals, grad_hidden = [], []
        grad_weight: Tensor | None = None
        grad_bias = bias.new_zeros(bias.shape, dtype=torch.float32)
        for rows, wanted in zip(hidden.split(chunk), targets.split(chunk), strict=True):
            losses, logits, normalisers = linear_cross_entropy_forward(backend, rows, weight, bias, wanted)
            totals.append(losses.sum())
            if differentiates:
                of_rows, of_weight, of_bias = linear_cross_entropy_backward(
                    backend, rows, weight, bias, wanted, logits, normalisers, torch.ones_like(losses)
                )
                grad_hidden.append(of_rows)
                grad_weight = of_weight.float() if grad_weight is None else grad_weight.add_(of_weight)
                grad_bias += of_bias
                del of_weight
            del logits  # or the next chunk's would be allocated beside them
        if differentiates:
            ctx.save_for_backward(torch.cat(grad_hidden), grad_weight, grad_bias)
        return torch.stack(totals).sum()

    @staticmethod
    @first_order
    def backward(ctx: Any, grad_total: Tensor) -> tuple[Tensor | None, ...]:
        dtype = ctx.saved_tensors[0].dtype
        return None, None, None, *((gradient * grad_total).to(dtype) for gradient in ctx.saved_tensors), None
