"""Muon (Jordan et al. 2024): a hidden layer's matrix moves by its momentum, with the singular values brought near 1.

Adam updates the other parameters, and holds the state of all. Nothing in it waits for a GPU.
"""

import math

import torch
from torch import Tensor, nn

from t2t.training.optimizers import MEAN_DECAY, ClippedAdam

QUINTIC = 3.4445, -4.7750, 2.0315  # the coefficients of a Newton-Schulz iteration that rises steeply from 0
ITERATIONS = 3  # the usual 5 cost a quarter of a small model's step
ADAMS_SIZE = 0.2  # the usual root mean square of Adam's update. Matching it lets one learning rate serve both.


def hidden_matrices(model: nn.Module) -> list[nn.Parameter]:
    """Not embeddings or output layers, whose rows belong to words of very different frequencies."""
    return [
        parameter
        for name, module in model.named_modules()
        if not (isinstance(module, nn.Embedding) or name.endswith("output"))
        for parameter in module.parameters(recurse=False)
        if parameter.dim() == 2 and min(parameter.shape) > 1
    ]


def orthogonalised(matrix: Tensor) -> Tensor:
    """In float32. torch.optim.Muon takes bfloat16, which is many times slower on a CPU that lacks it.

    Each iteration multiplies by a polynomial of the Gram matrix. So they can all work on that smaller square, and the
    matrix is multiplied only once.
    """
    is_tall = matrix.shape[0] > matrix.shape[1]
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    gram = matrix.T @ matrix if is_tall else matrix @ matrix.T
    product = factor = _polynomial(gram)
    for _ in range(ITERATIONS - 1):
        gram = factor @ gram @ factor
        factor = _polynomial(gram)
        product = product @ factor
    return matrix @ product if is_tall else product @ matrix


def _polynomial(gram: Tensor) -> Tensor:
    linear, cubic, quintic = QUINTIC
    result = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
    result.diagonal().add_(linear)
    return result


class Muon:
    def __init__(self, matrices: list[nn.Parameter], adam: ClippedAdam) -> None:
        self.adam = adam
        adam.left_out = set(matrices)
        pairs = zip(adam.parameters, adam.means, strict=True)
        self.means = {matrix: mean for matrix, mean in pairs if matrix in adam.left_out}

    @torch.no_grad()
    def update(self, loss: Tensor) -> None:
        gradients = {matrix: matrix.grad for matrix in self.means if matrix.grad is not None}
        self.adam.update(loss + torch.nn.utils.get_total_norm(gradients.values()))  # which notes what is not finite
        is_sound = 1 - self.adam.diverged
        rate, forgetting = is_sound * self.adam.rate, is_sound * (1 - MEAN_DECAY)
        for matrix, gradient in gradients.items():
            mean = self.means[matrix].lerp_(gradient.nan_to_num_(0, 0, 0), forgetting)
            direction = orthogonalised(gradient.lerp(mean, MEAN_DECAY))  # Nesterov's look ahead
            matrix.addcmul_(direction, rate, value=-ADAMS_SIZE * math.sqrt(max(matrix.shape)))
