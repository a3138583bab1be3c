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
NAMES = ["build", "parity", "training", "step", "cudnn", "graphs", "operators", "sanitizer"]


class Stage(NamedTuple):
    name: str
    seconds: int
    commands: list[list[str]]
    variables: tuple[tuple[str, str], ...] = ()
    lines: int = 2  # of a command's output, for the report, if it passes
    in_turn: bool = False  # and not side by side, which would spoil their timings


@dataclass
class Stages:
    rehearse: bool
    out: Path
    data: Path | None

    def __post_init__(self) -> None:
        self.device = "cpu" if self.rehearse else "cuda"
        self.backends = ["triton", "cuda"] if shutil.which("nvcc") else ["triton"]

    def in_order(self) -> list[Stage]:
        build = [PYTHON, "-m", "bench.gpu_build", *["--rehearse"] * self.rehearse]
        step = self._bench("test_training_step.py", "3-step-figures.md", "-k", "structure")
        cudnn = self._bench("test_operators.py", "4-cudnn-figures.md", "-k", "nn_lstm")
        operators = self._bench("test_operators.py", "6-operators-figures.md", "-k", "not nn_lstm")
        # The sanitizer sees no bounds inside the caching allocator's blocks.
        uncached = (("PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),)
        # Each limit leaves room for a cold compile. The most valuable questions come first.
        return [
            Stage("build", 90, [build], lines=45),
            Stage("parity", 90, self._parity()),
            Stage("training", 80, self._end_to_end(), lines=5),
            Stage("step", 100, [self._epoch(), step], in_turn=True),
            Stage("cudnn", 40, [cudnn]),
            Stage("graphs", 70, self._replay()),
            Stage("operators", 60, [operators]),
            Stage("sanitizer", 60, self._sanitized(), uncached),
        ]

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

    def _bench(self, suite: str, report: str, *selection: str) -> list[str]:
        size = ["--toy"] if self.rehearse else ["--data", str(self.data)] if self.data else []
        return [
            *PYTEST,
            "--device",
            self.device,
            *size,
            f"bench/{suite}",
            *selection,
            "--report",
            str(self.out / report),
        ]

    def _epoch(self) -> list[str]:
        return [PYTHON, "-m", "bench.gpu_epoch", "--device", self.device, *(["--toy"] if self.rehearse else [])]

    def _sanitized(self) -> list[list[str]]:
        commands = [self._kernels(backend, "float16") for backend in self.backends]
        if self.rehearse:
            return commands[-1:]
        tools = [["compute-sanitizer", "--error-exitcode=1", f"--tool={tool}"] for tool in ("memcheck", "racecheck")]
        return [[*tool, *command, "--once"] for tool in tools for command in commands]
