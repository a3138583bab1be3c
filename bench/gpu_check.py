"""Everything that needs a GPU, offline and within ten minutes: python -m bench.gpu_check [--out DIR] [--start STAGE]

Each stage has its own time limit, and a failure does not stop the later ones. A rehearsal runs them all on the CPU.
It ends by printing report.md. log.md has every command's whole output.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.gpu_report import Outcome, Result, log, report
from bench.gpu_stages import NAMES, PYTEST, PYTHON, ROOT, Stage, Stages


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


def run_stage(stage: Stage, environment: dict[str, str]) -> Result:
    start = time.monotonic()

    def run(command: list[str]) -> Outcome:
        shown = " ".join(command).replace(" ".join(PYTEST), "pytest").replace(PYTHON, "python")
        return Outcome(shown, *run_command(command, start + stage.seconds, environment | dict(stage.variables)))

    with ThreadPoolExecutor(1 if stage.in_turn else os.cpu_count()) as pool:
        outcomes = list(pool.map(run, stage.commands))
    return Result(stage.name, time.monotonic() - start, outcomes)


def earlier_results(path: Path) -> dict[str, Result]:
    stored = json.loads(path.read_text()) if path.exists() else []
    return {name: Result(name, seconds, [Outcome(*each) for each in outcomes]) for name, seconds, outcomes in stored}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--data", type=Path, help="a WikiBio folder for the benchmarks")
    parser.add_argument("--out", type=Path, default=Path("reports/gpu-check"), help="a folder for the report")
    parser.add_argument("--start", choices=NAMES, default=NAMES[0], help="the first stage to run, after the build")
    parser.add_argument("--only", choices=NAMES, nargs="+", help="the stages to run, after the build")
    options = parser.parse_args()
    wanted = options.only or NAMES[NAMES.index(options.start) :]
    if not (options.rehearse or shutil.which("nvidia-smi")):
        parser.error("there is no NVIDIA GPU here. --rehearse runs the stages on the CPU.")
    paths = os.pathsep.join([str(ROOT), str(ROOT / "kernels"), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    if options.rehearse:
        environment |= {"TRITON_INTERPRET": "1", "T2T_CUDA_ON_HOST": "1", "CUDA_VISIBLE_DEVICES": ""}
    options.out.mkdir(parents=True, exist_ok=True)
    stages = Stages(options.rehearse, options.data and options.data.resolve()).in_order()
    results = earlier_results(options.out / "results.json")
    title = "# GPU check: a rehearsal on the CPU, whose timings mean nothing" if options.rehearse else "# GPU check"
    for stage in stages:
        if stage.name != "build" and stage.name not in wanted:
            continue
        # The limits are a GPU machine's. A rehearsal may be sharing two cores with a test suite.
        results[stage.name] = run_stage(stage._replace(seconds=900) if options.rehearse else stage, environment)
        print(results[stage.name].heading, flush=True)
        so_far = [results[name] for name in NAMES if name in results]
        (options.out / "results.json").write_text(json.dumps(so_far))
        (options.out / "log.md").write_text(log(so_far))
        (options.out / "report.md").write_text(report(title, so_far) + "\n")
    print(report(title, so_far))
    return int(not all(result.passed for result in so_far))


if __name__ == "__main__":
    sys.exit(main())
