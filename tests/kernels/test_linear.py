import pytest
import torch

from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems


@pytest.mark.parametrize("threads", [1, 3, 8])
@pytest.mark.parametrize("sizes", [(32, 1, 16), (33, 7, 600), (1100, 500, 7), (70, 1100, 530, False, False)])
def test_parity(cpu, set_threads, threads, sizes):
    set_threads(threads)
    assert_parity(cpu.problems(contiguous=False).linear(*sizes), "cpu")


def test_parity_when_saturated(cpu):
    assert_parity(cpu.problems(spread=50.0).linear(40, 21, 37), "cpu")


def test_a_compiled_call_gives_the_same_gradients():
    problem = Problems().linear(40, 21, 37)
    expected = problem.solve("cpu")
    torch.compiler.reset()
    problem.call = torch.compile(problem.call, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(problem.solve("auto"), expected, rtol=0, atol=0)
