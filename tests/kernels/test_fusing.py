"""A fused model goes wherever the plain one does."""

import copy
import io
import pickle

import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.nn.utils import parametrizations, prune
from torch.nn.utils.rnn import pack_padded_sequence
from torch.testing import assert_close

from t2t_kernels import LSTM, extension, fuse_lstms, unfuse_lstms

pytestmark = pytest.mark.filterwarnings("ignore")  # torch's own, about what it has deprecated

INPUTS = torch.randn(6, 3, 5, generator=torch.Generator().manual_seed(0))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.out = nn.LSTM(5, 8, 2, bidirectional=True), nn.Linear(16, 2)

    def forward(self, inputs):
        return self.out(self.lstm(inputs)[0])


@pytest.fixture
def pair():
    torch.manual_seed(0)
    plain = Tagger()
    return plain, fuse_lstms(copy.deepcopy(plain))


@pytest.fixture
def launches(monkeypatch):
    names, run = [], extension.run
    monkeypatch.setattr(extension, "run", lambda name, /, **arguments: (names.append(name), run(name, **arguments)))
    return names


def gradients(model):
    return torch.autograd.grad(model(INPUTS).square().sum(), list(model.parameters()))


def second_derivatives(model):
    inputs = INPUTS.clone().requires_grad_()
    [slope] = torch.autograd.grad(model(inputs).square().sum(), inputs, create_graph=True)
    return torch.autograd.grad(slope.square().sum(), list(model.parameters()))


def functional_gradients(model):
    return torch.func.grad(lambda own: torch.func.functional_call(model, own, INPUTS).sum())(
        dict(model.named_parameters())
    )


def changed_behind_autograds_back(model):
    model(INPUTS)
    model.lstm.weight_hh_l0.data.mul_(2)
    return model(INPUTS)


def pruned(model):
    prune.l1_unstructured(model.lstm, "weight_hh_l0", 0.5)
    return gradients(model)


def normed(model):
    parametrizations.weight_norm(model.lstm, "weight_ih_l1")
    return gradients(model)


def hooked(model):
    model.lstm.register_forward_pre_hook(lambda module, given: (2 * given[0],))
    model.lstm.register_forward_hook(lambda module, given, result: (result[0].tanh(), result[1]))
    return gradients(model)


def with_a_frozen_layer(model):
    model.lstm.requires_grad_(False)
    inputs = INPUTS.clone().requires_grad_()
    return torch.autograd.grad(model(inputs).sum(), inputs)


def in_inference_mode(model):
    with torch.inference_mode():
        return model(INPUTS)


FUSED = [
    changed_behind_autograds_back,
    second_derivatives,
    pruned,
    normed,
    hooked,
    with_a_frozen_layer,
    in_inference_mode,
    pytest.param(lambda model: gradients(copy.deepcopy(model)), id="deepcopy"),
    pytest.param(lambda model: gradients(pickle.loads(pickle.dumps(model))), id="pickle"),
    pytest.param(lambda model: torch.compile(model, backend="aot_eager")(INPUTS), id="compile"),
]
HANDED_OVER = [
    functional_gradients,
    pytest.param(lambda model: torch.func.jacrev(model)(INPUTS[:2, :1]), id="jacrev"),
    pytest.param(lambda model: torch.export.export(model, (INPUTS,)).module()(INPUTS), id="export"),
    pytest.param(lambda model: torch.jit.trace(model, INPUTS, check_trace=False)(INPUTS[:4]), id="trace"),
    pytest.param(lambda model: model.lstm(INPUTS[:, :0]), id="no rows"),
    pytest.param(lambda model: model.to("meta")(INPUTS.to("meta")).shape, id="meta"),
]


@pytest.mark.parametrize("use", FUSED)
def test_on_our_kernels(pair, launches, use):
    assert_close(*map(use, pair), rtol=1e-4, atol=1e-5)
    assert "lstm_layer_forward" in launches


@pytest.mark.parametrize("use", HANDED_OVER)
def test_on_torchs_operator(pair, launches, use):
    assert_close(*map(use, pair), rtol=0, atol=0)
    assert launches == []


def test_its_results_can_be_changed_in_place():
    def gradients_of(lstm):
        states, (h, _) = lstm(pack_padded_sequence(INPUTS, [6, 4, 1]))
        return torch.autograd.grad(states.data.relu_().sum() + h.relu_().sum(), list(lstm.parameters()))

    plain = nn.LSTM(5, 8)
    assert_close(gradients_of(fuse_lstms(copy.deepcopy(plain))), gradients_of(plain))


