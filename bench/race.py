"""Timing contenders in turn, so that a machine whose speed drifts treats them alike, and reporting the result."""

import platform
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from bench.workload import Workload


@dataclass
class Race:
    title: str
    device: torch.device
    flops: float | None = None  # useful arithmetic in an average round
    examples: int | None = None  # in a round
    seconds: dict[str, list[float]] = field(default_factory=dict)
    megabytes: dict[str, int] = field(default_factory=dict)
    matrix_rates: list[float] = field(default_factory=list)

    def clock(self, work: Callable[[], object]) -> float:
        synchronize = torch.cuda.synchronize if self.device.type == "cuda" else lambda: None
        synchronize()
        start = time.perf_counter()
        work()
        synchronize()
        return time.perf_counter() - start

    def time(self, name: str, work: Callable[[], object]) -> None:
        self.seconds.setdefault(name, []).append(self.clock(work))

    def time_matrix_product(self, square: torch.Tensor) -> None:
        self.matrix_rates.append(2 * len(square) ** 3 / self.clock(lambda: square @ square))

    def markdown(self) -> str:
        columns = "Contender", "Median ms", "Quartiles", "Time / fused", "Examples/s", "Matrix rate", "Peak MB"
        lines = [f"## {self.title}", "", f"| {' | '.join(columns)} |", "|---" + "|---:" * 6 + "|"]
        for name, seconds in self.seconds.items():
            low, median, high = (1e3 * x for x in statistics.quantiles(seconds, n=4, method="inclusive"))
            mean = statistics.mean(seconds)
            cells = [
                name,
                f"{median:.2f}",
                f"{low:.2f} to {high:.2f}",
                f"{mean / statistics.mean(self.seconds['fused']):.2f}",
                f"{self.examples / mean:.1f}" if self.examples else "",
                f"{self.flops / mean / statistics.harmonic_mean(self.matrix_rates):.0%}" if self.flops else "",
                str(self.megabytes.get(name, "")),
            ]
            lines.append(f"| {' | '.join(cells)} |")
        return "\n".join(lines) + "\n"


def heading(workload: Workload, races: list[Race]) -> str:
    device, cpu_info = workload.runtime.device, Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in cpu_info.read_text().splitlines() if "model name" in line]
        if cpu_info.exists()
        else []
    )
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else next(iter(names), platform.processor())
    rates = sorted(rate / 1e9 for race in races for rate in race.matrix_rates)
    return (
        f"# Speed\n\n{'A rehearsal at toy size: these timings mean nothing. ' * workload.toy}"
        f"{hardware}, torch {torch.__version__}, Python {platform.python_version()}. {workload.runtime.describe()}. "
        f"Batches from {workload.data.name if workload.data else 'a generated corpus'}. "
        "Forward and backward; ratios are of total times. Matrix rate is useful arithmetic as a share of torch.mm's "
        f"rate on a large square in the same rounds ({rates[0]:.0f} to {rates[-1]:.0f} GFLOP/s).\n"
    )
