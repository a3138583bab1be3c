"""Adam on a clipped gradient. Once a loss or a gradient is not finite, no update is ever made again, so the weights are
the last good ones whenever a run looks."""

import math

import torch
from torch import Tensor, nn

from t2t_kernels.adam import EPSILON, MEAN_DECAY, SQUARE_DECAY, clipped_adam


class ClippedAdam:
    """On torch's fused Adam. Nothing in it waits for a GPU."""

    def __init__(self, parameters: list[nn.Parameter], rate: float, clip_norm: float, device: torch.device) -> None:
        self.parameters, self.clip_norm, self.rate = parameters, clip_norm, torch.tensor(rate, device=device)
        self.means, self.squares = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
        self.steps = torch.zeros((), dtype=torch.int64, device=device)  # updates made
        self.diverged = torch.zeros((), device=device)

    def _with_gradients(self) -> list[tuple[Tensor, Tensor, Tensor, Tensor]]:
        parts = zip(self.parameters, self.means, self.squares, strict=True)
        return [(p, p.grad, mean, square) for p, mean, square in parts if p.grad is not None]

    @torch.no_grad()
    def update(self, loss: Tensor) -> None:
        values, gradients, means, squares = map(list, zip(*self._with_gradients(), strict=True))
        norm = torch.nn.utils.get_total_norm(gradients)
        self.diverged.masked_fill_(~(loss + norm).isfinite(), 1)
        self.steps += self.diverged == 0
        # It divides by grad_scale as it reads the gradient, which saves clipping a pass over it.
        torch._fused_adam_(
            values, gradients, means, squares, [], [self.steps.float()] * len(values),
            lr=self.rate, beta1=MEAN_DECAY, beta2=SQUARE_DECAY, weight_decay=0.0, eps=EPSILON, amsgrad=False,
            maximize=False, grad_scale=(norm / self.clip_norm).clamp(min=1), found_inf=self.diverged,
        )  # fmt: skip


class KernelAdam(ClippedAdam):
    """On the CPU kernel."""

    def update(self, loss: Tensor) -> None:
        if self.diverged:
            return
        norm = clipped_adam(self._with_gradients(), float(loss), self.clip_norm, float(self.rate), int(self.steps) + 1)
        if math.isfinite(float(loss) + norm):
            self.steps += 1
        else:
            self.diverged.fill_(1)
