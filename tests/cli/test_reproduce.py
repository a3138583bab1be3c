import html
import json
import re
import shutil

import pytest

from t2t.data.builtin import invented_people
from t2t.experiments.paper_tables import TABLES
from t2t.formats.json_rows import write_json_lines
from tests.tiny import SIZE_FLAGS, read_csv


@pytest.fixture
def reproduce(t2t, box_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("t2t.training.run_folder.RunFolder.plot", lambda *arguments: None)  # most of a toy run's time
    flags = "--out", tmp_path, *SIZE_FLAGS, "--epochs", 2, "--max-length", 8
    return lambda table, *more, data=box_folder, status=0: t2t("reproduce", table, data, *flags, *more, status=status)


@pytest.fixture
def two_splits(tmp_path_factory):
    """Its validation rows are the ones to score, and have a column that training lacks."""
    folder = tmp_path_factory.mktemp("two")
    write_json_lines(folder / "train.jsonl", invented_people(40))
    write_json_lines(folder / "valid.jsonl", [row | {"pet": "<script>cat"} for row in invented_people(7, seed=1)])
    return folder


def figures(path):
    """By row. The file begins with a byte-order mark, and a negative number is no formula."""
    return {line.pop(next(iter(line))): line for line in read_csv(path)}


def test_every_row_of_every_table_learns_and_is_scored(reproduce, tmp_path):
    printed = reproduce("all", "--seeds", 1)
    rows = {row.name: row for table in TABLES.values() for row in table.rows}
    assert printed.err.count("== ") == len(rows)
    assert printed.out.count("not the whole of WikiBio") == len(list(tmp_path.glob("table-*.png"))) == len(TABLES)
    assert "Table 1: the corpus" in printed.out
    for row in rows.values():
        run = tmp_path / row.trained_as / "seed-0"
        log = list(map(json.loads, (run / "metrics.jsonl").read_text().splitlines()))
        assert len(log) == 1 if row.name.endswith("kn") else log[1]["loss"] < log[0]["loss"]
        assert row.published.keys() <= json.loads(min(run.glob("*scores-*.json")).read_text())["scores"].keys()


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


def test_paper_2_takes_five_seeds(reproduce):
    assert "5 of 5 runs" in reproduce("2.4", "--rows", "flat", "--dry-run").out
    assert "3 of 3 runs" in reproduce("1.3", "--rows", "seq2seq", "--dry-run").out


def test_the_statistics_of_a_corpus(reproduce, tmp_path_factory):
    folder = tmp_path_factory.mktemp("counted")
    for split in ("train", "test"):
        (folder / f"{split}.box").write_text("name_1:ann\tname_2:lee\tjob_1:poet\timage:<none>\nname_1:bo\n")
        (folder / f"{split}.summary").write_text("ann lee is ann .\nbo knows lee\n")
    assert "| train.box | 2 | 4.0 | 2.0 | 2.0 | 1.5 |" in reproduce("1.1", data=folder).out


def test_brackets_hold_the_difference_from_the_baseline(reproduce, tmp_path):
    printed = reproduce("1.4", "--seeds", 1, "--rows", "seq2seq,seq2seq+shuffled").out
    assert "| 40.04 (-2.02) | 36.85 (-1.21) |" in printed
    natural, shuffled = figures(tmp_path / "table-1.4.csv").values()
    difference = float(shuffled["chrf"]) - float(natural["chrf"])
    assert float(shuffled["chrf_difference"]) == pytest.approx(difference, abs=0.016)
    assert f"{shuffled['chrf']} ({float(shuffled['chrf_difference']):+.2f})" in printed


def test_a_sweep_shares_one_model_overrides_a_flag_and_never_sees_the_test_split(reproduce, tmp_path):
    assert "scored on valid.box" in reproduce("1.beams", "--seeds", 1, "--beam", 4).out
    [run] = tmp_path.glob("*/seed-*")
    assert {path.name for path in run.glob("*.txt")} == {f"valid-texts-beam-{beam}.txt" for beam in range(1, 11)}


def test_the_kept_texts_give_the_scores_and_stand_side_by_side(reproduce, t2t, two_splits, tmp_path):
    printed = reproduce("2.4", "--seeds", 1, "--rows", "flat,two-level", data=two_splits)
    assert "'pet'. It is read as an unknown field" in printed.err
    assert "by its name" not in printed.err
    kept = tmp_path / "flat" / "seed-0" / "texts-beam-1.txt"
    scores = json.loads(t2t("evaluate", two_splits, "--predictions", kept, "--json").out)
    assert f"{scores['chrf']:.2f}" == figures(tmp_path / "table-2.4.csv")["flat"]["chrf"]
    page = (tmp_path / "table-2.4.html").read_text("utf-8")
    assert "<script" not in page
    assert (
        list(map(html.unescape, re.findall("<th>flat</th><td>(.*?)</td>", page)))
        == kept.read_text("utf-8").splitlines()
    )
    assert page.count("<th>two-level</th>") == page.count("<th>reference</th>") == 7


def test_a_search_is_decided_on_training_rows_and_its_winner_gets_the_seeds(reproduce, two_splits, tmp_path):
    (tmp_path / "grid.json").write_text('{"learning_rate": [0.0, 0.03]}')
    flags = "--seeds", 2, "--rows", "flat", "--search", tmp_path / "grid.json", "--epochs", 15
    assert "3 of 3 runs" in reproduce("2.4", *flags, "--dry-run", data=two_splits).out
    printed = reproduce("2.4", *flags, data=two_splits)
    assert set(re.findall(r"(\d+) to train on, (\d+) to validate on", printed.err)) == {("36", "4")}
    assert figures(tmp_path / "table-2.4.csv")["flat"]["learning_rate"] == "0.03"
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*/*.txt")) == [
        "flat+learning_rate=0.0/seed-0/valid-texts-beam-1.txt",
        "flat+learning_rate=0.03/seed-0/texts-beam-1.txt",
        "flat+learning_rate=0.03/seed-0/valid-texts-beam-1.txt",
        "flat+learning_rate=0.03/seed-1/texts-beam-1.txt",
    ]
    assert "0 of 3 runs" in reproduce("2.4", *flags, "--dry-run", data=two_splits).out


@pytest.mark.parametrize(
    ("grid", "flags", "message"),
    [
        ('{"learning_rate": 0.1}', (), "must be a list"),
        ('{"rate": [0.1]}', (), "no setting named 'rate'"),
        ('{"dropout": [0, 2]}', (), "--dropout must be"),
        ('{"encoder": ["flat"]}', (), "cannot be searched"),
        ('{"dropout": [0, 0.1]}', ("--validate-every", 0), "no validation rows to spare"),
    ],
)
def test_a_bad_search_is_refused_before_any_run(reproduce, two_splits, tmp_path, grid, flags, message):
    (tmp_path / "grid.json").write_text(grid)
    assert message in reproduce("2.4", "--search", tmp_path / "grid.json", *flags, data=two_splits, status=2).err
    assert not list(tmp_path.glob("*/seed-*"))
