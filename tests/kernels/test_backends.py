import pytest
import torch

from t2t_kernels import BackendError, backends, describe_backend, field_gated_cell


def test_auto_names_the_instruction_set():
    assert describe_backend().startswith(("cpu (avx", "cpu (baseline"))


def test_a_named_back_end_that_cannot_run_is_an_error():
    with pytest.raises(BackendError, match="takes float32"):
        describe_backend("cpu", dtype=torch.float64)
    with pytest.raises(BackendError, match="no back end named 'gpu'"):
        describe_backend("gpu")


def test_auto_says_why_it_drops_to_the_reference():
    backends._choose.cache_clear()
    with pytest.warns(UserWarning, match="float64.*reference"):
        h, _ = field_gated_cell(torch.zeros(1, 4).double(), torch.zeros(1, 1).double())
    assert h.dtype == torch.float64
