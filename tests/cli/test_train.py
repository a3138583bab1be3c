import json
import shutil
import subprocess
import sys

import filelock
import pytest
import torch

from t2t.inference.pytorch.loading import load_model
from t2t.model.table_to_text import TableToText
from tests.tiny import TINY_FLAGS, assert_same_run


@pytest.fixture
def train(t2t, box_folder, tmp_path):
    return lambda *flags, out="run", data=box_folder, status=0: t2t(
        "train", data, "--out", tmp_path / out, *TINY_FLAGS, *flags, status=status
    )


def test_a_run_names_its_back_end_and_writes_a_whole_folder(train, tmp_path):
    assert "Back end: cpu (" in train("--epochs", 2).err
    written = {path.name for path in (tmp_path / "run").glob("[!.]*")}
    assert written == {
        "config.json",
        "vocabulary.json",
        "model.safetensors",
        "last.safetensors",
        "metrics.jsonl",
        "metrics.png",
    }
    log = [json.loads(line) for line in (tmp_path / "run" / "metrics.jsonl").read_text().splitlines()]
    assert [entry["step"] for entry in log] == [6, 12]
    assert log[1]["valid_loss"] < log[0]["valid_loss"]


def test_a_resumed_run_equals_an_unbroken_one(train, tmp_path):
    flags = "--dropout", 0.2, "--validate-every", 4
    train(*flags, "--max-steps", 16, out="whole")
    train(*flags, "--max-steps", 8)
    train(*flags, "--max-steps", 16, "--resume")
    assert_same_run(tmp_path / "whole", tmp_path / "run")


def test_an_earlier_run_is_never_overwritten_unasked(train):
    train("--max-steps", 1)
    assert "holds an earlier run" in train("--max-steps", 1, status=2).err
    train("--max-steps", 1, "--overwrite")


def test_two_runs_cannot_write_one_folder(train, tmp_path):
    (tmp_path / "run").mkdir()
    with filelock.FileLock(tmp_path / "run" / ".lock"):
        assert "Another run is writing" in train(status=2).err


def test_resuming_refuses_other_settings_or_data(train, box_folder):
    train("--max-steps", 1)
    assert "--hidden-size was 20 and is now 21" in train("--resume", "--hidden-size", 21, status=2).err
    assert "the data has changed" in train("--resume", "--valid", box_folder / "test.box", status=2).err


def test_a_saved_configuration_repeats_a_run(train, t2t, box_folder, tmp_path):
    train("--max-steps", 3, "--seed", 5)
    t2t("train", box_folder, "--config", tmp_path / "run" / "config.json", "--out", tmp_path / "again")
    assert_same_run(tmp_path / "again", tmp_path / "run")


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_good_weights(train, tmp_path, monkeypatch):
    forward, factors = TableToText.forward, iter([1, 1, torch.nan] + [1] * 99)
    monkeypatch.setattr(TableToText, "forward", lambda *x: {"text": forward(*x)["text"] * next(factors)})
    assert "not finite at step 3" in train(status=2).err
    monkeypatch.undo()
    train("--max-steps", 2, "--validate-every", 0, out="two")
    torch.testing.assert_close(load_model(tmp_path / "run").state_dict(), load_model(tmp_path / "two").state_dict())


def test_too_few_tables_need_validation_turned_off(train, box_folder):
    assert "too few tables" in train(data=box_folder / "test.box", status=2).err
    train("--validate-every", 0, "--max-steps", 1, data=box_folder / "test.box")


def test_rows_without_a_text_are_skipped_and_counted(train, box_folder, tmp_path):
    data = shutil.copytree(box_folder, tmp_path / "data")
    for suffix, lines in {"box": "a:b\n\n", "summary": "\nlonely\n"}.items():
        with (data / f"train.{suffix}").open("a") as file:
            file.write(lines)
    assert "1 row without a text and 1 row with an empty table" in train("--max-steps", 1, data=data).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--preset", "nope"], "no preset named"),
        (["--dropout", 1], "below 1"),
        (["--attention", "triple"], "must be one of"),
        (["--backend", "gpu"], "no back end named"),
        (["--device", "tpu"], "not available"),
    ],
)
def test_a_bad_flag_gets_one_line(train, flags, message):
    [line] = train(*flags, status=2).err.splitlines()
    assert message in line


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "t2t", "train", "--help"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--hidden-size" in printed.stdout
    assert "torch" not in printed.stderr
