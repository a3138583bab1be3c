"""The plain products around a GPU's softmax kernels.

The logits' buffer is wider than the vocabulary, because cuBLAS is far slower on rows that are not aligned. Their
gradient gets a buffer of its own: scaling rows in half precision afterwards rounds twice more, which fails parity.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def _widened(weight: Tensor, logits: Tensor) -> Tensor:
    added = logits.shape[1] - len(weight)
    return F.pad(weight, (0, 0, 0, added)) if added else weight


def compute_logits(hidden: Tensor, weight: Tensor, logits: Tensor) -> None:
    torch.mm(hidden, _widened(weight, logits).T, out=logits)


def propagate(grad_logits: Tensor, hidden: Tensor, weight: Tensor, grad_hidden: Tensor, grad_weight: Tensor) -> None:
    torch.mm(grad_logits, _widened(weight, grad_logits), out=grad_hidden)
    if grad_logits.shape[1] == len(weight):
        torch.mm(grad_logits.T, hidden, out=grad_weight)
    else:
        grad_weight.copy_((grad_logits.T @ hidden)[: len(weight)])
