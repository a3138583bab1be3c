import torch
import torch.nn.functional as F
from torch import Tensor

from t2t_kernels.linear_cross_entropy.sample import IGNORED, WordSample
from t2t_kernels.operators import accumulator_dtype


def linear_cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    sample: WordSample | None = None,
    smoothing: float = 0.0,
) -> Tensor:
    """With a sample, a word's logit gets -log p if it was drawn with chance p, and -inf if it was not drawn."""
    if sample is not None:
        undrawn = sample.log_chances.new_full(bias.shape, torch.inf)
        bias = (bias - undrawn.scatter_reduce(0, sample.words, sample.log_chances, "amin")).to(bias.dtype)
    logits = F.linear(hidden, weight).to(accumulator_dtype(hidden.dtype)) + bias
    return F.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="none", label_smoothing=smoothing)
