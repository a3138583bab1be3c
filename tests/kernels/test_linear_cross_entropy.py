import math
from importlib import import_module

import pytest
import torch
import torch.nn.functional as F

from t2t_kernels import IGNORED, WordSample, linear_cross_entropy
from t2t_kernels.parity import Problem, assert_parity
from t2t_kernels.problems import Problems


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (7, 1, 7), (0, 7, 7), (3, 7, 20003), (9, 500, 600), (70, 600, 500), (1100, 7, 7)]
)
def test_parity(target, shape):
    assert_parity(target.problems().linear_cross_entropy(*shape), target.backend)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_parity_at_the_papers_size(threads, set_threads):
    set_threads(threads)
    assert_parity(Problems(spare=3).linear_cross_entropy(50, 500, 20003), "cpu")


def test_equal_logits_cost_the_log_of_the_vocabulary_and_ignored_targets_nothing():
    losses = linear_cross_entropy(torch.ones(2, 3), torch.ones(10, 3), None, torch.tensor([4, IGNORED]))
    assert losses.tolist() == pytest.approx([math.log(10), 0])


@pytest.mark.parametrize("bad", [-1, 10, 2**40])
def test_a_bad_target_is_never_dereferenced(target, bad):
    ones = torch.ones(10, 3, device=target.device, dtype=target.dtype)
    arguments = ones[:2], ones, None, torch.tensor([1, bad], device=target.device)
    if target.backend == "cpu":
        with pytest.raises(IndexError, match=f"target {bad} is outside a vocabulary of 10"):
            linear_cross_entropy(*arguments, backend="cpu")
    else:
        assert linear_cross_entropy(*arguments, backend=target.backend).isnan().tolist() == [False, True]


@pytest.mark.parametrize("shape", [(1, 1, 1), (0, 7, 7), (3, 7, 7003), (70, 600, 500)])
def test_parity_with_a_sample(target, shape):
    assert_parity(target.problems(spare=3).sampled_cross_entropy(*shape), target.backend)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_drawn_word_stands_for_the_inverse_of_its_chance(backend):
    sample = WordSample(torch.tensor([2, 4, 7, 7]), torch.tensor([1 / 3, 1, 1 / 6, math.inf]).log())
    losses = linear_cross_entropy(
        torch.ones(1, 3), torch.ones(10, 3), None, torch.tensor([4]), sample=sample, backend=backend
    )
    assert losses.item() == pytest.approx(math.log(10))


def test_a_sparse_gradient_is_the_dense_ones_rows():
    weight = torch.randn(10, 3, requires_grad=True)
    sample = WordSample(torch.tensor([2, 4, 7]), torch.tensor([-1.0, 0, -2]))
    arguments = torch.randn(2, 3), weight, None, torch.tensor([4, IGNORED])
    [dense], [sparse] = (
        torch.autograd.grad(linear_cross_entropy(*arguments, sample=sample, sparse=flag).sum(), weight)
        for flag in (False, True)
    )
    assert sparse.is_sparse
    assert torch.equal(sparse.to_dense(), dense)


def test_a_target_outside_the_sample_is_an_error():
    sample = WordSample(torch.tensor([2, 4]), torch.zeros(2))
    with pytest.raises(IndexError):
        linear_cross_entropy(torch.ones(1, 3), torch.ones(10, 3), None, torch.tensor([9]), sample=sample)


@pytest.mark.parametrize(("reduction", "smoothing"), [("none", 0.5), ("mean", 0.0), ("mean", 0.2), ("sum", 1.0)])
def test_it_takes_cross_entropys_arguments(target, reduction, smoothing, monkeypatch):
    function = import_module("t2t_kernels.linear_cross_entropy.function")
    monkeypatch.setattr(function, "CHUNK_LOGITS", 0)
    monkeypatch.setattr(function, "CPU_CHUNK_LOGITS", 0)
    monkeypatch.setattr(function, "FEWEST_CHUNK_TOKENS", 8)
    normal = target.problems().normal
    targets = (torch.arange(21, device=target.device) * 5 % 7).view(3, 7)
    options = {"ignore_index": 3, "label_smoothing": smoothing, "reduction": reduction}

    def call(backend, hidden, weight, bias):
        loss = linear_cross_entropy(hidden, weight, bias, targets, **options, backend=backend)
        if loss.dtype == torch.float64:
            torch.testing.assert_close(loss, F.cross_entropy(F.linear(hidden, weight, bias).mT, targets, **options))
        return {"loss": loss}

    inputs = {"hidden": normal(3, 7, 24), "weight": normal(50, 24), "bias": normal(50)}
    assert_parity(Problem(call, inputs, reduction=50), target.backend)


def test_a_sum_of_only_ignored_targets_is_zero_and_so_are_its_gradients():
    hidden, weight = torch.randn(3, 4, requires_grad=True), torch.randn(9, 4, requires_grad=True)
    loss = linear_cross_entropy(
        hidden, weight, None, torch.zeros(3, dtype=torch.int64), ignore_index=0, reduction="sum"
    )
    loss.backward()
    assert loss == 0
    assert torch.equal(hidden.grad, torch.zeros(3, 4))
    assert torch.equal(weight.grad, torch.zeros(9, 4))


def test_a_mean_over_chunks_needs_no_gradients_and_compiles():
    arguments = torch.randn(1100, 4), torch.randn(70_000, 4, requires_grad=True), None, torch.arange(1100)
    compiled = torch.compile(linear_cross_entropy, fullgraph=True, backend="aot_eager")
    with torch.no_grad():
        expected = linear_cross_entropy(*arguments).mean()
        torch.testing.assert_close(linear_cross_entropy(*arguments, reduction="mean"), expected)
    torch.testing.assert_close(compiled(*arguments, reduction="mean"), expected)
