"""Where the GPU back ends run in tests: on a GPU if there is one, and otherwise on the CPU, slowly."""

import os
import shutil
from importlib import import_module

import pytest
import torch

GPU_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RUNS_PTX = GPU_DEVICE == "cpu" and os.environ.get("T2T_PTX") == "1"  # in place of Triton's interpreter
if GPU_DEVICE == "cpu":
    os.environ |= {"TRITON_INTERPRET": "0" if RUNS_PTX else "1", "T2T_CUDA_ON_HOST": "1"}


def require(backend):
    if backend == "triton":
        pytest.importorskip("triton")
    elif shutil.which("nvcc"):
        import_module("t2t_kernels._cuda")  # with nvcc present, a missing module is a failure
    else:
        pytest.importorskip("t2t_kernels._cuda")
