import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.operators import accumulator_dtype

IGNORED = -100


def linear_cross_entropy(hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    logits = F.linear(hidden, weight).to(accumulator_dtype(hidden.dtype)) + bias
    return F.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="none")
