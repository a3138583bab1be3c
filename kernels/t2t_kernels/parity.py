"""The one rule that every kernel is held to, in tests, before benchmarks and on first use of a GPU."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass
class Problem:
    """One call of an operator. `call(backend, **inputs)` returns its outputs by name."""

    call: Callable[..., dict[str, Tensor]]
    inputs: dict[str, Tensor]
    reduction: int  # the longest sum in the forward or the backward pass
    differentiable: bool = True
    _upstream: dict[str, Tensor] = field(default_factory=dict)

    def leaves(self, dtype: torch.dtype | None = None) -> dict[str, Tensor]:
        return {name: x.detach().to(dtype or x.dtype).requires_grad_() for name, x in self.inputs.items()}

    def upstream(self, name: str, output: Tensor) -> Tensor:
        """A fixed gradient for an output. It is not contiguous, and every dtype holds its values exactly."""
        if name not in self._upstream:
            generator = torch.Generator().manual_seed(len(self._upstream))
            self._upstream[name] = torch.randint(-64, 65, (*output.shape, 2), generator=generator) / 32
        return self._upstream[name].to(output)[..., 0]

    def solve(self, backend: str, dtype: torch.dtype | None = None) -> dict[str, Tensor]:
        """The outputs and every gradient, computed in `dtype` or else in the inputs' own."""
        leaves = self.leaves(dtype)
        outputs = self.call(backend, **leaves)
        if not self.differentiable:
            return outputs
        # The zero-weighted term keeps an output that depends on no input, such as an empty row's, differentiable.
        total = sum((output * self.upstream(name, output)).sum() for name, output in outputs.items())
        total = total + 0 * next(iter(leaves.values())).flatten()[:0].sum()
        gradients = torch.autograd.grad(total, list(leaves.values()), allow_unused=True, materialize_grads=True)
        results = outputs | {f"gradient of {name}": gradient for name, gradient in zip(leaves, gradients, strict=True)}
        return {name: result.detach() for name, result in results.items()}


def assert_parity(problem: Problem, backend: str) -> None:
    """Against float64, a kernel may err twice as much as the reference in its dtype, plus `sqrt(K) eps max|result|`."""
    exact = problem.solve("reference", torch.float64)
    plain = problem.solve("reference")
    fused = problem.solve(backend)
    rounding = math.sqrt(problem.reduction) * torch.finfo(torch.float32).eps
    for name, truth in exact.items():
        if (fused[name].shape, fused[name].dtype) != (truth.shape, plain[name].dtype):
            raise AssertionError(f"{name} is {fused[name].dtype} {list(fused[name].shape)}, unlike the reference's")
        if truth.numel():
            error = (fused[name] - truth).abs().max().item()
            allowed = 2 * (plain[name] - truth).abs().max().item() + rounding * truth.abs().max().item()
            if not error <= allowed:
                raise AssertionError(f"{name} is off by {error:.3g}, where {allowed:.3g} is allowed")
