import numpy as np
import pytest

from bench.claims import CLAIMS, COMBINATIONS, ROWS, WITH_POSITIONS, Trial, paired_test
from t2t.config.hardware import Hardware
from t2t.data.builtin import invented_people
from t2t.experiments.reproduction import Reproduction
from t2t.experiments.rows import row_named
from t2t.formats.json_rows import write_json_lines
from t2t.model.placement import Placement
from tests.tiny import TINY, tiny_model

GRID = {"learning_rate": [0.0, 0.03], "embedding_spread": [1.0, 0.3]}


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.setattr("t2t.training.run_folder.RunFolder.plot", lambda *arguments: None)
    write_json_lines(tmp_path / "train.jsonl", invented_people(40))
    write_json_lines(tmp_path / "valid.jsonl", invented_people(7, seed=1))
    settings = TINY | {"epochs": 15, "max_length": 8, "validate_every": 1000}
    work = Reproduction(tmp_path, tmp_path / "runs", settings, Placement(Hardware(device="cpu")), grid=GRID)
    return lambda: Trial(work)


def test_every_claim_compares_rows_that_are_trained():
    assert {name for formula in CLAIMS.values() for name in formula.split()} - {"-"} == set(ROWS)


def test_paper_2s_row_with_positions_reads_them_and_has_all_its_losses(corpus):
    model = tiny_model(corpus, **row_named(WITH_POSITIONS).settings | TINY)
    assert model.encoder.joins
    assert len(model.tags.positions) == 2
    assert model.loss_weights == tiny_model(corpus, "hierarchical").loss_weights


def test_the_margin_adds_the_spread_between_seeds_to_that_between_tables():
    by_seed = np.array([[1.0], [2.0], [3.0]])
    assert paired_test(by_seed + np.zeros(3)) == pytest.approx((2, 4.303 / 3**0.5))
    assert paired_test(np.ones((3, 1)) + np.array([0, -1, 1])) == pytest.approx((1, 1.96))


def test_a_report_starts_no_run(trial, tmp_path):
    assert {trial().summary(name) for name in ("flat", "best", *COMBINATIONS)} == {"not run"}
    assert not list(tmp_path.glob("runs/*"))


def test_a_cut_off_trial_reports_the_seeds_that_both_rows_have(trial, tmp_path):
    first = trial()
    for name, seeds in (("field-gating", 2), ("structure-aware", 3)):
        for run in range(seeds):
            first.runs.system(first.row(name, trains=True), run, "test")
    assert first.row("structure-aware").varied["learning_rate"] == 0.03
    assert len(list(tmp_path.glob("runs/*"))) == 6  # each row's search takes three

    later = trial()
    assert later.summary("structure-aware").endswith("(3)")
    assert "(2)" in later.verdict("structure-aware - field-gating")
    assert later.verdict("structure-aware - seq2seq") == later.summary("seq2seq") == "not run"
