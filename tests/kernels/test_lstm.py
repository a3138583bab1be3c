import copy
import itertools
import random

import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from t2t_kernels import LSTM, DualAttention, FieldGatedLSTM, PackedLSTM, fuse_lstms
from t2t_kernels.parity import Problem, assert_parity

pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")

LENGTHS = {"packed": [9, 14, 1, 14], "sorted": [14, 9, 9, 1]}
OPTIONS = {
    "num_layers": (1, 3),
    "bidirectional": (False, True),
    "bias": (True, False),
    "batch_first": (False, True),
    "proj_size": (0, 7),
}


def problem_of(options, form, with_state, device="cpu", hidden=19, lengths=None):
    """nn.LSTM is the reference."""
    torch.manual_seed(0)
    stock = nn.LSTM(5, hidden, **options, device=device).eval()
    lengths = lengths or LENGTHS.get(form, [14] * 4)
    batch = () if form == "unbatched" else (len(lengths),)
    shape = (*batch, max(lengths), 5) if stock.batch_first else (max(lengths), *batch, 5)
    inputs = {"x": torch.randn(shape, device=device)} | dict(stock.named_parameters())
    if with_state:
        layers = stock.num_layers * (2 if stock.bidirectional else 1)
        inputs |= {
            name: torch.randn(layers, *batch, width, device=device)
            for name, width in (("h", stock.proj_size or hidden), ("c", hidden))
        }

    def call(backend, x, h=None, c=None, **parameters):
        module = stock if backend == "reference" else LSTM(5, hidden, **options, backend=backend).eval()
        if form in LENGTHS:
            x = pack_padded_sequence(x, lengths, stock.batch_first, enforce_sorted=form == "sorted")
        states, (h, c) = functional_call(module, parameters, (x, (h, c) if with_state else None))
        return {"states": pad_packed_sequence(states)[0] if form in LENGTHS else states, "h": h, "c": c}

    return Problem(call, inputs, reduction=max(4 * hidden, len(lengths) * max(lengths)))


@pytest.mark.parametrize("with_state", [False, True])
@pytest.mark.parametrize("form", ["padded", "unbatched", "packed", "sorted"])
def test_every_combination_of_options_equals_nn_lstm(form, with_state):
    for values in itertools.product(*OPTIONS.values()):
        assert_parity(problem_of(dict(zip(OPTIONS, values, strict=True)), form, with_state), "cpu")


def test_a_named_back_end_equals_nn_lstm(target):
    if target.dtype != torch.float32:
        pytest.skip("nn.LSTM is the reference in float32 only")
    assert_parity(problem_of({"bidirectional": True}, "packed", True, target.device), target.backend)


