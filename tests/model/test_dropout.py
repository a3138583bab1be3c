import pytest
import torch

from t2t.model.dropout import Dropout


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_each_unit_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    kept = Dropout(share)(torch.ones(100_001, 4))
    assert (kept == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.006)
    assert kept.unique().tolist() == pytest.approx([0, 1 / (1 - share)], rel=1e-4)


def test_evaluation_drops_nothing():
    assert Dropout(0.5).eval()(torch.ones(7)).tolist() == [1] * 7
