import math

import pytest
import torch

from t2t_kernels import Ragged, additive_scores
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems

SHAPES = [
    ([1], [1], 1),
    ([2, 20, 1], [3, 35, 1], 7),
    ([2, 0], [0, 0], 7),
    ([], [], 7),
    ([7], [9], 500),
    ([3, 1], [2, 5], 600),
]


@pytest.mark.parametrize(("text", "table", "width"), SHAPES)
def test_parity(target, text, table, width):
    assert_parity(target.problems().additive_scores(text, table, width), target.backend)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_parity_at_the_papers_size(threads, set_threads):
    set_threads(threads)
    assert_parity(Problems().additive_scores([27, 12, 40, 30], [53, 100, 20, 60], 600), "cpu")


@pytest.mark.parametrize("spread", [1e-4, 0.25, 0.4, 3.0, 10.0, 14.0])
def test_parity_in_the_range_of_each_formula(spread):
    assert_parity(Problems(spread=spread).additive_scores([9, 4], [6, 11], 70), "cpu")


def test_one_score_worked_out():
    one = Ragged.from_lengths([1])
    score = additive_scores(torch.tensor([[0.5, 50]]), torch.tensor([[0.25, -51]]), torch.tensor([2.0, 3]), one, one)
    assert score.item() == pytest.approx(2 * math.tanh(0.75) + 3 * math.tanh(-1))
