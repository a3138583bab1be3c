import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels.linear_cross_entropy import sample
from t2t_kernels.linear_cross_entropy.products import compute_logits, propagate
from t2t_kernels.triton_support import exp, kernel, launch, load_float

IGNORED = tl.constexpr(sample.IGNORED)
ROW_BLOCK, TILE_TOKENS, TILE_WORDS = tl.constexpr(2048), tl.constexpr(32), tl.constexpr(128)


@kernel("targets", "words")
def cross_entropy_forward_kernel(logits, bias, targets, losses, normalisers, words, stride):
    """A program takes one token, in one pass over its logits."""
    token = tl.program_id(0).to(tl.int64)
    target = tl.load(targets + token)
    peak, total, chosen = tl.full((), -3e38, tl.float32), tl.zeros((), tl.float32), tl.zeros((), tl.float32)
    first = stride * 0
    while first < stride:
        word = tl.multiple_of(first, ROW_BLOCK) + tl.arange(0, ROW_BLOCK)
        block = load_float(logits + token * stride + word, word < stride) + load_float(bias + word, word < stride)
        block = tl.where(word < stride, block, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(block))
        total = total * exp(peak - new_peak) + tl.sum(exp(block - new_peak))
        chosen += tl.sum(tl.where(word == target, block, 0))  # by comparison, so a bad target is never an address
        peak = new_peak
        first += ROW_BLOCK
    total = tl.where((target >= 0) & (target < words), total, float("nan"))
    tl.store(losses + token, tl.where(target == IGNORED, 0, peak - chosen + tl.log(total)))
    tl.store(normalisers + 2 * token, peak)
    tl.store(normalisers + 2 * token + 1, total)


@kernel("targets", "tokens", "words")
def cross_entropy_backward_kernel(
    logits, bias, targets, normalisers, grad_losses, grad_logits, grad_bias, tokens, words, stride
):
    """A program takes a block of words through all the tokens, so the bias's gradient needs no atomics."""
    word = tl.program_id(0) * TILE_WORDS + tl.arange(0, TILE_WORDS)[None, :]
    biases = load_float(bias + word, word < stride)
    sums, first = tl.zeros((TILE_TOKENS, TILE_WORDS), tl.float32), tl.zeros((), tl.int64)
    while first < tokens:
        token = first + tl.arange(0, TILE_TOKENS)[:, None]
        real, at = token < tokens, token * stride + word
        target = tl.load(targets + token, real, other=IGNORED)
        peak, total = load_float(normalisers + 2 * token, real), load_float(normalisers + 2 * token + 1, real)
        softmax = exp(load_float(logits + at, real & (word < stride)) + biases - peak) / total
        grad = load_float(grad_losses + token, real) * (softmax - (word == target).to(tl.float32))
        grad = tl.where((target != IGNORED) & (word < words), grad, 0)
        tl.store(grad_logits + at, grad, real & (word < stride))
        sums += grad
        first += TILE_TOKENS
    tl.store(grad_bias + word, tl.sum(sums, 0, keep_dims=True), word < words)


def _widened(bias: Tensor, stride: int) -> Tensor:
    """The logits' spare columns get no probability, so the kernels load whole vectors for any number of words."""
    return F.pad(bias, (0, stride - len(bias)), value=-torch.inf) if stride > len(bias) else bias


def forward(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, losses: Tensor, logits: Tensor, normalisers: Tensor
) -> None:
    compute_logits(hidden, weight, logits)
    tokens, stride = logits.shape
    tensors = logits, _widened(bias, stride), targets, losses, normalisers
    launch(cross_entropy_forward_kernel, (tokens,), *tensors, len(bias), stride)


def backward(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, logits: Tensor, normalisers: Tensor,
    grad_losses: Tensor, grad_hidden: Tensor, grad_weight: Tensor, grad_bias: Tensor,
) -> None:  # fmt: skip
    (tokens, stride), grad_logits = logits.shape, torch.empty_like(logits)
    tensors = logits, _widened(bias, stride), targets, normalisers, grad_losses, grad_logits, grad_bias
    launch(cross_entropy_backward_kernel, (triton.cdiv(stride, TILE_WORDS.value),), *tensors, tokens, len(bias), stride)
    propagate(grad_logits, hidden, weight, grad_hidden, grad_weight)
