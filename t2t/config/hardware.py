"""Where a user wants a model to run, and what can be known of this machine without importing torch."""

import functools
import math
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from t2t.errors import InputError

MOST_THREADS = 1024
GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA's, WSL's and AMD's
TORCH_GPU_LIBRARIES = ("libtorch_cuda.so", "libtorch_hip.so")
CPU_PRECISIONS = ("fp32", "int8")
OPENMP_SPINS = 30_000  # a tenth of the default. It still spans the Python between two operators.

_forks_after_torch: list[bool] = []
os.register_at_fork(after_in_child=lambda: _forks_after_torch.append("torch" in sys.modules))


@dataclass(frozen=True)
class Hardware:
    backend: str = "auto"
    device: str = "auto"
    precision: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and not (type(self.threads) is int and 1 <= self.threads <= MOST_THREADS):
            raise InputError(f"threads must be a whole number from 1 to {MOST_THREADS}, not {self.threads!r}.")

    @property
    def int8(self) -> bool:
        """It concerns only the weights of generation."""
        return self.precision == "int8"

    @property
    def surely_on_cpu(self) -> bool:
        """If not, torch has the last word."""
        if self.device != "auto":
            return self.device == "cpu"
        return self.backend == "cpu" or self.int8 or not may_have_gpu()

    def check_precision(self, device: str, available: tuple[str, ...]) -> None:
        if self.precision not in ("auto", *available):
            action = "only trains" if (self.precision, device) == ("bf16", "cpu") else "does not run"
            raise InputError(f"--precision {self.precision} {action} on {device}. Use {' or '.join(available)}.")

    def thread_count(self) -> int:
        """Asked at each call, since a worker may have been given fewer cores than the process that loaded the model."""
        return self.threads or min(_threads_asked_for(), usable_cores())


def may_have_gpu() -> bool:
    if torch := sys.modules.get("torch"):
        return torch.cuda.is_available()
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not any(map(os.path.exists, GPU_DRIVERS)):
        return False
    package = find_spec("torch")
    if package is None or package.origin is None:
        return False
    return any((Path(package.origin).parent / "lib" / name).exists() for name in TORCH_GPU_LIBRARIES)


def _threads_asked_for() -> int:
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdecimal() else MOST_THREADS


def usable_cores() -> int:
    """Those of this process's affinity, or as many as its CPU quota pays for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """In cores: the tightest limit on this process's control group and those above it."""
    quotas = [math.inf]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            quotas += [_quota_of(root / "sys/fs/cgroup" / controllers / each) for each in (group, *group.parents)]
    return min(quotas)


def _quota_of(group: Path) -> float:
    files = [group / name for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")]  # version 2's, then 1's
    match [word for file in files if file.exists() for word in file.read_text().split()]:
        case [quota, period] if quota.isdecimal():
            return int(quota) / int(period)
    return math.inf


def forked_after_torch() -> bool:
    """In such a child GNU OpenMP hangs on more than one thread. The runtime has threads of its own, and does not."""
    return any(_forks_after_torch)


def let_openmp_sleep() -> None:
    """Make torch's idle threads sleep sooner, for a machine that is shared. OpenMP reads this once, as torch loads."""
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(OPENMP_SPINS))
