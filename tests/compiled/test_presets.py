"""Whole models at their real widths in bfloat16, on the compiled kernels and through recorded graphs."""

import copy

import numpy as np
import pytest
import torch

from t2t.config.hardware import Hardware
from t2t.config.presets import preset_settings
from t2t.config.settings import Settings
from t2t.data.sources import read_corpus
from t2t.data.vocabulary import Vocabulary
from t2t.inference.generation import generate
from t2t.inference.pytorch.loading import engine_of
from t2t.inference.search import Search
from t2t.model.batch import TensorBatcher
from t2t.model.ladder import Ladder
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.graphed_step import GraphedStep
from t2t.training.step import TrainingStep
from t2t_kernels import first_use
from tests.simulated.device import Device
from tests.tiny import gradients

ROWS = [{"a": "w1 w2", "b": "w3", "text": "w3 w1"}, {"b": "w4", "text": "w4"}]
SMALL = {"hidden_size": 64, "word_size": 32}  # `default` takes its sizes from the data
slow = pytest.mark.slow_simulation


@pytest.fixture
def checked(driver, monkeypatch):
    """The binaries that were held to the reference on first use."""
    binaries, assert_parity = set(), first_use.assert_parity

    def noted(*arguments):
        before = len(driver.launches)
        assert_parity(*arguments)
        binaries.update(driver.launches[before:])

    monkeypatch.setattr(first_use, "assert_parity", noted)
    return binaries


@pytest.mark.parametrize(
    ("preset", "sizes"),
    [
        pytest.param("structure-aware", {}, marks=slow),
        pytest.param("hierarchical", {}, marks=slow),
        pytest.param("default", SMALL, marks=slow),
        pytest.param("default", {"hidden_size": 192, "word_size": 96}, marks=slow),
        ("structure-aware", {"hidden_size": 20, "word_size": 16, "max_words": 50}),
    ],
)
def test_the_binaries_that_train_and_decode_are_those_that_were_checked(driver, checked, monkeypatch, preset, sizes):
    driver.groups = 1
    changes = sizes | {"batch_size": 2, "dropout": 0.0, "field_names": False}
    settings, corpus = Settings().updated(preset_settings(preset) | changes), read_corpus(ROWS)
    words = [f"w{rank}" for rank in range(300 if preset == "default" else settings.max_words)]
    torch.manual_seed(0)
    exact = TableToText(settings, Vocabulary(words, ["a", "b"]), "reference")
    batch = TensorBatcher(corpus, exact.vocabulary, settings).batch(np.arange(2))
    expected = gradients(exact, batch)
    texts = generate(engine_of(exact.eval()), corpus, Search(2, 1))

    Device().install(monkeypatch)
    monkeypatch.setattr(Placement, "dtype", torch.bfloat16)
    placement = Placement(Hardware("triton", "cpu"))
    model = TableToText(settings, exact.vocabulary, "triton")
    model.load_state_dict(exact.state_dict())
    found = generate(engine_of(copy.deepcopy(model).eval(), placement), corpus, Search(2, 1))
    assert [each.score for each in found] == pytest.approx([each.score for each in texts], rel=0.02)

    step = TrainingStep(model, 0.5, placement)
    step.adam.clip_norm = 1e9
    losses = GraphedStep(step, Ladder([3], [2], [3]))(batch)
    assert losses["text"].item() == pytest.approx(expected["text"].item(), rel=0.01)
    state = step.state_dict()
    largest = max(expected[name].norm() for name, _ in exact.named_parameters())
    for name, _ in exact.named_parameters():  # after one step, Adam's mean is a tenth of the gradient
        error = (10 * state[f"adam.mean.{name}"] - expected[name]).norm()
        assert error <= 0.05 * expected[name].norm() + 1e-3 * largest, name

    assert set(driver.launches) == checked
    assert not any("*fp32" in binary.src.signature.get("weight", "") for binary in checked)
