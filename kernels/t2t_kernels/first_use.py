"""Before a GPU kernel is first used, the very binary that the caller needs is tried on that device."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import torch

from t2t_kernels.parity import Problem, assert_parity
from t2t_kernels.problems import Problems

TEXT, TABLE, RECORDS = [3, 2, 0, 4], [5, 0, 2, 19], [[2, 3], [], [2], [1, 17, 1]]
# The sizes that are known only at run time, small and awkward. A caller adds those that are compiled in.
LENGTHS: dict[str, tuple[Any, ...]] = {
    "field_gated_cell": (5,),
    "field_gated_lstm": ([3, 0, 5, 1],),
    "dual_attention": (TEXT, TABLE),
    "additive_scores": (TEXT, TABLE),
    "coarse_to_fine": (TEXT, RECORDS),
    "linear_cross_entropy": (6, 32, 37),
    "linear_top_k": (5,),
}
RACE_ROWS, RACE_STEPS = 32, 24

_alone = threading.RLock()  # the precision of products belongs to the whole process


@contextmanager
def _plain_settings(device: torch.device) -> Iterator[None]:
    matmul = torch.backends.cuda.matmul
    with _alone, torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        precision, matmul.fp32_precision = matmul.fp32_precision, "ieee"
        try:
            yield
        finally:
            matmul.fp32_precision = precision


def failure(backend: str, device: torch.device, dtype: torch.dtype, operator: str, *widths: Any) -> str | None:
    """`widths` are the further arguments of the operator's method of `Problems`."""
    with _plain_settings(device):
        try:
            assert_parity(getattr(Problems(device, dtype, spare=1), operator)(*LENGTHS[operator], *widths), backend)
        except Exception as error:  # a compiler's or a driver's failure is an answer too
            other = "cuda" if backend == "triton" else "triton"
            return f"its {operator} kernel failed a check ({error}); try the {other} or reference back end"
    return None


def fastest_recurrence(device: torch.device, dtype: torch.dtype, hidden: int, fields: bool) -> str:
    """Triton's back end, with each tile of the persistent recurrence that pays on this card."""
    tiles = import_module("t2t_kernels.field_gated_lstm.triton").UNITS
    paying = [str(units) for units in tiles if _persistence_pays(device, dtype, hidden, fields, units)]
    return ",".join(["triton:persistent", *paying]) if paying else "triton"


def _persistence_pays(device: torch.device, dtype: torch.dtype, hidden: int, fields: bool, units: int) -> bool:
    """Whether it fits this card, passes parity on it, and beats a launch for each step."""
    fits = import_module("t2t_kernels.field_gated_lstm.triton").fits_at_once
    rows = next((rows for rows in (RACE_ROWS, RACE_ROWS // 2) if fits(rows, hidden, units, device)), 0)
    if not rows or dtype == torch.float32:  # in float32, the operands would not fit on chip
        return False
    persistent = f"triton:persistent,{units}"
    with _plain_settings(device):
        lengths = [RACE_STEPS - row % 3 for row in range(rows)]
        problem = Problems(device, dtype).field_gated_lstm(lengths, hidden, fields)
        try:
            assert_parity(problem, persistent)
        except import_module("triton").OutOfResources:  # the card has too little shared memory
            return False
        except Exception as error:  # a card or a driver may refuse the launch
            warnings.warn(f"The persistent recurrence failed a check ({error}), and is not used.", stacklevel=2)
            return False
        return milliseconds(problem, persistent) < milliseconds(problem, "triton")


def milliseconds(problem: Problem, backend: str) -> float:
    """The device's own time, as in a graph: long products keep it busy while the host queues the launches."""
    leaves = problem.leaves()
    device = leaves["gates"].device
    square, stream, times = torch.ones(4096, 4096, device=device), torch.cuda.current_stream(device), []
    for _ in range(3):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        square @ square @ square @ square
        start.record(stream)
        torch.autograd.grad(problem.call(backend, **leaves)["states"].sum(), list(leaves.values()))
        end.record(stream)
        end.synchronize()
        times.append(start.elapsed_time(end))
    return min(times)
