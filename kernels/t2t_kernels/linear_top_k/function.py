from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from t2t_kernels.backends import backend_for
from t2t_kernels.extension import run
from t2t_kernels.linear_top_k import reference
from t2t_kernels.linear_top_k.reference import TopK
from t2t_kernels.operators import autocast, check
from t2t_kernels.packed import PackedLinear

MOST_K = 1 << 16


@torch.no_grad()
def linear_top_k(
    hidden: Tensor,
    layer: nn.Linear | PackedLinear,
    k: int,
    banned: Tensor | None = None,
    chosen: Tensor | None = None,
    *,
    backend: str = "auto",
) -> TopK:
    """Each row's k best words under `log_softmax(layer(hidden))`, without storing the logits. It has no gradient.

    hidden: [rows, size]. On the CPU, pass a PackedLinear, or the layer is packed again at each call. If that is int8,
    the best words and the chosen ones still get their float32 logits.
    banned: [rows, ceil(words / 8)] of uint8, as `numpy.packbits(mask, 1, "little")` gives. Banned words are left out
    of the best, but not out of the softmax.
    chosen: [rows, width] of int64, words to score whether banned or not. One outside the vocabulary gets -inf.
    """
    bias = layer.weight.new_zeros(layer.weight.shape[:1]) if layer.bias is None else layer.bias
    hidden, weight, bias = autocast(hidden, layer.weight, bias)
    hidden, banned, chosen = checked_rows(hidden, weight, k, banned, chosen)
    check("bias", bias, hidden, len(weight))
    backend = backend_for(backend, hidden, "linear_top_k", weight.shape[1], len(weight))
    if backend != "cpu":
        module = import_module("t2t_kernels.linear_top_k.triton") if backend == "triton" else reference
        with torch.autocast(hidden.device.type, enabled=False):
            return module.linear_top_k(hidden, weight.contiguous(), bias.contiguous(), k, banned, chosen)
    packed = layer if isinstance(layer, PackedLinear) else PackedLinear(weight, bias)
    return run_on_cpu(
        "linear_top_k", packed.library, hidden, k, banned, chosen, exact=packed.exact, layer=packed.packed
    )


def checked_rows(
    hidden: Tensor, weight: Tensor, k: int, banned: Tensor | None, chosen: Tensor | None
) -> tuple[Tensor, Tensor | None, Tensor]:
    """`hidden`, `banned` and `chosen`, contiguous."""
    check("hidden", hidden, hidden, None, None)
    check("weight", weight, hidden, None, hidden.shape[1])
    chosen = hidden.new_empty(len(hidden), 0, dtype=torch.int64) if chosen is None else chosen
    check("banned", banned, hidden, len(hidden), (len(weight) + 7) // 8, dtype=torch.uint8)
    check("chosen", chosen, hidden, len(hidden), None, dtype=torch.int64)
    if not 1 <= k <= MOST_K or not weight.numel():
        raise ValueError(f"k must be from 1 to {MOST_K}, and the layer must not be empty")
    return hidden.contiguous(), None if banned is None else banned.contiguous(), chosen.contiguous()


def run_on_cpu(
    kernel: str, build: ModuleType | None, hidden: Tensor, k: int, banned: Tensor | None, chosen: Tensor, **own: Any
) -> TopK:
    rows, width = chosen.shape
    result = TopK(hidden.new_empty(rows, k), chosen.new_empty(rows, k), hidden.new_empty(rows, width))
    given = {"rows": rows, "hidden": hidden, "k": k, "banned": banned, "width": width, "chosen": chosen}
    run(kernel, build, **own, **given, **result._asdict())
    return result
