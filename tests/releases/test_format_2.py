"""Folders of format version 2, which added planning. Never write them again; add a migration."""

import json
import shutil
from pathlib import Path

import pytest

import t2t as api
from t2t.formats.tensors import read_tensors

HERE = Path(__file__).parent / "format-2"


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("name", ["planned", "unplanned"])
def test_a_model_writes_what_it_wrote(name, backend):
    expected = [json.loads(line) for line in (HERE / name / "expected.jsonl").read_text("utf-8").splitlines()]
    results = api.load(HERE / name, backend=backend, device="cpu").generate(HERE / "unseen.csv")
    assert [(result.text, result.omitted) for result in results] == [(row["text"], row["omitted"]) for row in expected]
    assert [result.score for result in results] == pytest.approx([row["score"] for row in expected], abs=1e-3)


def test_a_checkpoint_resumes_where_it_stopped(t2t, tmp_path):
    folder = shutil.copytree(HERE / "planned", tmp_path / "run")
    steps = int(read_tensors(folder / "last.safetensors").tensors["adam.steps"])
    t2t("train", HERE / "shop.csv", "--out", folder, "--resume", "--epochs", 1000, "--max-steps", steps + 2)
    *_, before, after = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    assert (before["step"], after["step"]) == (steps, steps + 2)
    assert after["valid_loss"] == pytest.approx(before["valid_loss"], rel=0.05)
