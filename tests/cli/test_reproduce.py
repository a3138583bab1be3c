import json
import shutil

import pytest

from t2t.experiments.paper_tables import TABLES
from tests.tiny import SIZE_FLAGS


@pytest.fixture
def reproduce(t2t, box_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("t2t.training.run_folder.RunFolder.plot", lambda *arguments: None)  # most of a toy run's time
    flags = box_folder, "--out", tmp_path, *SIZE_FLAGS, "--epochs", 2, "--max-length", 8
    return lambda table, *more, status=0: t2t("reproduce", table, *flags, *more, status=status)


def test_every_row_of_every_table_learns_and_is_scored(reproduce, tmp_path):
    printed = reproduce("all", "--seeds", 1)
    rows = {row.name: row for table in TABLES.values() for row in table.rows}
    assert printed.err.count("== ") == len(rows)
    assert printed.out.count("not the whole of WikiBio") == len(list(tmp_path.glob("table-*.png"))) == 7
    for row in rows.values():
        run = tmp_path / row.trained_as / "seed-0"
        log = list(map(json.loads, (run / "metrics.jsonl").read_text().splitlines()))
        assert len(log) == 1 if row.name.endswith("kn") else log[1]["loss"] < log[0]["loss"]
        assert row.published.keys() <= json.loads(min(run.glob("scores-*.json")).read_text())["scores"].keys()


def test_finished_runs_are_kept_and_the_rest_are_done(reproduce, tmp_path):
    flags = "--seeds", 2, "--rows", "flat+shuffled"
    whole = reproduce("2.9", *flags).out
    assert "±" in whole
    configs = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("*/*/config.json"))]
    assert [(config["seed"], config["shuffle_records"]) for config in configs] == [(0, 0), (1, 1)]
    shutil.rmtree(tmp_path / "flat+shuffled" / "seed-1")
    assert "1 of 2 runs to do" in reproduce("2.9", *flags, "--dry-run").out
    again = reproduce("2.9", *flags)
    assert (again.out, again.err.count("== ")) == (whole, 1)


def test_a_configuration_becomes_a_row(reproduce, tmp_path):
    (tmp_path / "mine.json").write_text('{"attention": "additive"}')
    assert "| added-mine |" in reproduce("1.3", "--seeds", 1, "--rows", "seq2seq", "--add", tmp_path / "mine.json").out


def test_an_unknown_row_lists_the_known_ones(reproduce):
    assert "seq2seq-field" in reproduce("1.3", "--rows", "flat", status=2).err


def test_a_configuration_applies_to_every_row_but_cannot_change_which_it_is(reproduce, tmp_path):
    (tmp_path / "all.json").write_text('{"attention": "additive", "dropout": 0.25, "epochs": 9}')
    printed = reproduce("1.3", "--seeds", 1, "--rows", "seq2seq", "--config", tmp_path / "all.json")
    assert "each row keeps its own attention" in printed.err
    assert "| bleu | omitted_values | unsupported_values |" in printed.out
    config = json.loads((tmp_path / "seq2seq" / "seed-0" / "config.json").read_text())
    assert (config["attention"], config["dropout"], config["epochs"]) == ("word", 0.25, 2)
