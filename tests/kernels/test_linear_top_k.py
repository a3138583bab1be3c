import numpy as np
import pytest
import torch
from torch import nn

from t2t_kernels import PackedLinear, extension, linear_top_k
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems

SIZES = [(1, 1, 1, 1), (7, 21, 37, 5), (2, 7, 300, 200), (20, 500, 700, 5), (0, 5, 9, 2)]


@pytest.mark.parametrize("sizes", SIZES, ids=str)
@pytest.mark.parametrize("options", [{}, {"spread": 50.0, "contiguous": False}], ids=["plain", "saturated"])
def test_parity(target, sizes, options):
    if target.backend == "triton" and target.device == "cpu":
        sizes = (*sizes[:3], min(sizes[3], 40))  # the interpreter's time goes with k
    assert_parity(target.problems(**options).linear_top_k(*sizes), target.backend)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_parity_over_blocks_of_rows_and_threads(cpu, set_threads, threads):
    set_threads(threads)
    assert_parity(Problems().linear_top_k(250, 600, 450, 3), "cpu")


def test_banned_words_are_skipped_and_the_list_ends_in_minus_one(target):
    layer, mask = nn.Linear(3, 10, device=target.device, dtype=target.dtype), np.ones((1, 10), bool)
    mask[0, [2, 9]] = False
    layer.bias.data = torch.arange(10).to(layer.bias)
    banned, chosen = torch.from_numpy(np.packbits(mask, 1, "little")), torch.tensor([[8, -1, 10]])
    result = linear_top_k(
        layer.weight.new_zeros(1, 3),
        layer,
        3,
        banned.to(target.device),
        chosen.to(target.device),
        backend=target.backend,
    )
    expected = torch.arange(10.0).log_softmax(0).tolist()
    assert result.words.tolist() == [[9, 2, -1]]
    assert result.scores[0].tolist() == pytest.approx([expected[9], expected[2], -np.inf], abs=1e-5)
    assert result.chosen_scores[0].tolist() == pytest.approx([expected[8], -np.inf, -np.inf], abs=1e-5)


@pytest.mark.parametrize("int8", [False, True])
def test_nan_in_gives_nan_out(cpu, int8):
    layer, hidden = PackedLinear(torch.randn(70, 9), int8=int8), torch.ones(2, 9)
    hidden[0, 3] = torch.nan
    assert layer(hidden).isnan().all(1).tolist() == [True, False]
    assert linear_top_k(hidden, layer, 2).scores.isnan().all(1).tolist() == [True, False]


@pytest.mark.parametrize("rows", [1, 2, 5, 13])
@pytest.mark.parametrize("depth", [1, 37, 500])
def test_int8_sums_are_exact_even_at_their_largest(cpu, rows, depth):
    """Weights and inputs of one sign and size are what would saturate."""
    weight = torch.cat([torch.ones(1, depth), -torch.ones(1, depth), torch.randn(70, depth), torch.zeros(1, depth)])
    inputs = torch.randint(-63, 64, (rows, depth)).float()
    inputs[0], inputs[:, 0] = 63, 63
    layer = PackedLinear(weight, int8=True)
    rounded = layer(torch.eye(depth)).T.double()  # a row with a single 1 reads the weights out, and cannot saturate
    assert ((rounded - weight).abs() <= weight.abs().amax(1, keepdim=True) / 60).all()
    rounding = 1e-6 * (inputs.abs().double() @ rounded.abs().T)
    assert ((layer(inputs) - inputs.double() @ rounded.T).abs() <= rounding).all()


@pytest.mark.parametrize("instructions", ["amx", "avx512-vnni", "emulated-amx"])
@pytest.mark.parametrize("depth", [1, 70, 500])
def test_int8_gives_the_same_bits_on_any_instructions(cpu, monkeypatch, set_threads, instructions, depth):
    if instructions not in extension.library().int8_instructions():
        pytest.skip("this processor or instruction set lacks them")
    set_threads(2)
    torch.manual_seed(0)
    weight, bias = torch.randn(150, depth), torch.randn(150)
    layers = []
    for name in ("plain", instructions):
        monkeypatch.setenv("T2T_INT8", name)
        layers.append(PackedLinear(weight, bias, int8=True))
    for rows in (1, 6, 7, 16, 17, 32, 33, 70, 900):
        inputs = torch.randn(rows, depth)
        assert torch.equal(layers[0](inputs), layers[1](inputs))


def test_int8_is_close_and_rescoring_finds_the_float32_words(cpu):
    torch.manual_seed(0)
    weight, bias, hidden = torch.randn(3000, 500) / 4, torch.randn(3000), torch.randn(40, 500).tanh()
    rough, exact = PackedLinear(weight, bias, int8=True), PackedLinear(weight, bias)
    assert (rough(hidden) - exact(hidden)).norm() < 0.015 * exact(hidden).norm()
    found, expected = linear_top_k(hidden, rough, 5), linear_top_k(hidden, exact, 5)
    assert torch.equal(found.words, expected.words)
    torch.testing.assert_close(found.scores, expected.scores, rtol=0, atol=0.01)


@pytest.mark.parametrize(
    "damage",
    [torch.Tensor.double, lambda x: x.to("meta"), lambda x: x[None], lambda x: x[:, :1], torch.Tensor.to_sparse],
)
def test_a_wrong_tensor_is_a_python_error(damage):
    layer = PackedLinear(torch.randn(20, 4))
    good = {"hidden": torch.ones(2, 4), "banned": torch.zeros(2, 3, dtype=torch.uint8)}
    for name, x in good.items():
        with pytest.raises((TypeError, ValueError)):
            linear_top_k(layer=layer, k=2, backend="cpu" if x.is_cpu else "reference", **good | {name: damage(x)})
    with pytest.raises(ValueError, match="k must be"):
        linear_top_k(good["hidden"], layer, 0)
