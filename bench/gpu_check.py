"""Everything that needs a GPU, offline and within ten minutes: python -m bench.gpu_check [--out DIR] [--start STAGE]

Each stage has its own time limit, and a failure does not stop the later ones. A rehearsal runs them all on the CPU.
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.gpu_stages import NAMES, PYTHON, ROOT, Stage, Stages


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
    environment = environment | dict(stage.variables)
    with ThreadPoolExecutor(1 if stage.in_turn else os.cpu_count()) as pool:
        results = list(
            pool.map(lambda command: run_command(command, start + stage.seconds, environment), stage.commands)
        )
    passed = all(verdict == "passed" for verdict, _ in results)
    lines = [f"## {stage.name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s", ""]
    print(lines[0], flush=True)
    for command, (verdict, output) in zip(stage.commands, results, strict=True):
        tail = output.strip().splitlines()[-(stage.lines if verdict == "passed" else 60) :]
        lines += [f"`{' '.join(command).replace(PYTHON, 'python')}`: {verdict}", "```", *tail, "```"]
    return passed, "\n".join(lines) + "\n\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--data", type=Path, help="a WikiBio folder for the benchmarks")
    parser.add_argument("--out", type=Path, default=Path("reports/gpu-check"), help="a folder for the report")
    parser.add_argument("--start", choices=NAMES, default=NAMES[0], help="the first stage to run, after the build")
    options = parser.parse_args()
    if not (options.rehearse or shutil.which("nvidia-smi")):
        parser.error("there is no NVIDIA GPU here. --rehearse runs the stages on the CPU.")
    paths = os.pathsep.join([str(ROOT), str(ROOT / "kernels"), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    if options.rehearse:
        environment |= {"TRITON_INTERPRET": "1", "T2T_CUDA_ON_HOST": "1", "CUDA_VISIBLE_DEVICES": ""}
    options.out.mkdir(parents=True, exist_ok=True)
    stages = Stages(options.rehearse, options.out.resolve(), options.data and options.data.resolve()).in_order()
    verdicts = []
    for number, stage in enumerate(stages):
        if number and number < NAMES.index(options.start):
            continue
        # The limits are a GPU machine's. A rehearsal may be sharing two cores with a test suite.
        passed, section = run_stage(stage._replace(seconds=900) if options.rehearse else stage, environment)
        verdicts.append(passed)
        (options.out / f"{number}-{stage.name}.md").write_text(section)
        pages = [page.read_text() for page in sorted(options.out.glob("[0-9]-*.md"))]
        title = "# GPU check: a rehearsal on the CPU\n" if options.rehearse else "# GPU check\n"
        (options.out / "report.md").write_text("\n".join([title, *pages]))
    print(f"The report is {options.out / 'report.md'}")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
