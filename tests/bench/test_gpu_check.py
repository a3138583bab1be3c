import os
import subprocess
import sys

import pytest

from bench.gpu_check import ROOT, Stage, run_stage, stages


def test_the_stages_limits_add_up_to_under_eight_minutes(tmp_path):
    assert sum(stage.seconds for stage in stages(False, tmp_path, None)) < 8 * 60


def test_a_stage_reports_failures_and_is_stopped_at_its_limit():
    commands = [
        [sys.executable, "-c", program] for program in ("raise SystemExit('broken')", "import time; time.sleep(600)")
    ]
    passed, section = run_stage(Stage("trial", 3, commands), dict(os.environ))
    assert not passed
    assert "FAILED\n```\nbroken" in section
    assert "timed out" in section


def test_every_stage_passes_in_a_rehearsal(tmp_path, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # pytest-benchmark would turn itself off in the stages
    report = tmp_path / "report.md"
    status = subprocess.call([sys.executable, "-m", "bench.gpu_check", "--rehearse", "--report", report], cwd=ROOT)
    assert status == 0, report.read_text()
    assert report.read_text().count(": passed in ") == 7
    assert "stock, compiled and graphed" in report.read_text()
