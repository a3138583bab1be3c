from importlib import import_module

import pytest
import torch

from t2t_kernels import BackendError, backends, describe_backend, field_gated_cell
from tests.gpu import GPU_DEVICE, require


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


def test_a_gpu_back_end_says_how_to_run_without_a_gpu(monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    assert "needs an NVIDIA GPU, or TRITON_INTERPRET=1" in backends.obstacle(
        "triton", torch.device("cpu"), torch.float32
    )


def test_a_faulty_kernel_fails_on_first_use_with_its_name(monkeypatch):
    require("triton")
    monkeypatch.setattr(import_module("t2t_kernels.field_gated_cell.triton"), "launch", lambda *arguments: None)
    cause = backends.obstacle("triton", torch.device(GPU_DEVICE), torch.float32, "field_gated_cell", 21)
    assert "field_gated_cell kernel failed" in cause
    assert "try the cuda or reference back end" in cause


def test_the_users_choice_of_tf32_is_followed_and_outlasts_the_first_use(matmul):
    require("triton")
    matmul.fp32_precision = "tf32"
    assert backends.obstacle("triton", torch.device(GPU_DEVICE), torch.float32, "linear_top_k", 21, 50) is None
    assert import_module("t2t_kernels.triton_support").dot_precision() == "tf32"


def test_auto_picks_cuda_on_a_gpu_without_triton(monkeypatch):
    monkeypatch.setattr(backends, "obstacle", lambda name, *_: "it did not load" if name == "triton" else None)
    with pytest.warns(UserWarning, match="triton back end cannot run: it did not load"):
        assert backends._choose.__wrapped__("auto", torch.device("cuda"), torch.bfloat16) == "cuda"
