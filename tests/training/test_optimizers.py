import pytest
import torch
from torch import nn

from t2t.training.optimizers import ClippedAdam, KernelAdam

pytestmark = pytest.mark.parametrize("kind", [ClippedAdam, KernelAdam])


def parameters():
    generator = torch.Generator().manual_seed(0)
    return [nn.Parameter(torch.randn(shape, generator=generator)) for shape in [(1,), (7, 5), (300, 301), (3,)]]


def set_gradients(tensors, spread):
    for tensor in tensors[:-1]:  # the last has none
        tensor.grad = spread * tensor.detach().sin()


def test_an_update_is_torchs_clipping_followed_by_its_adam(kind):
    ours, theirs = parameters(), parameters()
    adam, plain = kind(ours, 0.01, 5.0, torch.device("cpu")), torch.optim.Adam(theirs, 0.01)
    for spread in (1.0, 0.001, 3.0):
        set_gradients(ours, spread)
        adam.update(torch.tensor(1.0))
        set_gradients(theirs, spread)
        nn.utils.clip_grad_norm_(theirs, 5.0)
        plain.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(("loss", "spread"), [(torch.nan, 1.0), (1.0, torch.inf)])
def test_nothing_changes_once_something_was_not_finite(kind, loss, spread):
    adam = kind(parameters(), 0.01, 5.0, torch.device("cpu"))
    for step_loss, step_spread in ((loss, spread), (1.0, 1.0)):
        set_gradients(adam.parameters, step_spread)
        adam.update(torch.tensor(step_loss))
    assert (adam.diverged, adam.steps) == (1, 0)
    torch.testing.assert_close(adam.parameters, parameters(), rtol=0, atol=0)
