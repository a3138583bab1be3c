"""Adam on a clipped gradient. Once a loss or a gradient is not finite, no update is ever made again, so the weights are
the last good ones whenever a run looks."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from t2t_kernels import clipped_adam

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8  # torch's defaults


class ClippedAdam:
    """On torch's fused Adam. Nothing in it waits for a GPU."""

    def __init__(self, parameters: list[nn.Parameter], rate: float, clip_norm: float, device: torch.device) -> None:
        self.parameters = parameters
        self.clip_norm = clip_norm
        self.rate = torch.tensor(rate, device=device)
        self.means, self.squares = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
        self.steps = torch.zeros((), dtype=torch.int64, device=device)  # updates made
        self.diverged = torch.zeros((), device=device)
        self.last_steps: dict[Tensor, Tensor] = {}  # of a matrix: the step that last updated each row
        self.left_out: set[Tensor] = set()  # parameters that another rule updates

    def keep_last_steps(self, matrices: list[Tensor]) -> None:
        """Sparse gradients need them. They are kept under dense ones too, so that a run can resume anywhere."""
        self.last_steps = {matrix: self.steps.new_zeros(len(matrix)) for matrix in matrices}

    def _note_dense_updates(self) -> None:
        for matrix, last_steps in self.last_steps.items():
            if matrix.grad is not None and not matrix.grad.is_sparse:
                last_steps.copy_(self.steps)

    def _with_gradients(self) -> Iterator[list[Tensor]]:
        """Of the parameters that have a gradient: their values, the gradients, the means, and the squares."""
        parts = zip(self.parameters, self.means, self.squares, strict=True)
        own = (part for part in parts if part[0] not in self.left_out)
        rows = [(values, values.grad, mean, square) for values, mean, square in own if values.grad is not None]
        return map(list, zip(*rows, strict=True))

    @torch.no_grad()
    def update(self, loss: Tensor) -> None:
        values, gradients, means, squares = self._with_gradients()
        norm = torch.nn.utils.get_total_norm(gradients)
        self.diverged.masked_fill_(~(loss + norm).isfinite(), 1)
        counts = list(self.steps.float().repeat(len(values)))  # it adds this step to each
        # It divides by grad_scale as it reads the gradient, which saves clipping a pass over it.
        adam(
            values, gradients, means, squares, [], counts, fused=True, capturable=True,
            lr=self.rate, beta1=MEAN_DECAY, beta2=SQUARE_DECAY, weight_decay=0.0, eps=EPSILON, amsgrad=False,
            maximize=False, grad_scale=(norm / self.clip_norm).clamp(min=1), found_inf=self.diverged,
        )  # fmt: skip
        self.steps += torch.where(self.diverged == 0, 1, 0)
        self._note_dense_updates()


class KernelAdam(ClippedAdam):
    """On the CPU kernel."""

    def update(self, loss: Tensor) -> None:
        if self.diverged or not loss.isfinite():
            self.diverged.fill_(1)
            return
        values, gradients, means, squares = self._with_gradients()
        norm = clipped_adam(
            values,
            gradients,
            means,
            squares,
            step=int(self.steps) + 1,
            rate=float(self.rate),
            most_norm=self.clip_norm,
            betas=(MEAN_DECAY, SQUARE_DECAY),
            eps=EPSILON,
            last_steps=[self.last_steps.get(matrix) for matrix in values],
        )
        if math.isfinite(norm):
            self.steps += 1
            self._note_dense_updates()
        else:
            self.diverged.fill_(1)
