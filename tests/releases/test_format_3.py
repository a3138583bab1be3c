"""A folder of format version 3, with one line of its phrasebook reworded. Never write it again; add a migration."""

import json
import shutil
from pathlib import Path

import pytest

import t2t as api
from t2t.formats.tensors import read_tensors

HERE = Path(__file__).parent
FOLDER = HERE / "format-3" / "planned"


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_model_writes_what_it_wrote(backend):
    expected = [json.loads(line) for line in (FOLDER / "expected.jsonl").read_text("utf-8").splitlines()]
    results = api.load(FOLDER, backend=backend, device="cpu").generate(HERE / "format-2" / "unseen.csv")
    assert [(each.text, each.omitted) for each in results] == [(row["text"], row["omitted"]) for row in expected]
    assert [each.score for each in results] == pytest.approx([row["score"] for row in expected], abs=1e-3)


def test_a_checkpoint_resumes_where_it_stopped_and_keeps_the_edit(t2t, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "run")
    steps = int(read_tensors(folder / "last.safetensors").tensors["adam.steps"])
    data = HERE / "format-2" / "shop.csv"
    t2t("train", data, "--out", folder, "--resume", "--epochs", 1000, "--max-steps", steps + 2)
    *_, before, after = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    assert (before["step"], after["step"]) == (steps, steps + 2)
    assert after["valid_loss"] == pytest.approx(before["valid_loss"], rel=0.05)
    assert (folder / "phrasebook.toml").read_bytes() == (FOLDER / "phrasebook.toml").read_bytes()