@pytest.mark.parametrize("seed", range(24))
def test_any_shape_on_any_number_of_threads(seed):
    """Threads share out rows or units, a product may be cut along its depth, and few tokens take no packing."""
    draw, before = random.Random(seed), torch.get_num_threads()
    hidden, rows, steps = draw.choice([8, 33, 150, 270]), draw.choice([1, 2, 7, 40, 110]), draw.choice([1, 2, 5, 30])
    lengths = [draw.randint(1, min(steps, 400 // rows)) for _ in range(rows)]
    options = {"bidirectional": True, "proj_size": draw.choice([0, hidden // 2])}
    problem = problem_of(options, draw.choice(["padded", "packed"]), seed % 2, hidden=hidden, lengths=lengths)
    torch.set_num_threads(1 + seed % 3)
    try:
        assert_parity(problem, "cpu")
    finally:
        torch.set_num_threads(before)


def test_dropout_draws_what_nn_lstms_does():
    stock, inputs = nn.LSTM(5, 9, 3, dropout=0.5, batch_first=True), torch.randn(6, 3, 5)
    results = []
    for lstm in (stock, fuse_lstms(copy.deepcopy(stock))):
        torch.manual_seed(0)
        results.append(lstm(inputs))
    torch.testing.assert_close(*results, check_stride=True)


def test_other_dtypes_run_as_nn_lstm_does():
    stock = nn.LSTM(5, 9, dtype=torch.float64)
    packed = pack_padded_sequence(torch.randn(6, 3, 5).double(), [2, 6, 1], enforce_sorted=False)
    torch.testing.assert_close(fuse_lstms(copy.deepcopy(stock))(packed), stock(packed), rtol=0, atol=0)


def test_swapping_keeps_the_parameters():
    model = nn.ModuleDict({"inner": nn.Sequential(nn.LSTM(5, 9, 2))})
    inputs, before = torch.randn(6, 3, 5), model.state_dict(keep_vars=True)
    expected = model["inner"](inputs)
    assert fuse_lstms(model) is model
    assert type(model["inner"][0]) is LSTM
    assert all(before[name] is parameter for name, parameter in model.named_parameters())
    torch.testing.assert_close(model["inner"](inputs), expected)


def test_a_mistake_is_named():
    with pytest.raises(RuntimeError, match=r"\(1, 3, 9\), got \[1, 2, 9\]"):
        LSTM(5, 9)(torch.randn(6, 3, 5), tuple(torch.zeros(2, 1, 2, 9)))
    with pytest.raises(RuntimeError, match="Expected 5, got 4"):
        LSTM(5, 9)(torch.randn(6, 3, 4))
    with pytest.raises(ValueError, match="batch_sizes"):
        LSTM(5, 9)(PackedSequence(torch.randn(6, 5), torch.tensor([3, 2])))


@pytest.mark.parametrize("form", ["padded", "unbatched", "sorted", "unsorted"])
@pytest.mark.parametrize("kind", [lambda stock: fuse_lstms(copy.deepcopy(stock)), PackedLSTM], ids=["fused", "packed"])
def test_hx_is_taken_or_refused_as_nn_lstm_does(kind, form):
    torch.manual_seed(0)
    stock, padded = nn.LSTM(5, 9, 2).requires_grad_(False), torch.randn(4, 3, 5)
    lstm, inputs = kind(stock), padded[:, 0] if form == "unbatched" else padded
    if form.endswith("sorted"):
        inputs = pack_padded_sequence(padded, [4, 2, 1] if form == "sorted" else [2, 4, 1], False, form == "sorted")
    shapes = (2, 3, 9), (2, 5, 9), (2, 2, 9), (1, 3, 9), (3, 3, 9), (2, 3, 7), (2, 1, 9), (2, 9)
    taken = {"unbatched": {(2, 9)}, "unsorted": {(2, 3, 9), (2, 5, 9)}}.get(form, {(2, 3, 9)})
    for pair in itertools.product(shapes, repeat=2):
        hx = tuple(map(torch.randn, pair))
        if taken.issuperset(pair):
            (states, last), (expected, expected_last) = lstm(inputs, hx), stock(inputs, hx)
            torch.testing.assert_close((states.data, last), (expected.data, expected_last))
            continue
        # nn.LSTM does not check a packed batch's hx, and can crash on a wrong one.
        for module in [lstm] if form.endswith("sorted") else [lstm, stock]:
            with pytest.raises(RuntimeError):
                module(inputs, hx)


def test_the_field_gated_module_takes_packed_sequences():
    lstm, inputs, fields, lengths = FieldGatedLSTM(5, 9, 3), torch.randn(3, 6, 5), torch.randn(3, 6, 3), [2, 6, 2]
    states, last = lstm(*(pack_padded_sequence(x, lengths, True, False) for x in (inputs, fields)))
    torch.testing.assert_close((pad_packed_sequence(states, True)[0], last), lstm(inputs, fields, lengths))
    with pytest.raises(ValueError, match="lengths"):
        lstm(pack_padded_sequence(inputs, lengths, True, False), pack_padded_sequence(fields, [6, 2, 2], True))


@pytest.mark.parametrize("shape", [(2, 6, 3), (3, 7, 3), (4, 5, 3), (6, 3, 3)])
def test_fields_of_other_rows_are_refused_with_both_shapes(shape):
    inputs, fields = torch.randn(3, 6, 5), torch.randn(shape)
    for call in (
        lambda: FieldGatedLSTM(5, 9, 3)(inputs, fields),
        lambda: DualAttention(5, 5, 3)(inputs, inputs, fields),
    ):
        with pytest.raises(ValueError, match=r"\[3, 6, 5\]") as caught:
            call()
        assert str(list(shape)) in str(caught.value)


@pytest.mark.parametrize("form", ["padded", "packed", "sorted", "lengths", "list", "gated packed"])
def test_they_compile_whole(form):
    torch.compiler.reset()
    lstm, gated = LSTM(5, 9, 2, bidirectional=True, batch_first=True), FieldGatedLSTM(5, 9, 5)
    module = lstm if form in ("padded", "packed", "sorted") else gated
    compiled = torch.compile(module, fullgraph=True, backend="aot_eager")
    for lengths in ([6, 2, 1], [5, 4, 4]):
        inputs = torch.randn(3, 6, 5)
        packed = pack_padded_sequence(inputs, lengths, True, enforce_sorted=form == "sorted")
        arguments = {
            "padded": (inputs,),
            "lengths": (inputs, inputs, torch.tensor(lengths)),
            "list": (inputs, inputs, lengths),
            "gated packed": (packed, packed),
        }.get(form, (packed,))
        results = [run(*arguments) for run in (compiled, module)]
        gradients = [torch.autograd.grad(h.sum(), module.weight_hh_l0) for _, (h, _) in results]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*gradients)
