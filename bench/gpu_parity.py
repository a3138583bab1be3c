"""Holds the binaries of the papers' models to the reference: python -m bench.gpu_parity DEVICE BACKEND DTYPE"""

import argparse
import warnings

import torch

from bench.gpu_report import say
from t2t_kernels import backends, first_use
from t2t_kernels.problems import Problems

REPEATS = 250


def papers_calls(first: int, second: int, words: int) -> list[tuple]:
    """As the operators name them to the check on first use, given each paper's padded hidden size."""
    return [
        ("field_gated_lstm", first, True),
        ("field_gated_lstm", first, False),
        ("dual_attention", first, True, first, first),
        ("linear_cross_entropy",),
        ("field_gated_cell", first, False),
        ("linear_top_k", first, words),
        ("field_gated_lstm", second, False),
        ("additive_scores", second),
        ("coarse_to_fine", second, True),
    ]


def check_without_racing(backend: str, like: torch.Tensor, calls: list[tuple]) -> None:
    """A race is too long for a sanitizer, so both recurrences are run on a small problem."""
    with backends.unchecked():
        for operator, *widths in calls:
            persists = backend == "triton" and operator == "field_gated_lstm"
            for each in [backend, *["triton:persistent,8", "triton:persistent,16"] * persists]:
                if cause := first_use.failure(each, like.device, like.dtype, operator, *widths):
                    raise SystemExit(cause)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("device", "backend", "dtype"):
        parser.add_argument(name)
    parser.add_argument("--toy", action="store_true")
    parser.add_argument("--once", action="store_true", help="without races and repeats, for a sanitizer")
    options = parser.parse_args()
    warnings.filterwarnings("error", "The persistent recurrence")
    like = torch.empty(0, device=options.device, dtype=getattr(torch, options.dtype))
    calls = papers_calls(16, 32, 50) if options.toy else papers_calls(512, 608, 20_004)
    if options.once:
        check_without_racing(options.backend, like, calls)
        return
    chosen = [backends.backend_for(options.backend, like, *call) for call in calls]
    hidden = calls[0][1]
    lengths = [3, 1] if options.toy else range(8, 40)
    problem = Problems(like.device, like.dtype).field_gated_lstm(lengths, hidden)
    expected = problem.solve(options.backend)
    for _ in range(1 if options.toy else REPEATS):
        torch.testing.assert_close(problem.solve(options.backend), expected, rtol=0, atol=0)
    say(f"{chosen[0]}, {options.dtype}: every kernel passed, and the recurrence repeats its bits")


if __name__ == "__main__":
    main()
