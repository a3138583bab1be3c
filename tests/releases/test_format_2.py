"""Folders of format version 2, which added planning. Never write them again; add a migration."""

import json
import shutil
from pathlib import Path

import pytest

import t2t as api
from t2t.formats.tensors import read_tensors
from tests import shop

HERE = Path(__file__).parent / "format-2"


def expected(name):
    return [json.loads(line) for line in (HERE / name / "expected.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_an_unplanned_model_writes_what_it_wrote(backend):
    results = api.load(HERE / "unplanned", backend=backend, device="cpu").generate(HERE / "unseen.csv")
    assert [(each.text, each.omitted) for each in results] == [
        (row["text"], row["omitted"]) for row in expected("unplanned")
    ]
    assert [each.score for each in results] == pytest.approx([row["score"] for row in expected("unplanned")], abs=1e-3)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("name", ["planned", "rehearsed"])
def test_a_planned_model_says_every_fact(name, backend):
    rows = shop.undescribed(shop.catalogue(shop.english, 50, seed=3))
    results = api.load(HERE / name, backend=backend, device="cpu").generate(rows)
    for row, result in zip(rows, results, strict=True):
        for value in (row["name"], row["kind"], row["material"], row["price"], *row["colours"].split(", ")):
            assert value.lower() in result.text.lower()
        assert ("can stay" if row["outdoor"] == "true" else "can not stay") in result.text
        assert ("packs flat" in result.text) == (row["folding"] == "yes")
        assert not result.flagged


def test_a_planned_model_that_stored_no_runs_is_asked_for_its_sentences(tmp_path):
    saved = {"familiarity": {"tokens": [], "runs": []}, "orderings": []}
    rows = shop.catalogue(shop.spanish, 60)
    api.fit(
        [
            {key: row[key] for key in ("nombre", "precio")} | {"text": f"{row['nombre']} cuesta {row['precio']} euros."}
            for row in rows
        ],
        out=tmp_path,
        fewest_examples=1000,
        hidden_size=64,
    )
    old = json.loads((HERE / "planned" / "vocabulary.json").read_text("utf-8"))["planning"]
    saved["planner"] = {"rates": {"nombre": 1, "precio": 1}, "manners": {}}
    vocabulary = json.loads((tmp_path / "vocabulary.json").read_text("utf-8")) | {
        "planning": old | saved,
        "phrasebook": None,
    }
    (tmp_path / "vocabulary.json").write_text(json.dumps(vocabulary), "utf-8")
    assert api.load(tmp_path).generate([{"nombre": "Sol", "precio": "9"}])[0].text == "Sol cuesta 9 euros."


@pytest.mark.parametrize("name", ["planned", "rehearsed", "grounded"])
def test_opening_keeps_the_weights_and_changes_no_file(name, tmp_path):
    folder = shutil.copytree(HERE / name, tmp_path / name)
    model = api.load(folder)
    assert any(result.text for result in model.generate(HERE / "unseen.csv"))
    saved = read_tensors(folder / "model.safetensors").tensors
    assert all(saved[key].equal(weights) for key, weights in model.module.state_dict().items())
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        path.name: path.read_bytes() for path in (HERE / name).iterdir()
    }


@pytest.mark.parametrize("name", ["planned", "rehearsed", "grounded"])
def test_a_checkpoint_resumes_where_it_stopped(t2t, tmp_path, name):
    folder = shutil.copytree(HERE / name, tmp_path / "run")
    saved = read_tensors(folder / "last.safetensors").tensors
    steps = int(saved["adam.steps"])
    t2t("train", HERE / "shop.csv", "--out", folder, "--resume", "--epochs", 1000, "--max-steps", steps + 2)
    *_, before, after = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    assert (before["step"], after["step"]) == (steps, steps + 2)
    for key, weights in read_tensors(folder / "last.safetensors").tensors.items():
        assert key.startswith("adam.") or (weights - saved[key]).abs().max() < 0.01
    assert (folder / "phrasebook.toml").exists() == (name != "grounded")
    assert name != "grounded" or after["valid_loss"] == pytest.approx(before["valid_loss"], rel=0.05)
    assert api.load(folder).generate(HERE / "unseen.csv")[0].text
