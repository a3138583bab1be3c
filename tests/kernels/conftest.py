from dataclasses import dataclass
from importlib import import_module

import pytest
import torch

from t2t_kernels import extension
from t2t_kernels.problems import SMALL_SIZES, Problems
from tests.gpu import GPU_DEVICE, require


class CudaProblems(Problems):
    def _skip(self, *sizes, **options):
        pytest.skip("the cuda back end runs this operator on the reference, which it would be compared with")

    additive_scores = coarse_to_fine = linear_top_k = _skip


@dataclass(frozen=True)
class Target:
    """Somewhere that kernels run. Every operator's tests run on each."""

    backend: str
    device: str = "cpu"
    dtype: torch.dtype = torch.float32
    instruction_set: str | None = None

    def __str__(self):
        return f"{self.backend}-{self.instruction_set or str(self.dtype).removeprefix('torch.')}"

    def problems(self, **options):
        return (CudaProblems if self.backend == "cuda" else Problems)(self.device, self.dtype, **options)


TARGETS = [
    Target("cpu", instruction_set=name) for name in import_module("t2t_kernels._cpu_baseline").instruction_sets()
]
# Without a GPU, Triton's interpreter and the host run the GPU kernels.
TARGETS += [
    Target(backend, GPU_DEVICE, dtype)
    for backend in ("triton", "cuda")
    for dtype in (torch.float32, torch.float16, torch.bfloat16)
]
COMPILED = Target("triton", "cpu", torch.bfloat16)  # which the interpreter computes wrongly


def forget_instruction_set():
    extension.instruction_set.cache_clear()
    extension.library.cache_clear()


@pytest.fixture
def target(request, monkeypatch):
    if name := request.param.instruction_set:
        pytest.importorskip(f"t2t_kernels._cpu_{name}")
        monkeypatch.setenv("T2T_ISA", name)
    else:
        require(request.param.backend)
        request.getfixturevalue("unchecked")  # or each new width would be tried twice
    if request.param == COMPILED:
        request.getfixturevalue("driver").groups = 2
    forget_instruction_set()
    yield request.param
    forget_instruction_set()


@pytest.fixture
def cpu(target):
    """Each of the CPU's instruction sets."""
    return target


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        targets = [target for target in TARGETS if target.backend == "cpu" or "cpu" not in metafunc.fixturenames]
        targets = [
            pytest.param(each, marks=pytest.mark.slow_simulation) if each == COMPILED else each for each in targets
        ]
        metafunc.parametrize("target", targets, ids=str, indirect=True)


@pytest.fixture(autouse=True)
def buffers_start_as_nan(monkeypatch):
    """In deterministic mode torch fills new tensors with NaN, so an element that a kernel skips fails the test."""
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture(params=SMALL_SIZES)
def small(request):
    """A function from a `Problems` to a small problem of one operator."""
    return lambda problems: getattr(problems, request.param)(*SMALL_SIZES[request.param])
