import os
import subprocess
import sys

import pytest

from bench.gpu_check import run_stage
from bench.gpu_stages import ROOT, Stage, Stages


def test_the_stages_limits_add_up_to_under_eight_minutes(tmp_path):
    assert sum(stage.seconds for stage in Stages(False, tmp_path, None).in_order()) < 8 * 60


def test_the_hardware_run_has_the_cases_that_only_hardware_can_show(tmp_path):
    stages = {stage.name: stage for stage in Stages(False, tmp_path, None).in_order()}
    assert dict(stages["compute-sanitizer"].variables) == {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    commands = "\n".join(" ".join(command) for stage in stages.values() for command in stage.commands)
    for wanted in (
        "--validations 40",
        "--preset default",
        "--preset hierarchical",
        "launches and bf16",
        "triton-float16",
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


@pytest.mark.slow_simulation
def test_every_stage_passes_in_a_rehearsal(tmp_path, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # pytest-benchmark would turn itself off in the stages
    report = tmp_path / "report.md"
    status = subprocess.call([sys.executable, "-m", "bench.gpu_check", "--rehearse", "--report", report], cwd=ROOT)
    assert status == 0, report.read_text()
    assert report.read_text().count(": passed in ") == 8
    assert "stock, compiled and graphed" in report.read_text()
