"""Styles that are composed at random, some with a fact in no column or a rule that no guard can express."""

from collections import Counter

import pytest

from bench.random_styles import UNLEARNABLE, Style, Trial


@pytest.fixture(scope="module")
def trials():
    return [Trial(seed) for seed in range(40)]


def test_hardly_a_text_is_false_or_loses_a_fact(trials):
    verdicts = Counter(verdict for trial in trials for verdict in trial.verdicts)
    assert verdicts["false"] + verdicts["lost"] <= 0.005 * verdicts.total()
    assert {name for trial in trials for name in trial.style.names} >= {make.__name__ for make in UNLEARNABLE}


def test_a_style_that_can_be_learned_fills_nearly_every_row(trials):
    unlearnable = {make.__name__ for make in UNLEARNABLE}
    verdicts = Counter(x for trial in trials if unlearnable.isdisjoint(trial.style.names) for x in trial.verdicts)
    assert verdicts["right"] >= 0.95 * verdicts.total()


def test_the_forecast_knows_when_every_row_will_be_held_back(trials):
    trial = next(trial for trial in trials if "fact_in_every_text" in trial.style.names)
    assert set(trial.verdicts) == {"held back"}
    assert trial.forecast_error() == 0


@pytest.mark.parametrize("seed", range(10))
def test_the_judge_accepts_a_styles_own_text_and_not_another_rows(seed):
    style = Style(seed)
    row, other = style.row(), style.row()
    assert style.verdict(row, style.text(row)) == "right"
    assert style.verdict(row, style.text(other)) == "false"
