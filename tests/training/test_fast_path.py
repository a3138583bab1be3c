"""Training compares the fast paths with the exact one, and generation takes the fastest that passed."""

import json
import pickle
import random
import shutil

import pytest

import t2t as api
from t2t.config.hardware import Hardware
from t2t.config.presets import preset_settings
from t2t.config.settings import Settings
from t2t.formats.tensors import read_tensors
from t2t.inference.loading import load_engine
from t2t.model.placement import Placement
from t2t.training import fast_path
from t2t_kernels import extension
from tests.tiny import write_csv

SETTINGS = {"preset": "structure-aware", "word_size": 16, "hidden_size": 128, "learning_rate": 0.01, "max_length": 12}


def rows(count, seed):
    """Thousands of rare words, and texts that are quickly learned."""
    draw = random.Random(seed)
    tables = [
        {"kind": f"k{draw.randrange(8)}", "tags": " ".join(f"w{draw.randrange(9000)}" for _ in range(8))}
        for _ in range(count)
    ]
    return [table | {"text": f"this one is a {table['kind']} ."} for table in tables]


@pytest.fixture(scope="module")
def trained_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fast")
    api.fit(rows(1500, 0), out=folder, valid=rows(60, 1), epochs=1, device="cpu", **SETTINGS)
    return folder


@pytest.fixture
def folder(trained_folder, tmp_path):
    return shutil.copytree(trained_folder, tmp_path / "model")


def path_of(folder, precision="auto"):
    return load_engine(folder, Hardware("cpu", "cpu", precision)).describe().rpartition("), ")[2]


def test_generate_takes_the_path_that_passed_and_evaluate_the_exact_one(t2t, folder, tmp_path):
    [trial] = json.loads(read_tensors(folder / "fast.safetensors").metadata["trials"])
    assert (trial["precision"], trial["screened"], trial["tables"], trial["passed"]) == ("int8", True, 60, True)
    sheet = write_csv(tmp_path / "rows.csv", rows(20, 2))
    fast, exact = (t2t("generate", folder, sheet, "--device", "cpu", *flags) for flags in ((), ("--precision", "fp32")))
    assert "screened int8" in fast.err
    assert "float32" in exact.err
    assert fast.out == exact.out
    assert "float32" in t2t("evaluate", sheet, "--model", folder, "--resamples", 0).err


def test_a_screened_text_depends_on_neither_its_batch_nor_a_pickle(folder):
    model, unseen = api.load(folder, device="cpu"), rows(20, 2)
    together = model.generate(unseen, beam=3)
    alone = [pickle.loads(pickle.dumps(model)).generate([row], beam=3)[0] for row in unseen]
    assert [result.text for result in alone] == [result.text for result in together]
    assert [result.score for result in alone] == pytest.approx([result.score for result in together], abs=1e-4)


def test_a_record_does_not_outlive_its_weights(folder):
    record = (folder / "fast.safetensors").read_bytes()
    api.fit(rows(1500, 0), out=folder, overwrite=True, max_steps=1, validate_every=0, device="cpu", **SETTINGS)
    assert not (folder / "fast.safetensors").exists()
    (folder / "fast.safetensors").write_bytes(record)
    assert path_of(folder) == "float32 on cpu"


def test_a_path_that_failed_is_taken_only_when_it_is_named(folder, monkeypatch):
    monkeypatch.setattr(fast_path, "LEAST_IDENTICAL", 1.1)
    api.fit(rows(1500, 0), out=folder, valid=rows(60, 1), epochs=1, resume=True, device="cpu", **SETTINGS)
    assert len(json.loads(read_tensors(folder / "fast.safetensors").metadata["trials"])) == len(fast_path.PATHS)
    assert path_of(folder) == "float32 on cpu"
    assert path_of(folder, "int8").startswith("int8")


def test_a_phrasebook_chooses_exactly(people_model):
    assert path_of(people_model) == "float32 on cpu"


@pytest.mark.parametrize(
    ("instructions", "preset", "hidden_size", "asked", "taken"),
    [
        ("amx", "default", 128, "auto", "bf16"),
        ("amx", "default", 64, "auto", "auto"),
        ("amx", "default", 128, "fp32", "fp32"),
        ("amx", "structure-aware", 500, "auto", "auto"),
        ("emulated", "default", 128, "auto", "auto"),
    ],
)
def test_only_default_takes_bfloat16_by_itself(monkeypatch, instructions, preset, hidden_size, asked, taken):
    monkeypatch.setattr(extension.library(), "bfloat16_choice", lambda: instructions)
    settings = Settings().updated(preset_settings(preset) | {"hidden_size": hidden_size})
    assert Placement(Hardware("cpu", "cpu", asked)).for_training(settings).hardware.precision == taken
