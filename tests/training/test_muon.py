import pytest
import torch
from torch import nn

from t2t.data.corpus import Corpus, Example
from t2t.training.muon import ITERATIONS, QUINTIC, Muon, hidden_matrices, orthogonalised
from t2t.training.optimizers import MEAN_DECAY, ClippedAdam, KernelAdam
from t2t.training.sizing import settings_for_plans
from tests.tiny import TINY_FLAGS, assert_same_run, tiny_model

each_adam = pytest.mark.parametrize("kind", [ClippedAdam, KernelAdam])


def parameters():
    generator = torch.Generator().manual_seed(0)
    return [nn.Parameter(torch.randn(shape, generator=generator)) for shape in [(40, 12), (12, 30), (9,)]]


def muon_of(kind):
    tensors = parameters()
    return Muon(tensors[:2], kind(tensors, 0.01, 1e9, torch.device("cpu")))


def set_gradients(tensors, seed):
    generator = torch.Generator().manual_seed(seed)
    for tensor in tensors:
        tensor.grad = torch.randn(tensor.shape, generator=generator)


@pytest.mark.parametrize("shape", [(40, 12), (12, 30), (16, 16)])
@pytest.mark.parametrize("rank", [0, 1, 12])
@pytest.mark.parametrize("size", [1e-4, 1e4])
def test_iterating_on_the_gram_matrix_moves_each_singular_value_by_the_quintic(shape, rank, size):
    generator = torch.Generator().manual_seed(0)
    left, right = (torch.linalg.qr(torch.randn(each, rank, generator=generator).double()).Q for each in shape)
    values = torch.logspace(0, -4, rank, dtype=torch.float64)
    found = orthogonalised((size * left * values @ right.T).float())
    values = values / values.norm()
    for _ in range(ITERATIONS):
        values = QUINTIC[0] * values + QUINTIC[1] * values**3 + QUINTIC[2] * values**5
    torch.testing.assert_close(found, (left * values @ right.T).float(), rtol=0, atol=1e-4)


@each_adam
def test_an_update_is_torchs_muon_for_the_matrices_and_its_adam_for_the_rest(kind):
    muon, theirs = muon_of(kind), parameters()
    options = {"weight_decay": 0, "momentum": MEAN_DECAY, "ns_steps": ITERATIONS, "adjust_lr_fn": "match_rms_adamw"}
    plain = torch.optim.Muon(theirs[:2], 0.01, **options), torch.optim.Adam(theirs[2:], 0.01)
    for seed in range(3):
        set_gradients(muon.adam.parameters, seed)
        muon.update(torch.tensor(1.0))
        set_gradients(theirs, seed)
        for optimizer in plain:
            optimizer.step()
    for found, expected, start in zip(muon.adam.parameters, theirs, parameters(), strict=True):
        assert (found - expected).norm() < 0.03 * (expected - start).norm()  # torch's iterations are in bfloat16


@each_adam
@pytest.mark.parametrize("spoiled", [0, 2])
@pytest.mark.parametrize("value", [torch.nan, torch.inf, 1e30])
def test_nothing_changes_once_a_gradients_norm_was_not_finite(kind, spoiled, value):
    muon = muon_of(kind)
    for step in range(2):
        set_gradients(muon.adam.parameters, step)
        if not step:
            muon.adam.parameters[spoiled].grad[0] = value
        muon.update(torch.tensor(1.0))
    torch.testing.assert_close(muon.adam.parameters, parameters(), rtol=0, atol=0)
    assert not any(mean.any() for mean in muon.adam.means)


def test_embeddings_and_output_layers_stay_on_adam(corpus):
    model = tiny_model(corpus, "default")
    chosen = set(hidden_matrices(model))
    owners = {name.partition(".")[0] for name, parameter in model.named_parameters() if parameter in chosen}
    assert owners == {"encoder", "decoder", "attention", "mix"}


@pytest.mark.parametrize("on_graphs", [False, True])
def test_a_resumed_run_is_an_unbroken_one(t2t, box_folder, tmp_path, request, on_graphs):
    flags = [box_folder, *TINY_FLAGS, "--optimizer", "muon", "--validate-every", 0, "--device", "cpu"]
    if on_graphs:
        request.getfixturevalue("simulated_gpu")
        flags += ["--backend", "reference", "--max-table-tokens", 6]
    t2t("train", *flags, "--max-steps", 4, "--out", tmp_path / "whole")
    t2t("train", *flags, "--max-steps", 2, "--out", tmp_path / "parts")
    t2t("train", *flags, "--max-steps", 4, "--out", tmp_path / "parts", "--resume")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


def test_a_large_corpus_takes_muon_and_fewer_epochs_unless_its_run_began_on_adam():
    large = Corpus.from_examples([Example([("name", ["a"] * 9)], ["b"] * 19)]).select([0] * 40_000)
    new, old = (settings_for_plans(large, len(large), given) for given in ({}, {"optimizer": "adam"}))
    assert (new["optimizer"], new["epochs"], old["epochs"]) == ("muon", 1, 5)
    assert settings_for_plans(large, 5000, {})["optimizer"] == "adam"
