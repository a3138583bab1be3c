import os
import re
import subprocess
import sys

import pytest

from bench import gpu_build, gpu_check
from bench.gpu_check import run_stage
from bench.gpu_report import Outcome, Result, report
from bench.gpu_stages import NAMES, ROOT, Stage, Stages


def test_the_stages_limits_add_up_to_under_ten_minutes():
    assert sum(stage.seconds for stage in Stages(False, None).in_order()) < 10 * 60


def test_the_hardware_run_has_the_cases_that_only_hardware_can_show():
    stages = {stage.name: stage for stage in Stages(False, None).in_order()}
    assert list(stages) == NAMES
    assert dict(stages["sanitizer"].variables) == {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    commands = "\n".join(" ".join(command) for stage in stages.values() for command in stage.commands)
    for wanted in (
        "--validations 40",
        "--preset default",
        "--preset hierarchical",
        "launches and bf16",
        "triton float16",
        "triton bfloat16 --once",
        "gpu_recurrence",
        "gpu_profile",
        "gpu_decoding",
    ):
        assert wanted in commands


def test_a_stage_reports_failures_and_is_stopped_at_its_limit():
    commands = [
        [sys.executable, "-c", program] for program in ("raise SystemExit('broken')", "import time; time.sleep(600)")
    ]
    result = run_stage(Stage("trial", 3, commands), dict(os.environ))
    assert not result.passed
    assert "FAILED\n    broken" in report("", [result])
    assert "timed out" in report("", [result])


def test_the_report_fits_a_console_however_much_fails():
    failures = [Result(name, 1, [Outcome("a command", "FAILED", ("x" * 200 + "\n") * 99)] * 30) for name in NAMES[1:]]
    text = report("# Title", [Result("build", 1, [Outcome("make", "passed", "noise\n* a finding")]), *failures])
    assert len(text) < 12_000
    assert "* a finding" in text and "noise" not in text
    assert all(f"## {name}" in text for name in NAMES)


def test_a_run_can_start_from_any_stage_and_keeps_the_earlier_results(tmp_path, monkeypatch, capsys):
    started = []
    monkeypatch.setattr(
        gpu_check, "run_stage", lambda stage, _: started.append(stage.name) or Result(stage.name, 1, [])
    )
    for flags in (["--only", "profile"], ["--start", "operators"]):
        monkeypatch.setattr(sys, "argv", ["", "--rehearse", "--out", str(tmp_path), *flags])
        assert gpu_check.main() == 0
    assert started == ["build", "profile", "build", "operators", "sanitizer"]
    written = (tmp_path / "report.md").read_text()
    assert re.findall(r"## (\w+)", written) == ["build", "profile", "operators", "sanitizer"]
    assert capsys.readouterr().out.endswith(written)


def test_the_build_does_not_read_the_metadata_that_needs_a_new_setuptools(tmp_path):
    assert {path.name for path in gpu_build.linked_tree(tmp_path).iterdir()} == {
        "setup.py",
        "csrc",
        "t2t",
        "t2t_kernels",
    }


def test_training_needs_only_the_libraries_that_a_gpu_machine_has():
    absent = dict.fromkeys(["babel", "loky", "nltk", "openpyxl", "pandas", "py3langid"])
    program = f"import runpy, sys; sys.modules.update({absent}); runpy.run_module('bench.gpu_run', run_name='__main__')"
    flags = ["--device", "cpu", "--backend", "cpu", "--preset", "default", "--toy", "--validations", "1"]
    subprocess.run(
        [sys.executable, "-c", program, *flags], cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True
    )


@pytest.mark.slow_simulation
def test_every_stage_passes_in_a_rehearsal(tmp_path, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # pytest-benchmark would turn itself off in the stages
    status = subprocess.call([sys.executable, "-m", "bench.gpu_check", "--rehearse", "--out", tmp_path], cwd=ROOT)
    written = (tmp_path / "report.md").read_text()
    assert status == 0, written
    assert written.count(": passed in ") == len(NAMES)
    assert len(list(tmp_path.iterdir())) <= 8
    assert "log.md has the rest" not in written
    for finding in ("stale reads", "a launch for each step", "by kernel", "tables/s", "stock, compiled and graphed"):
        assert finding in written