def test_its_state_can_be_detached_in_place():
    lstm = LSTM(5, 8)
    states, state = lstm(INPUTS)
    assert not any(tensor.detach_().requires_grad for tensor in (states, *state))
    assert_close(lstm(INPUTS[:, 0], torch.stack(state)[:, :, 0])[0], lstm(INPUTS, state)[0][:, 0])


def test_a_tangent_is_not_dropped():
    plain = nn.LSTM(5, 8, proj_size=3).requires_grad_(False)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(INPUTS, INPUTS.sin())
        assert_close(
            *(forward_ad.unpack_dual(lstm(dual)[0]).tangent for lstm in (plain, fuse_lstms(copy.deepcopy(plain))))
        )


def test_onnx_gets_its_own_operator(pair):
    onnx, file = pytest.importorskip("onnx"), io.BytesIO()
    torch.onnx.export(pair[1], (INPUTS,), file, dynamo=False)
    assert [node.op_type for node in onnx.load_from_string(file.getvalue()).graph.node].count("LSTM") == 2


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("proj_size", [0, 3])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("instructions", [None, "emulated"])
def test_autocast_gives_nn_lstms_dtypes(monkeypatch, launches, instructions, dtype, proj_size, is_packed):
    monkeypatch.setattr("t2t_kernels.lstm.bfloat16_instructions", lambda: instructions)
    plain = nn.LSTM(5, 8, proj_size=proj_size)
    inputs = pack_padded_sequence(INPUTS.to(dtype), [6, 4, 1]) if is_packed else INPUTS.to(dtype)
    with torch.autocast("cpu"):
        states, last = fuse_lstms(copy.deepcopy(plain))(inputs)
        # Without bfloat16 instructions, oneDNN refuses a float32 input. With them it narrows that first.
        expected, expected_last = plain(inputs if is_packed or proj_size else inputs.bfloat16())
    assert_close((states.data, last), (expected.data, expected_last), rtol=0, atol=0.02)
    assert launches == ["lstm_layer_forward" + "_bfloat16" * bool(instructions)]


@pytest.mark.parametrize("lengths", [[6], [1, 1, 1], [4, 4, 4]])
def test_under_autocast_packed_rows_of_one_length_have_nn_lstms_dtypes(lengths):
    plain = nn.LSTM(5, 8)
    inputs = pack_padded_sequence(INPUTS[:, : len(lengths)], lengths)
    with torch.autocast("cpu"):
        states, last = fuse_lstms(copy.deepcopy(plain))(inputs)
        expected, expected_last = plain(inputs.to(torch.bfloat16))
    assert states.data.dtype == torch.bfloat16
    assert_close((states.data, last), (expected.data, expected_last), rtol=0, atol=0.02)


def test_it_can_be_undone_for_tools_that_go_by_the_class(pair):
    plain, fused = pair
    assert_close(torch.jit.script(unfuse_lstms(fused))(INPUTS), plain(INPUTS))
    quantised = torch.ao.quantization.quantize_dynamic(fused, {nn.LSTM})
    assert isinstance(quantised.lstm, torch.ao.nn.quantized.dynamic.LSTM)


def test_a_parametrized_lstm_is_fused_and_unfused(pair, launches):
    plain, _ = pair
    parametrizations.weight_norm(plain.lstm, "weight_hh_l0")
    expected = plain(INPUTS)
    assert_close(fuse_lstms(plain)(INPUTS), expected)
    assert launches
    torch.nn.utils.parametrize.remove_parametrizations(unfuse_lstms(plain).lstm, "weight_hh_l0")
    assert type(plain.lstm) is nn.LSTM


def test_it_says_what_it_fused_and_what_it_left(capsys):
    class Own(nn.LSTM):
        pass

    model = nn.ModuleDict({"a": nn.LSTM(2, 3), "b": Own(2, 3), "c": nn.GRU(2, 3), "d": nn.LSTM(2, 3).double()})
    assert [type(module) for module in fuse_lstms(model).values()] == [LSTM, Own, nn.GRU, LSTM]
    said = capsys.readouterr().err
    assert all(part in said for part in ("fused a;", "left b (Own)", "left c (GRU)", "d, which runs on torch's"))
