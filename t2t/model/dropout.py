"""Dropout whose mask is a random window of a fixed random sequence. Drawing each decision afresh, as torch does on one
thread, costs a small model a tenth of its step on a CPU."""

import functools

import torch
from torch import Tensor, nn

WINDOWS = 1 << 18


@functools.lru_cache(8)
def _decisions(p: float, longest: int, dtype: torch.dtype) -> Tensor:
    """Zeros and 1 / (1 - p). They depend on nothing else, so a resumed run has the same."""
    with torch.inference_mode(False):
        draws = torch.rand(WINDOWS + longest, generator=torch.Generator().manual_seed(0))
        return draws.ge_(p).div_(1 - p).to(dtype)


class Dropout(nn.Dropout):
    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and inputs.is_cpu) or torch.compiler.is_compiling():
            return super().forward(inputs)
        count, start = inputs.numel(), int(torch.randint(WINDOWS, ()))
        decisions = _decisions(self.p, max(1 << count.bit_length(), WINDOWS), inputs.dtype)
        return inputs * decisions[start : start + count].view(inputs.shape)
