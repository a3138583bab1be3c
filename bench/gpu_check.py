"""Everything that needs a GPU, offline and in under 8 minutes: python -m bench.gpu_check [--rehearse] [--data DIR]

Each stage has its own time limit, and a failure does not stop the later ones. A rehearsal runs every stage at toy size
on the CPU, in Triton's interpreter and on the CUDA kernels' host bodies.
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
PYTHON = sys.executable
PYTEST = [PYTHON, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
OPERATORS = sorted(path.parent.name for path in ROOT.glob("kernels/t2t_kernels/*/triton.py"))
FIRST_USE = "import sys, t2t_kernels as k; print(*(k.describe_backend(name, sys.argv[1]) for name in sys.argv[2:]))"


class Stage(NamedTuple):
    name: str
    seconds: int
    commands: list[list[str]]  # they run side by side


def stages(rehearse: bool, scratch: Path, data: Path | None) -> list[Stage]:
    device, backends = "cpu" if rehearse else "cuda", ["triton", "cuda"] if shutil.which("nvcc") else ["triton"]
    dtypes = ["float32"] if rehearse else ["float32", "float16", "bfloat16"]
    operators = ["field_gated_cell"] if rehearse else OPERATORS
    selections = [f"{backend}-{dtype} and not repeated" for backend in backends for dtype in dtypes]
    parity = [[*PYTEST, "tests/kernels", "-k", f"{each} and {name}"] for name in operators for each in selections]
    repeated = "repeated and cell" if rehearse else "repeated"
    repeats = [[*PYTEST, "tests/kernels", "-k", f"{repeated} and {backend}-"] for backend in backends]

    toy = "--hidden-size 8 --word-size 8 --batch-size 2 --max-table-tokens 4 --max-steps 1 --validate-every 0"
    train = [PYTHON, "-m", "t2t.train", "--device", device, *(toy if rehearse else "--max-steps 150").split()]
    presets = ["hierarchical"] if rehearse else ["structure-aware", "hierarchical"]
    training = [
        [*train, "--backend", backend, "--preset", preset, "--out", str(scratch / f"{backend}-{preset}")]
        for backend in backends
        for preset in presets
    ]
    training.append(
        [*PYTEST, "tests/training/test_gpu_path.py", "-k", "replayed" if rehearse else "replayed or loss_curve"]
    )

    training.append(
        [*PYTEST, "tests/inference/test_engine.py", "-k", "replays and default-cuda" if rehearse else "replays"]
    )

    tools = (
        [[]]
        if rehearse
        else [["compute-sanitizer", "--error-exitcode=1", f"--tool={t}"] for t in ("memcheck", "racecheck")]
    )
    sanitized = [[*tool, PYTHON, "-c", FIRST_USE, device, *backends] for tool in tools]

    bench = [*PYTEST, "--device", device, *(["--toy"] if rehearse else ["--data", str(data)] if data else [])]
    step = [*bench, "bench/test_training_step.py", "-k", "structure", "--report", str(scratch / "1-step.md")]
    kernels = [*bench, "bench/test_operators.py", "--report", str(scratch / "2-operators.md")]
    # A rehearsal must not replace the modules under a running test suite, so it only configures the build.
    build = [PYTHON, "setup.py", "-q", *(["check"] if rehearse else ["build_ext", "--inplace"])]
    return [
        Stage("build", 80, [build]),
        Stage("parity", 120, parity),
        Stage("repeat", 30, repeats),
        Stage("training", 60, training),
        Stage("training step", 75, [step]),
        Stage("operators", 60, [kernels]),
        Stage("compute-sanitizer", 40, sanitized),
    ]


def run_command(command: list[str], deadline: float, environment: dict[str, str]) -> tuple[str, str]:
    """The verdict and the output. At the deadline the command's children are killed too."""
    if time.monotonic() >= deadline:
        return "timed out", "It was never started."
    if not shutil.which(command[0]):
        return "FAILED", f"{command[0]} is not installed."
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=environment, start_new_session=True, **pipes) as process:
        try:
            output = process.communicate(timeout=deadline - time.monotonic())[0]
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return "timed out", process.communicate()[0]
    return "FAILED" if process.returncode else "passed", output


def run_stage(stage: Stage, environment: dict[str, str]) -> tuple[bool, str]:
    start = time.monotonic()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(
            pool.map(lambda command: run_command(command, start + stage.seconds, environment), stage.commands)
        )
    passed = all(verdict == "passed" for verdict, _ in results)
    lines = [f"## {stage.name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s", ""]
    print(lines[0], flush=True)
    for command, (verdict, output) in zip(stage.commands, results, strict=True):
        tail = output.strip().splitlines()[-(2 if verdict == "passed" else 60) :]
        lines += [f"`{' '.join(command).replace(PYTHON, 'python')}`: {verdict}", "```", *tail, "```"]
    return passed, "\n".join(lines) + "\n\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--data", type=Path, help="a WikiBio folder for the benchmarks")
    parser.add_argument("--report", type=Path, default=Path("reports/gpu-check.md"))
    options = parser.parse_args()
    if not (options.rehearse or shutil.which("nvidia-smi")):
        parser.error("there is no NVIDIA GPU here. --rehearse runs the stages on the CPU.")
    paths = os.pathsep.join([str(ROOT), str(ROOT / "kernels"), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    if options.rehearse:
        environment |= {"TRITON_INTERPRET": "1", "T2T_CUDA_ON_HOST": "1", "CUDA_VISIBLE_DEVICES": ""}
    options.report.parent.mkdir(parents=True, exist_ok=True)
    report, verdicts = "# GPU check" + ": a rehearsal on the CPU" * options.rehearse + "\n\n", []
    with tempfile.TemporaryDirectory() as scratch:
        for stage in stages(options.rehearse, Path(scratch), options.data and options.data.resolve()):
            # The limits are a GPU machine's. A rehearsal may be sharing two cores with a test suite.
            passed, section = run_stage(stage._replace(seconds=600) if options.rehearse else stage, environment)
            verdicts.append(passed)
            report += section
            options.report.write_text(
                report + "\n".join(page.read_text() for page in sorted(Path(scratch).glob("*.md")))
            )
    print(f"The report is in {options.report}")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
