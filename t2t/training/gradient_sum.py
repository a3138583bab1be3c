"""Adding up the ranks' gradients, while the backward pass is still at work on the earlier layers."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from t2t.training.ranks import Ranks

FEWEST_TO_SEND_ALONE = 1 << 17  # a smaller gradient takes less time to copy than a message does to arrive

Rows = Mapping[Tensor, Tensor]  # of a matrix: the ascending rows that the step touches, on any rank


class GradientSum:
    """Of one step. Large gradients travel where they lie, and the small ones together at the end."""

    def __init__(self, parameters: list[nn.Parameter], rows: Rows, ranks: Ranks) -> None:
        self.rows = rows
        self.ranks = ranks
        self.small = [each for each in parameters if each.numel() < FEWEST_TO_SEND_ALONE and each not in rows]
        # Every rank must send in one order. This one is about the backward pass's.
        self.unsent = deque(each for each in reversed(parameters) if each not in set(self.small))
        self.endings: list[Callable[[], object]] = []

    @contextmanager
    def overlapped(self) -> Iterator[None]:
        """For a backward pass that starts without gradients."""

        def send_those_that_are_ready(_: Tensor) -> None:
            while self.unsent and self.unsent[0].grad is not None:
                self._send(self.unsent.popleft())

        with ExitStack() as hooks:
            for parameter in self.unsent:
                if parameter.requires_grad:
                    hooks.enter_context(parameter.register_post_accumulate_grad_hook(send_those_that_are_ready))
            yield

    def finish(self, *others: Tensor) -> None:
        """Leave the sum in each parameter's gradient, and in each of the other tensors."""
        while self.unsent:
            self._send(self.unsent.popleft())
        parts = [*map(_gradient_of, self.small), *others]
        together = torch.cat([part.flatten() for part in parts])
        self.endings.append(self.ranks.start_sum(together))
        for end in self.endings:
            end()
        sums = together.split([part.numel() for part in parts])
        torch._foreach_copy_(parts, [total.view_as(part) for total, part in zip(sums, parts, strict=True)])

    def _send(self, parameter: Tensor) -> None:
        gradient = _gradient_of(parameter)
        if parameter not in self.rows:
            self.endings.append(self.ranks.start_sum(gradient))
            return
        rows = self.rows[parameter].to(gradient.device, non_blocking=True)
        if gradient.is_sparse:
            values = _at_rows(gradient, rows)
            parameter.grad = torch.sparse_coo_tensor(rows[None], values, gradient.shape, check_invariants=False)
            self.endings.append(self.ranks.start_sum(values))
        else:
            values = gradient.index_select(0, rows)
            self.endings += [self.ranks.start_sum(values), partial(gradient.index_copy_, 0, rows, values)]


def _gradient_of(parameter: Tensor) -> Tensor:
    if parameter.grad is None:  # another rank's examples may have given it one
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad


def _at_rows(gradient: Tensor, rows: Tensor) -> Tensor:
    [own], values = gradient._indices(), gradient._values()
    if own.equal(rows):
        return values.contiguous()
    return values.new_zeros(len(rows), values.shape[1]).index_add_(0, torch.searchsorted(rows, own), values)
