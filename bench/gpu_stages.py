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
CUDA_OPERATORS = sorted(path.parent.name for path in ROOT.glob("kernels/t2t_kernels/*/cuda.py"))
FIRST_USE = "import sys, t2t_kernels as k; print(*(k.describe_backend(name, sys.argv[1]) for name in sys.argv[2:]))"


class Stage(NamedTuple):
    name: str
    seconds: int
    commands: list[list[str]]  # they run side by side
    variables: tuple[tuple[str, str], ...] = ()
    lines: int = 2  # of a command's output, for the report, if it passes


@dataclass
class Stages:
    rehearse: bool
    scratch: Path
    data: Path | None

    def __post_init__(self) -> None:
        self.device = "cpu" if self.rehearse else "cuda"
        self.backends = ["triton", "cuda"] if shutil.which("nvcc") else ["triton"]

    def in_order(self) -> list[Stage]:
        # A rehearsal must not replace the modules under a running test suite, so it only configures the build.
        build = [PYTHON, "setup.py", "-q", *(["check"] if self.rehearse else ["build_ext", "--inplace"])]
        machine = [[PYTHON, "-m", "t2t.doctor"], *([] if self.rehearse else [["nvidia-smi"]])]
        # The sanitizer sees no bounds inside the caching allocator's blocks.
        uncached = (("PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),)
        return [
            Stage("build", 90, [build]),
            Stage("machine", 10, machine, lines=25),
            Stage("parity, repeats and graph replay", 115, self._parity() + self._replay()),
            Stage("end to end", 70, self._end_to_end(), lines=5),
            Stage("training step", 75, [self._bench("test_training_step.py", "1-step.md", "-k", "structure")]),
            Stage("a WikiBio-sized epoch", 30, [self._epoch()]),
            Stage("operators, beside cuDNN too", 50, [self._bench("test_operators.py", "2-operators.md")]),
            Stage("compute-sanitizer", 35, self._sanitized(), uncached),
        ]

    def _parity(self) -> list[list[str]]:
        selections = []
        for backend in self.backends:
            operators = ["field_gated_cell"] if self.rehearse else CUDA_OPERATORS if backend == "cuda" else OPERATORS
            for dtype in ["float32"] if self.rehearse else ["float32", "float16", "bfloat16"]:
                names = (f"({name} or sampled)" if name == "linear_cross_entropy" else name for name in operators)
                selections += [f"{backend}-{dtype} and {name}" for name in names]
        return [[*PYTEST, "tests/kernels", "-k", selection] for selection in selections]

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
            str(self.scratch / report),
        ]

    def _epoch(self) -> list[str]:
        return [PYTHON, "-m", "bench.gpu_epoch", "--device", self.device, *(["--toy"] if self.rehearse else [])]

    def _sanitized(self) -> list[list[str]]:
        first_use = [PYTHON, "-c", FIRST_USE, self.device, *self.backends]
        if self.rehearse:
            return [first_use]
        return [
            ["compute-sanitizer", "--error-exitcode=1", f"--tool={tool}", *first_use]
            for tool in ("memcheck", "racecheck")
        ]
