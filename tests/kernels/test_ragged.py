import pytest
import torch

from t2t_kernels import Ragged


def test_pad_and_unpad_leave_zeros_outside_the_rows():
    layout = Ragged.from_lengths([2, 0, 1], steps=3)
    padded = layout.pad(torch.tensor([1, 2, 3, 9]))
    assert padded.tolist() == [[1, 2, 0], [0, 0, 0], [3, 0, 0]]
    assert layout.unpad(padded + 1, tokens=4).tolist() == [2, 3, 4, 0]


@pytest.mark.parametrize("lengths", [[-1], [1.5], [[1]], 3])
def test_bad_lengths_are_refused(lengths):
    with pytest.raises(ValueError, match="lengths must be"):
        Ragged.from_lengths(lengths)


def test_a_bound_below_the_longest_row_is_refused():
    with pytest.raises(ValueError, match="longest row has 4"):
        Ragged.from_lengths([4], steps=3)
