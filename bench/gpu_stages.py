"""What `make gpu-check` runs. A rehearsal takes toy sizes, Triton's interpreter and the CUDA kernels' host bodies."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
PYTHON = sys.executable
PYTEST = [PYTHON, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "-m", ""]
OPERATORS = sorted(path.parent.name for path in ROOT.glob("kernels/t2t_kernels/*/triton.py"))
NAMES = ["build", "correctness", "recurrence", "profile", "step", "decoding", "operators", "sanitizer"]
OUR_KERNELS = "regex=^[a-z_]+_kernel$|run_items"  # Triton does not mangle its names, as torch does


class Stage(NamedTuple):
    name: str
    seconds: int
    commands: list[list[str]]
    variables: tuple[tuple[str, str], ...] = ()
    in_turn: bool = False  # and not side by side, which would spoil their timings


@dataclass
class Stages:
    rehearse: bool
    data: Path | None

    def __post_init__(self) -> None:
        self.device = "cpu" if self.rehearse else "cuda"
        self.backends = ["triton", "cuda"] if shutil.which("nvcc") else ["triton"]

    def in_order(self) -> list[Stage]:
        build = [PYTHON, "-m", "bench.gpu_build", *["--rehearse"] * self.rehearse]
        # The sanitizer sees no bounds inside the caching allocator's blocks.
        uncached = (("PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),)
        # The first stages compile, side by side, the kernels that the later ones time in turn.
        return [
            Stage("build", 90, [build]),
            Stage("correctness", 150, [*self._end_to_end(), *self._parity(), *self._replay()]),
            Stage("recurrence", 35, [self._script("gpu_recurrence")]),
            Stage("profile", 60, [self._script("gpu_profile")]),
            Stage("step", 90, [self._bench("test_training_step.py", "structure")]),
            Stage("decoding", 35, [self._script("gpu_decoding")]),
            Stage("operators", 75, [self._bench("test_operators.py", "")]),
            Stage("sanitizer", 55, self._sanitized(), uncached),
        ]

    def _script(self, name: str) -> list[str]:
        return [PYTHON, "-m", f"bench.{name}", "--device", self.device, *["--toy"] * self.rehearse]

    def _kernels(self, backend: str, dtype: str) -> list[str]:
        return [PYTHON, "-m", "bench.gpu_parity", self.device, backend, dtype, *["--toy"] * self.rehearse]

    def _parity(self) -> list[list[str]]:
        dtypes = ["float32"] if self.rehearse else ["bfloat16", "float16", "float32"]
        commands = [self._kernels(backend, dtype) for backend in self.backends for dtype in dtypes]
        selections = (
            ["triton-float32 and field_gated_cell"]
            if self.rehearse
            else [f"triton-bfloat16 and {name}" for name in OPERATORS]
        )
        return commands + [[*PYTEST, "tests/kernels", "-k", selection] for selection in selections]

    def _replay(self) -> list[list[str]]:
        selections = {
            "tests/training/test_gpu_path.py": ["launches and default and triton"],
            "tests/inference/test_engine.py": ["replays and default-cuda"],
        }
        if not self.rehearse:
            selections = {
                "tests/training/test_gpu_path.py": [
                    "replayed_steps",
                    "launches and fp32",
                    "launches and bf16",
                    "loss_curve",
                ],
                "tests/inference/test_engine.py": ["replays"],
            }
        return [[*PYTEST, path, "-k", each] for path, own in selections.items() for each in own]

    def _end_to_end(self) -> list[list[str]]:
        """A named back end stops if a graph fails its check, where `auto` would go on."""
        run = [PYTHON, "-m", "bench.gpu_run", "--device", self.device]
        if self.rehearse:
            return [[*run, "--backend", self.backends[-1], "--preset", "hierarchical", "--toy", "--validations", "1"]]
        presets = "default", "structure-aware", "hierarchical"
        return [
            [*run, "--backend", "triton", "--preset", "structure-aware", "--toy", "--validations", "40"],
            [*run, "--backend", "triton", "--preset", "structure-aware", "--sampled-words", "100"],
            *([*run, "--backend", backend, "--preset", preset] for backend in self.backends for preset in presets),
        ]

    def _bench(self, suite: str, selection: str) -> list[str]:
        size = ["--toy"] if self.rehearse else ["--data", str(self.data)] if self.data else []
        return [*PYTEST, "--device", self.device, *size, f"bench/{suite}", "-k", selection]

    def _sanitized(self) -> list[list[str]]:
        commands = [[*self._kernels(backend, "bfloat16"), "--once"] for backend in self.backends]
        if self.rehearse:  # Triton's interpreter has no bfloat16
            return commands[1:]
        sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--kernel-name", OUR_KERNELS]
        return [[*sanitizer, f"--tool={tool}", *command] for tool in ("memcheck", "racecheck") for command in commands]
