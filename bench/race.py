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
    streamed_bytes: int | None = None  # float32 weights that a round must read, since no cache holds them
    examples: int | None = None  # in a round
    note: str = ""
    seconds: dict[str, list[float]] = field(default_factory=dict)
    megabytes: dict[str, int] = field(default_factory=dict)
    matrix_rates: list[float] = field(default_factory=list)
    memory_rates: list[float] = field(default_factory=list)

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
        """The faster of torch's two libraries, since MKL runs at half speed on AMD's processors."""
        ways = [lambda: square @ square]
        if square.is_cpu and torch.backends.mkldnn.is_available():
            ways.append(lambda: torch.ops.mkldnn._linear_pointwise(square, square, None, "none", [], ""))
        self.matrix_rates.append(2 * len(square) ** 3 / min(map(self.clock, ways)))

    def time_memory(self, large: torch.Tensor) -> None:
        self.memory_rates.append(large.nbytes / self.clock(large.sum))

    def limits(self) -> dict[str, float]:
        """The seconds that a round would take in float32 at the machine's measured rates."""
        work = {"arithmetic": (self.flops, self.matrix_rates), "memory": (self.streamed_bytes, self.memory_rates)}
        return {name: amount / statistics.harmonic_mean(rates) for name, (amount, rates) in work.items() if amount}

    def in_one_line(self) -> str:
        medians = (f"{name} {1e3 * statistics.median(seconds):.3g}" for name, seconds in self.seconds.items())
        return f"{self.title}, median ms: {'; '.join(medians)}. {self.note}".rstrip()

    def markdown(self) -> str:
        columns = "Contender", "Median ms", "Quartiles", "Time / fused", "Examples/s", "Of limit", "Peak MB"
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
                f"{max(self.limits().values()) / mean:.0%}" if self.flops else "",
                str(self.megabytes.get(name, "")),
            ]
            lines.append(f"| {' | '.join(cells)} |")
        limits = ", ".join(f"{name} {1e3 * seconds:.1f} ms" for name, seconds in self.limits().items())
        if limits:
            lines += ["", f"Limits: {limits}."]
        if self.note:
            lines += ["", self.note]
        return "\n".join(lines) + "\n"


def heading(workload: Workload, races: list[Race]) -> str:
    device, cpu_info = workload.placement.device, Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in cpu_info.read_text().splitlines() if "model name" in line]
        if cpu_info.exists()
        else []
    )
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else next(iter(names), platform.processor())
    rates = sorted(rate / 1e9 for race in races for rate in race.matrix_rates)
    return (
        f"# Speed\n\n{'A rehearsal at toy size: these timings mean nothing. ' * workload.toy}"
        f"{hardware}, torch {torch.__version__}, Python {platform.python_version()}. {workload.placement.describe()}. "
        f"Batches from {workload.data.name if workload.data else 'a generated corpus'}. "
        "Ratios are of total times. The arithmetic limit is the better of torch.mm's and oneDNN's rates on a large "
        "square in the same rounds "
        f"({rates[0]:.0f} to {rates[-1]:.0f} GFLOP/s), and the memory limit is torch.sum's over 256 MB.\n"
    )
