"""Folders of format version 1, which every later release must open. Never write them again; add a migration."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import t2t as api
from t2t.config.merging import choose_settings
from t2t.config.migration import LATER_SETTINGS
from t2t.config.settings import Settings
from t2t.formats.tensors import read_tensors

HERE = Path(__file__).parent
FOLDERS = sorted((HERE / "format-1").iterdir())


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_model_writes_what_it_wrote(folder, backend):
    expected = [json.loads(line) for line in (folder / "expected.jsonl").read_text("utf-8").splitlines()]
    results = api.load(folder, backend=backend, device="cpu").generate(HERE / "unseen.csv")
    assert [result.text for result in results] == [row["text"] for row in expected]
    assert [result.score for result in results] == pytest.approx([row["score"] for row in expected], abs=1e-3)


def test_a_checkpoint_resumes_where_it_stopped(t2t, tmp_path):
    folder = shutil.copytree(HERE / "format-1" / "default", tmp_path / "run")
    steps = int(read_tensors(folder / "last.safetensors")[0]["adam.steps"])
    t2t("train", HERE / "people.csv", "--out", folder, "--resume", "--epochs", 1000, "--max-steps", steps + 2)
    *_, before, after = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    assert (before["step"], after["step"]) == (steps, steps + 2)
    assert after["valid_loss"] == pytest.approx(before["valid_loss"], rel=0.05)


def test_the_names_that_the_user_docs_show_are_all_still_there():
    import t2t_kernels

    released = json.loads((HERE / "names.json").read_text())
    for module in (api, t2t_kernels):
        assert set(released[module.__name__]) <= {name for name in module.__all__ if hasattr(module, name)}


def test_a_model_omits_nothing():
    assert not any(result.omitted for result in api.load(HERE / "format-1" / "default").generate(HERE / "unseen.csv"))


@pytest.mark.parametrize("preset", [None, "default", "hierarchical"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_later_settings_do_not_leak_into_a_configuration(folder, preset):
    saved = json.loads((folder / "config.json").read_text())
    assert set(asdict(Settings())) - set(saved) == set(LATER_SETTINGS)
    defaults = {name: getattr(Settings, name) for name in LATER_SETTINGS}
    if folder.name == "hierarchical":
        defaults |= {"autoencoder_attends": False, "multilabel_per_record": False}
    assert defaults.items() <= choose_settings(preset, folder / "config.json", {}, None).items()
    assert defaults.items() <= choose_settings(preset, None, {}, folder).items()
