import os
import subprocess
import sys

import pytest

from bench import gpu_build, gpu_check
from bench.gpu_check import run_stage
from bench.gpu_stages import NAMES, ROOT, Stage, Stages


def test_the_stages_limits_add_up_to_under_ten_minutes(tmp_path):
    assert sum(stage.seconds for stage in Stages(False, tmp_path, None).in_order()) < 10 * 60


def test_the_hardware_run_has_the_cases_that_only_hardware_can_show(tmp_path):
    stages = {stage.name: stage for stage in Stages(False, tmp_path, None).in_order()}
    assert list(stages) == NAMES
    assert dict(stages["sanitizer"].variables) == {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    commands = "\n".join(" ".join(command) for stage in stages.values() for command in stage.commands)
    for wanted in (
        "--validations 40",
        "--preset default",
        "--preset hierarchical",
        "launches and bf16",
        "triton float16",
    ):
        assert wanted in commands


def test_a_stage_reports_failures_and_is_stopped_at_its_limit():
    commands = [
        [sys.executable, "-c", program] for program in ("raise SystemExit('broken')", "import time; time.sleep(600)")
    ]
    passed, section = run_stage(Stage("trial", 3, commands), dict(os.environ))
    assert not passed
    assert "FAILED\n```\nbroken" in section
    assert "timed out" in section


def test_a_run_can_start_from_any_stage_and_keeps_the_earlier_results(tmp_path, monkeypatch):
    started = []

    def run(stage, environment):
        started.append((stage.name, (tmp_path / "report.md").exists()))
        return True, f"## {stage.name}"

    (tmp_path / "1-parity.md").write_text("## from the first run")
    monkeypatch.setattr(gpu_check, "run_stage", run)
    monkeypatch.setattr(sys, "argv", ["", "--rehearse", "--out", str(tmp_path), "--start", "operators"])
    assert gpu_check.main() == 0
    assert started == [("build", False), ("operators", True), ("sanitizer", True)]
    assert "## build\n## from the first run\n## operators" in (tmp_path / "report.md").read_text()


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
    report = tmp_path / "report.md"
    status = subprocess.call([sys.executable, "-m", "bench.gpu_check", "--rehearse", "--out", tmp_path], cwd=ROOT)
    assert status == 0, report.read_text()
    assert report.read_text().count(": passed in ") == 8
    assert "stock, compiled and graphed" in report.read_text()
