"""The persistent recurrence: its barrier under random schedules, and when it is chosen."""

import pytest
import torch

from t2t_kernels import barrier_timed_out, first_use, triton_barrier
from t2t_kernels.field_gated_lstm import triton as recurrence
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems

LENGTHS = [4, 0, 2] * 6  # two blocks of rows, which have a barrier each


def problem(dtype=torch.bfloat16, lengths=LENGTHS):
    return Problems(dtype=dtype, spare=1).field_gated_lstm(lengths, 32)


def is_persistent(driver, solved):
    solved.solve("triton")
    return driver.launches[-1].metadata.launch_cooperative_grid


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow_simulation) for seed in range(1, 6))])
@pytest.mark.parametrize("units", recurrence.UNITS)
def test_any_schedule_gives_the_bits_of_a_launch_for_each_step(driver, unchecked, seed, units):
    expected = problem().solve("triton")
    driver.groups = 8  # a program each
    driver.random.seed(seed)
    driver.launches.clear()
    torch.testing.assert_close(problem().solve(f"triton:persistent,{units}"), expected, rtol=0, atol=0)
    assert len(driver.launches) == 2


@pytest.mark.parametrize("lengths", [[0, 0], [1], [0] * 16 + [2]])
def test_parity_with_empty_rows(driver, unchecked, lengths):
    assert_parity(problem(lengths=lengths), "triton:persistent")


def test_a_barrier_that_is_never_reached_gives_nan_and_ends_persistence(driver, unchecked, monkeypatch):
    monkeypatch.setattr(triton_barrier, "PATIENCE", 20)
    driver.plant(recurrence, "arrive(arrivals + tl.program_id(1))", "pass")
    monkeypatch.setattr("tests.compiled.memory.RaceDetector.check", lambda detector: None)
    results = problem().solve("triton:persistent")
    assert results["last h"][0].isnan().all()
    assert results["gradient of h"][0].isnan().all()
    with pytest.warns(UserWarning, match="timed out"):
        assert barrier_timed_out(torch.device("cpu"))
    assert_parity(problem(), "triton:persistent")
    assert not barrier_timed_out(torch.device("cpu"))


def test_it_is_chosen_once_it_has_passed_parity_and_won_its_race(driver):
    assert is_persistent(driver, problem())


def test_it_is_not_chosen_if_it_loses_its_race(driver, monkeypatch):
    monkeypatch.setattr(first_use, "milliseconds", lambda problem, backend: len(backend))
    assert not is_persistent(driver, problem())


def test_it_is_not_chosen_if_it_fails_parity(driver):
    driver.plant(recurrence, "tl.dot(blocks[index], weights[index],", "tl.dot(-blocks[index], weights[index],")
    with pytest.warns(UserWarning, match="persistent recurrence failed"):
        assert not is_persistent(driver, problem())


def test_it_is_chosen_only_for_a_batch_that_fits_the_card(driver):
    driver.multiprocessors = 3
    assert is_persistent(driver, problem(lengths=[2] * 16))
    assert not is_persistent(driver, problem(lengths=[2] * 17))


def test_a_tile_that_fails_its_trial_is_never_launched(driver, monkeypatch):
    monkeypatch.setattr(first_use, "milliseconds", lambda problem, backend: -backend.endswith(",8"))
    driver.multiprocessors = 4
    assert is_persistent(driver, problem(lengths=[2] * 16))
    assert not is_persistent(driver, problem(lengths=[2] * 17))
