import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from t2t_kernels.linear_top_k.reference import TopK
from t2t_kernels.triton_support import dot_precision, exp, kernel, launch, load_float

TILE_ROWS, TILE_WORDS = tl.constexpr(16), tl.constexpr(128)
DEPTH_BYTES = 64  # A float32 product is unrolled over its depth, and a deeper one spills registers.


@kernel("rows", "k")
def linear_top_k_kernel(
    hidden, weight, bias, banned, best, best_words, normalisers, rows, k,
    SIZE: tl.constexpr, WORDS: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """A program takes a tile of logits, and writes only each row's log-sum-exp over it and k best words in it."""
    row = (tl.program_id(0) * TILE_ROWS + tl.arange(0, TILE_ROWS)).to(tl.int64)
    word = (tl.program_id(1) * TILE_WORDS + tl.arange(0, TILE_WORDS)[None, :]).to(tl.int64)
    logits = tl.zeros((TILE_ROWS, TILE_WORDS), tl.float32)
    for first in range(0, SIZE, DEPTH):
        unit = first + tl.arange(0, DEPTH)
        left = tl.load(hidden + row[:, None] * SIZE + unit[None, :], (row[:, None] < rows) & (unit[None, :] < SIZE), 0)
        right = tl.load(weight + word * SIZE + unit[:, None], (word < WORDS) & (unit[:, None] < SIZE), 0)
        logits = tl.dot(left, right, logits, input_precision=PRECISION)
    logits = tl.where(word < WORDS, logits + load_float(bias + word, word < WORDS), -float("inf"))

    slot, peak = row * tl.num_programs(1) + tl.program_id(1), tl.maximum(tl.max(logits, 1), -3e38)
    tl.store(normalisers + slot, peak + tl.log(tl.sum(exp(logits - peak[:, None]), 1)), row < rows)
    if banned is not None:
        byte = tl.load(
            banned + row[:, None] * ((WORDS + 7) // 8) + word // 8, (row[:, None] < rows) & (word < WORDS), 0
        )
        logits = tl.where((byte.to(tl.int64) >> word % 8 & 1) == 1, -float("inf"), logits)
    rank = tl.zeros((), tl.int32)
    while rank < k:
        top = tl.max(logits, 1)
        top_word = tl.min(tl.where(logits == top[:, None], word, WORDS), 1)
        tl.store(best + slot * k + rank, top, row < rows)
        tl.store(best_words + slot * k + rank, top_word, row < rows)
        logits = tl.where(word == top_word[:, None], -float("inf"), logits)
        rank += 1


def linear_top_k(hidden: Tensor, weight: Tensor, bias: Tensor, k: int, banned: Tensor | None, chosen: Tensor) -> TopK:
    (rows, size), words = hidden.shape, len(weight)
    tiles, per_tile = triton.cdiv(words, TILE_WORDS.value), min(k, TILE_WORDS.value)
    best, parts = (hidden.new_empty(rows, count, dtype=torch.float32) for count in (tiles * per_tile, tiles))
    best_words = torch.empty_like(best, dtype=torch.int64)
    tensors, grid = (hidden, weight, bias, banned, best, best_words, parts), (triton.cdiv(rows, TILE_ROWS.value), tiles)
    depth = DEPTH_BYTES // hidden.element_size()
    launch(linear_top_k_kernel, grid, *tensors, rows, per_tile, size, words, depth, dot_precision())

    normalisers = parts.logsumexp(1, keepdim=True)
    logits, places = F.pad(best, (0, k), value=-torch.inf).topk(k)
    found = F.pad(best_words, (0, k)).gather(1, places).masked_fill(logits == -torch.inf, -1)
    known = (chosen >= 0) & (chosen < words)
    chosen_logits = (weight[chosen * known].float() * hidden[:, None].float()).sum(2) + bias[chosen * known]
    return TopK(logits - normalisers, found, (chosen_logits - normalisers).masked_fill(~known, -torch.inf))
