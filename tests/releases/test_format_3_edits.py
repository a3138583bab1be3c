"""Folders of format version 3 whose phrasebooks were edited by hand. Never write them again; add a migration.

Between them they have every key of the file and every option of a slot. `expected.json` has the texts that their
release wrote for the `unseen` rows, in which an empty one was held back.

    tents     English and HTML, with two further texts, and the state for resuming
    meubles   French: genders, elision, line breaks and formats of numbers
    hrnky     Czech: plural classes and inflected forms. It was edited before and after --start-from.
    people    open-ended tables
"""

import json
import shutil
from pathlib import Path

import pytest

import t2t as api
from t2t.formats.tensors import read_tensors
from tests.releases.folders import files_in
from tests.tiny import read_csv

HERE = Path(__file__).parent / "format-3"
NAMES = "tents", "meubles", "hrnky", "people"
EXPECTED = {name: json.loads((HERE / name / "expected.json").read_text("utf-8")) for name in NAMES}
# Rows of `unseen`, as a spreadsheet numbers them, that an edit holds back, and that the `later` texts free.
BLOCKED = {"tents": [3, 21], "meubles": [3, 9, 10, 12]}
ANSWERED = {"tents": {34: "Light padding suits cool nights."}, "meubles": {16: "est une commode"}}


def rows_of(name, kind):
    return next((HERE / name).glob(f"{kind}.*"), None)


def default_texts(name):
    """By text column, which is None for the first."""
    return {call["text_column"]: call["texts"] for call in EXPECTED[name] if not call["options"]}


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("name", "call"),
    [
        pytest.param(name, call, id="-".join(filter(None, [name, call["text_column"], *call["options"]])))
        for name in NAMES
        for call in EXPECTED[name]
    ],
)
def test_a_model_writes_what_it_wrote(name, call, backend):
    model = api.load(HERE / name / "model", backend=backend, device="cpu", text_column=call["text_column"])
    results = model.generate(rows_of(name, "unseen"), **call["options"])
    assert [each.text for each in results] == call["texts"]
    assert all(each.held_back for each in results if not each.text)


def test_every_text_column_is_filled_and_the_folder_is_unchanged(t2t, tmp_path):
    folder = shutil.copytree(HERE / "tents" / "model", tmp_path / "model")
    t2t("generate", folder, rows_of("tents", "unseen"), "--fill", "--out", tmp_path / "filled.csv")
    rows = read_csv(tmp_path / "filled.csv")
    for column, texts in default_texts("tents").items():
        assert [row[column or "description"] for row in rows] == texts
    assert files_in(folder) == files_in(HERE / "tents" / "model")


def test_each_texts_checkpoint_resumes_and_keeps_its_edits(t2t, tmp_path):
    folder = shutil.copytree(HERE / "tents" / "model", tmp_path / "model")
    before = {path: read_tensors(path).tensors for path in folder.rglob("last.safetensors")}
    steps = int(before[folder / "last.safetensors"]["adam.steps"])
    t2t("train", rows_of("tents", "described"), "--out", folder, "--resume", "--epochs", 1000, "--max-steps", steps + 2)
    assert int(read_tensors(folder / "last.safetensors").tensors["adam.steps"]) == steps + 2
    assert len(before) == 3
    for path, saved in before.items():
        for key, weights in read_tensors(path).tensors.items():
            assert key.startswith("adam.") or (weights - saved[key]).abs().max() < 0.01
    assert files_in(folder, "phrasebook.toml") == files_in(HERE / "tents" / "model", "phrasebook.toml")


@pytest.mark.parametrize("name", NAMES)
def test_rows_keep_their_texts_when_more_are_described(t2t, tmp_path, name):
    described, later = rows_of(name, "described"), rows_of(name, "later")
    added = later.read_text("utf-8").splitlines(keepends=True)[later.suffix == ".csv" :] if later else []
    data = tmp_path / described.name
    data.write_text(described.read_text("utf-8") + "".join(added), "utf-8")
    t2t("train", data, "--out", tmp_path / "model", "--start-from", HERE / name / "model")
    for column, texts in default_texts(name).items():
        results = api.load(tmp_path / "model", text_column=column).generate(rows_of(name, "unseen"))
        assert [each.text for each, text in zip(results, texts, strict=True) if text] == list(filter(None, texts))
    results = api.load(tmp_path / "model").generate(rows_of(name, "unseen"))
    assert all(results[row - 2].held_back for row in BLOCKED.get(name, ()))
    assert all(words in results[row - 2].text for row, words in ANSWERED.get(name, {}).items())
    for path, before in files_in(HERE / name / "model", "phrasebook.toml").items():
        assert set(before.splitlines()) <= set((tmp_path / "model" / path).read_bytes().splitlines())
