"""Folders of format version 4, edited by hand. Never write them again; add a migration.

Between them they have every key of `phrasebook.toml`, every function and every relation. `expected.json` has the texts
that their release wrote for the `unseen` rows, in which an empty one was held back.

    kettles    no network, with a further text and a description that was typed in `review`
    written    a phrasebook alone
    furniture  a phrasebook in HTML, a network, and the state for resuming
    people     paper 2's model on rows that keep their own order, and the state for resuming
    muon       paper 1's model with copying on the same rows, and Muon's state for resuming
"""

import json
import shutil
from pathlib import Path

import pytest

import t2t as api
from t2t.formats.tensors import read_tensors
from tests.releases.folders import files_in
from tests.tiny import read_csv

HERE = Path(__file__).parent / "format-4"
WITH_NETWORK = "furniture", "people", "muon"
NAMES = "kettles", "written", *WITH_NETWORK
EXPECTED = {name: json.loads((HERE / name / "expected.json").read_text("utf-8")) for name in NAMES}


def rows_of(name, kind):
    return next((HERE / name).glob(f"{kind}.*"))


def default_texts(name, column=None):
    return next(call["texts"] for call in EXPECTED[name] if (call["text_column"], call["options"]) == (column, {}))


@pytest.mark.parametrize(
    ("name", "call", "backend"),
    [
        pytest.param(name, call, backend, id="-".join([name, call["text_column"] or "", *call["options"], backend]))
        for name in NAMES
        for call in EXPECTED[name]
        for backend in (["cpu", "reference"] if name in WITH_NETWORK else ["cpu"])
    ],
)
def test_a_model_writes_what_it_wrote(name, call, backend):
    hardware = {"backend": backend, "device": "cpu", "precision": "fp32"}
    model = api.load(HERE / name / "model", text_column=call["text_column"], **hardware)
    results = model.generate(rows_of(name, "unseen"), **call["options"])
    assert [each.text for each in results] == call["texts"]
    assert all(each.held_back for each in results if not each.text)


def test_filling_writes_the_typed_description_and_leaves_the_folder_unchanged(t2t, tmp_path):
    folder = shutil.copytree(HERE / "kettles" / "model", tmp_path / "model")
    t2t("generate", folder, rows_of("kettles", "unseen"), "--fill", "--out", tmp_path / "filled.csv")
    rows = read_csv(tmp_path / "filled.csv")
    assert [row["description"] for row in rows] == ["Our plainest kettle, at £47.", *default_texts("kettles")[1:]]
    assert [row["title"] for row in rows] == default_texts("kettles", "title")
    assert files_in(folder) == files_in(HERE / "kettles" / "model")


@pytest.mark.parametrize("name", WITH_NETWORK)
def test_a_checkpoint_resumes_where_it_stopped_and_keeps_the_edits(t2t, tmp_path, name):
    folder = shutil.copytree(HERE / name / "model", tmp_path / "model")
    steps = int(read_tensors(folder / "last.safetensors").tensors["adam.steps"])
    t2t("train", rows_of(name, "described"), "--out", folder, "--resume", "--max-steps", steps + 2)
    *_, before, after = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    assert (before["step"], after["step"]) == (steps, steps + 2)
    assert after["valid_loss"] == pytest.approx(before["valid_loss"], rel=0.05)
    assert files_in(folder, "phrasebook.toml") == files_in(HERE / name / "model", "phrasebook.toml")


def test_resuming_without_a_network_keeps_the_edits_and_the_typed_description(t2t, tmp_path):
    folder = shutil.copytree(HERE / "kettles" / "model", tmp_path / "model")
    t2t("train", rows_of("kettles", "described"), "--out", folder, "--resume")
    for name in ("phrasebook.toml", "descriptions.json"):
        assert files_in(folder, name) == files_in(HERE / "kettles" / "model", name)
    assert [each.text for each in api.load(folder).generate(rows_of("kettles", "unseen"))] == default_texts("kettles")


@pytest.mark.parametrize("name", ["kettles", "furniture"])
def test_going_on_keeps_every_text_and_edit(t2t, tmp_path, name):
    old, new = HERE / name / "model", tmp_path / "model"
    t2t("train", rows_of(name, "described"), "--out", new, "--start-from", old)
    results = api.load(new).generate(rows_of(name, "unseen"))
    texts = default_texts(name)
    assert [each.text for each, text in zip(results, texts, strict=True) if text] == list(filter(None, texts))
    for path, before in files_in(old, "phrasebook.toml").items():
        assert set(before.splitlines()) <= set((new / path).read_bytes().splitlines())
    assert files_in(new, "descriptions.json") == files_in(old, "descriptions.json")
