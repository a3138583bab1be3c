"""A step's peak memory, in a process of its own: python -m bench.cross_entropy TOKENS SIZE WORDS stock|fused"""

import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F

from bench.memory import peak_megabytes
from t2t_kernels import linear_cross_entropy

LOSSES = {
    "stock": lambda hidden, weight, bias, targets: F.cross_entropy(F.linear(hidden, weight, bias), targets),
    "fused": lambda *arguments: linear_cross_entropy(*arguments, reduction="mean"),
}


def step_of(name: str, tokens: int, size: int, words: int) -> Callable[[int], object]:
    leaves = [(0.1 * torch.randn(shape)).requires_grad_() for shape in ((tokens, size), (words, size), (words,))]
    targets = torch.randint(words, (tokens,))
    return lambda number: torch.autograd.grad(LOSSES[name](*leaves, targets), leaves)


if __name__ == "__main__":
    *sizes, name = sys.argv[1:]
    step_of(name, *map(int, sizes))(0)
    print(peak_megabytes())
