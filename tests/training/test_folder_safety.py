"""No command loses a model or a user's file, and no damaged model is used in silence."""

import os
import shutil
import stat

import pytest
import torch

import t2t as api
from t2t.formats.tensors import read_tensors, write_tensors
from tests.tiny import TINY, TINY_FLAGS


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


def test_resuming_without_the_state_is_refused(t2t, model, box_folder):
    (model / "last.safetensors").unlink()
    before = contents(model)
    assert "--start-from" in t2t("train", box_folder, "--out", model, "--resume", status=2).err
    assert contents(model) == before


def test_the_old_model_stays_until_the_new_one_is_whole(t2t, model, box_folder):
    (model / "notes.txt").write_text("mine")
    before = contents(model)
    command = "train", box_folder, "--out", model, *TINY_FLAGS, "--overwrite", "--max-steps", 6
    assert "not finite" in t2t(*command, "--learning-rate", 1e38, status=2).err
    assert contents(model) == before
    t2t(*command, "--hidden-size", 8)
    assert api.load(model).module.settings.hidden_size == 8
    assert {path.name for path in model.iterdir()} - {".lock"} == before.keys()


@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--resume"]])
@pytest.mark.parametrize("name", ["config.json", "vocabulary.json", "metrics.jsonl", "metrics.png"])
def test_a_users_own_file_is_never_replaced(t2t, box_folder, tmp_path, name, flags):
    (tmp_path / name).write_text("{}")
    assert name in t2t("train", box_folder, "--out", tmp_path, *flags, status=2).err
    assert contents(tmp_path) == {name: b"{}"}


def test_every_file_follows_the_umask_and_the_log_reaches_tensorboard(t2t, box_folder, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    before = os.umask(0o007)
    try:
        t2t(
            "train", box_folder, "--out", tmp_path / "m", *TINY_FLAGS, "--max-steps", 2, "--tensorboard", tmp_path / "t"
        )
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "m").glob("[!.]*")} == {0o660}
    assert [event.step for event in EventAccumulator(str(tmp_path / "t")).Reload().Scalars("valid/loss")] == [2]


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_weight_that_is_not_finite_is_refused(model, backend, bad):
    weights = read_tensors(model / "model.safetensors").tensors
    weights["mix.weight"][1, 2] = bad
    write_tensors(model / "model.safetensors", weights)
    with pytest.raises(api.InputError, match=r"mix\.weight is not finite"):
        api.load(model, backend=backend)


class Mine(api.TableToText):
    pass


def test_a_subclasss_folder_names_its_class(box_folder, tmp_path, caplog):
    api.fit(box_folder, out=tmp_path, preset="structure-aware", model_class=Mine, max_steps=1, **TINY)
    assert "Mine" not in caplog.text
    api.load(tmp_path)
    assert "test_folder_safety.Mine" in caplog.text
