"""Behaviour that all the operators share."""

import subprocess
import sys

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems


def total_of(outputs):
    return sum(output.float().square().sum() for output in outputs.values())


def test_new_buffers_really_start_as_nan():
    assert torch.zeros(1).new_empty(3).isnan().all()


@pytest.mark.parametrize(
    "options", [{"spare": 3}, {"contiguous": False}, {"spread": 50.0}], ids=["spare", "strided", "saturated"]
)
def test_parity_on_awkward_inputs(target, small, options):
    assert_parity(small(target.problems(**options)), target.backend)


def test_the_parity_rule_notices_a_small_error(small):
    problem = small(Problems())
    call = problem.call
    problem.call = lambda backend, **x: {k: v * (1 + 1e-4 * (backend == "cpu")) for k, v in call(backend, **x).items()}
    with pytest.raises(AssertionError, match="is off by"):
        assert_parity(problem, "cpu")


def test_repeated_runs_give_identical_bits(target, small):
    problem = small(target.problems(spare=2))
    first = problem.solve(target.backend)
    for _ in range(1 if target.backend == "triton" and target.device == "cpu" else 250):
        again = problem.solve(target.backend)
        assert all(torch.equal(first[name], again[name]) for name in first)


def test_nan_in_gives_nan_out(target, small):
    problem = small(target.problems())
    next(iter(problem.inputs.values()))[0, 0] = torch.nan
    assert next(iter(problem.solve(target.backend).values()))[0].isnan().any()


def test_two_forwards_and_a_retained_graph_give_the_same_gradients(target, small):
    if target.dtype != torch.float32:
        pytest.skip("the dtype has no bearing on this")
    problem = small(target.problems())
    leaves = problem.leaves()
    alone = torch.autograd.grad(total_of(problem.call(target.backend, **leaves)), list(leaves.values()))
    total = total_of(problem.call(target.backend, **leaves))
    problem.call(target.backend, **{name: 2 * x for name, x in leaves.items()})
    for _ in range(2):
        gradients = torch.autograd.grad(total, list(leaves.values()), retain_graph=True)
        assert all(map(torch.equal, gradients, alone))


def test_a_compiled_call_gives_the_same_gradients(small):
    problem = small(Problems(spare=1))
    expected = problem.solve("cpu")
    torch.compiler.reset()
    problem.call = torch.compile(problem.call, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(problem.solve("auto"), expected, rtol=0, atol=0)


class RecordedOps(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "t2t":
            self.calls.append((op, args))
        return op(*args, **(kwargs or {}))


def test_no_parity_case_compares_the_reference_with_itself(target, small):
    with RecordedOps() as recorded:
        small(target.problems()).solve(target.backend)
    assert {args[0] for _, args in recorded.calls} >= {target.backend}


def test_the_raw_ops_pass_opcheck(small):
    with RecordedOps() as recorded:
        small(Problems(spare=1)).solve("cpu")
    assert len(recorded.calls) >= 2
    for op, args in recorded.calls:
        results = torch.library.opcheck(op, tuple(x.detach() if isinstance(x, torch.Tensor) else x for x in args))
        assert set(results.values()) == {"SUCCESS"}


def test_double_backward_is_an_error(small):
    problem = small(Problems())
    leaves = problem.leaves()
    with pytest.raises(RuntimeError, match="no double backward"):
        torch.autograd.grad(total_of(problem.call("cpu", **leaves)), list(leaves.values()), create_graph=True)


def test_autocast_only_casts_the_inputs(target, small):
    """To float32 on a CPU, and to its own dtype on a GPU. Nothing inside an operator may be cast again."""
    if (target.dtype == torch.float32) != (target.device == "cpu"):
        pytest.skip("autocast does not give this dtype")
    problem = small(target.problems())
    expected = problem.call(target.backend, **problem.inputs)
    with torch.autocast(target.device, torch.bfloat16 if target.device == "cpu" else target.dtype):
        result = problem.call(target.backend, **problem.leaves(torch.float32))
    torch.testing.assert_close(result, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    "damage",
    [lambda x: x.double(), lambda x: x.to("meta"), lambda x: x[None], lambda x: x[:1], lambda x: x.to_sparse()],
    ids=["dtype", "device", "rank", "size", "sparse"],
)
def test_a_wrong_tensor_is_a_python_error(small, damage):
    problem = small(Problems())
    for name, x in problem.inputs.items():
        with pytest.raises((TypeError, ValueError)):
            problem.call("cpu", **problem.inputs | {name: damage(x)})


def test_the_kernels_import_neither_the_product_nor_dynamo():
    program = (
        "import sys; from t2t_kernels.problems import Problems; Problems().field_gated_lstm([2], 3).solve('cpu');"
        "print(sorted({'t2t', 'torch._dynamo', 'triton'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
