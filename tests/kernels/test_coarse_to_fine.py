import pytest
import torch

from t2t_kernels import Ragged, coarse_to_fine
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems

SHAPES = [
    ([1], [[1]], 1),
    ([2, 20, 1], [[1, 1], [3, 70, 1], [2]], 7),
    ([2, 0], [[], [2]], 7),
    ([], [], 7),
    ([7], [[4, 5]], 500),
    ([3, 1], [[1] * 18, [5]], 600),
]


@pytest.mark.parametrize("within_records", [True, False])
@pytest.mark.parametrize(("text", "tables", "width"), SHAPES)
def test_parity(target, text, tables, width, within_records):
    assert_parity(target.problems().coarse_to_fine(text, tables, width, within_records), target.backend)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_parity_at_the_papers_size(threads, set_threads):
    set_threads(threads)
    assert_parity(Problems().coarse_to_fine(range(10, 42), [[2, 3, 9, 1] * 3] * 32, 600), "cpu")


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize(("within_records", "alpha"), [(True, [0.05, 0.15, 0.8]), (False, [0.025, 0.075, 0.4])])
def test_two_records_worked_out(backend, within_records, alpha):
    scores = torch.tensor([[1.0, 3, 4]]).log(), torch.tensor([[1.0, 4]]).log()
    layouts = Ragged.from_lengths([1]), Ragged.from_lengths([2]), Ragged.from_lengths([2, 1])
    context, weights = coarse_to_fine(*scores, torch.eye(3), *layouts, within_records=within_records, backend=backend)
    assert context[0].tolist() == weights[0].tolist() == pytest.approx(alpha)
