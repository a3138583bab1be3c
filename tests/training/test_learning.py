import numpy as np
import pytest
import torch

from t2t.config.hardware import Hardware
from t2t.model.placement import Placement
from t2t.training.data import TrainingData
from t2t.training.step import TrainingStep
from t2t.training.validation import Validator
from tests.tiny import batch_of, tiny_model


def loss_curve(model, corpus, steps):
    step = TrainingStep(model, 20.0, Placement(Hardware(device="cpu")))
    return [step(batch_of(model, corpus, (np.arange(8) + 8 * n) % len(corpus)))["loss"].item() for n in range(steps)]


def test_fused_and_reference_follow_one_loss_curve(corpus):
    fused, reference = (loss_curve(tiny_model(corpus, backend=backend), corpus, 40) for backend in ("cpu", "reference"))
    assert fused == pytest.approx(reference, rel=1e-4)
    assert fused[-1] < 0.7 * fused[0]


def test_a_step_is_clipping_followed_by_adam(corpus):
    model, plain = (tiny_model(corpus, clip_norm=0.05) for _ in range(2))
    loss_curve(model, corpus, 3)
    adam = torch.optim.Adam(plain.parameters(), plain.settings.learning_rate)
    for n in range(3):
        adam.zero_grad()
        (plain(batch_of(plain, corpus, np.arange(8) + 8 * n))["text"] / (8 * 20.0)).backward()
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.05) > 0.05
        adam.step()
    torch.testing.assert_close(model.state_dict(), plain.state_dict())


def test_the_model_memorises_a_few_examples(corpus):
    few = corpus.select(range(8))
    model = tiny_model(few, min_tables=1, hidden_size=48, word_size=32)
    loss_curve(model, few, 200)
    data = TrainingData(few, few, model.vocabulary, model.settings)
    assert Validator(model, data, Placement(Hardware(device="cpu")))()["valid_bleu"] > 95
