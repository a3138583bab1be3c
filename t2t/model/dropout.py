"""Dropout that draws four decisions from each random number. torch's draws one, which costs a small model a tenth of
its step on a CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and self.p and inputs.is_cpu):
            return super().forward(inputs)
        draws = torch.empty((inputs.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        dropped = min(round(self.p * 2**16), 2**16 - 1)
        # In floats, since arithmetic with a mask of booleans is not vectorised.
        mask = draws[: inputs.numel()].to(inputs.dtype).ge_(dropped - 2**15).mul_(2**16 / (2**16 - dropped))
        return inputs * mask.view(inputs.shape)
