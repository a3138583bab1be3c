"""Where a user wants a model to run, and what can be known of this machine without importing torch."""

import ctypes
import os
import sys
from dataclasses import dataclass, replace
from importlib.util import find_spec

from t2t.errors import InputError

MOST_THREADS = 1024
CPU_PRECISIONS = ("fp32", "bf16", "int8")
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

    def exact(self) -> "Hardware":
        """For texts that must not depend on the machine, unless the user has named a precision."""
        return replace(self, precision="fp32") if self.precision == "auto" else self

    def for_generation(self) -> "Hardware":
        """On a CPU, training in bf16 says nothing of how to generate."""
        return replace(self, precision="auto") if self.precision == "bf16" and self.surely_on_cpu else self

    def check_precision(self, device: str, available: tuple[str, ...]) -> None:
        if self.precision not in ("auto", *available):
            raise InputError(f"--precision {self.precision} does not run on {device}. Use {' or '.join(available)}.")

    def thread_count(self) -> int:
        """Asked at each call, since a worker may have been given fewer cores than the process that loaded the model."""
        if self.threads:
            return self.threads
        asked = _threads_asked_for()
        return min(asked, usable_cores()) if asked > 1 else asked


def may_have_gpu() -> bool:
    """Importing torch takes a second, so NVIDIA's driver is asked in its place."""
    if torch := sys.modules.get("torch"):
        return torch.cuda.is_available()
    try:
        return bool(find_spec("torch")) and ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def _threads_asked_for() -> int:
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdecimal() else MOST_THREADS


def usable_cores() -> int:
    """Those of this process's affinity, or as many as its CPU quota pays for."""
    from loky import cpu_count

    return cpu_count()


def forked_after_torch() -> bool:
    """In such a child GNU OpenMP hangs on more than one thread. The runtime has threads of its own, and does not."""
    return any(_forks_after_torch)


def let_openmp_sleep() -> None:
    """Make torch's idle threads sleep sooner, for a machine that is shared. OpenMP reads this once, as torch loads."""
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(OPENMP_SPINS))
