"""The GPU's way through a step. Without a GPU, its graphs are simulated."""

import json

import numpy as np
import pytest
import torch

from bench.gpu_costs import epoch_costs, step_costs
from t2t.config.hardware import Hardware
from t2t.data.sources import read_corpus
from t2t.formats.tensors import read_tensors
from t2t.model.batch import TensorBatcher
from t2t.model.graphs import Recorder
from t2t.model.ladder import Ladder, best_rungs, round_up, rung
from t2t.model.padding import Padding
from t2t.model.placement import Placement
from t2t.model.transfer import to_device
from t2t.training.graphed_step import GraphedStep
from t2t.training.sampling import WordSampler
from t2t.training.step import TrainingStep
from tests.gpu import GPU_DEVICE, require
from tests.tiny import TINY_FLAGS, batch_of, each_variant, gradients, tiny_model

UNFITTED = Ladder([], [], [])


def test_the_ladder_is_short_and_tight():
    assert all(size <= rung(size) <= max(20, 1.25 * size) for size in range(5000))
    assert len({rung(size) for size in range(101)}) == 14


def test_fitted_rungs_waste_the_least():
    lengths = np.array([1, 2, 2, 2, 2, 3, 9, 10, 10, 50])
    assert [best_rungs(lengths, count) for count in (1, 2, 3, 9)] == [[50], [10, 50], [3, 10, 50], [1, 2, 3, 9, 10, 50]]


def test_an_epoch_of_wikibios_shape_takes_few_graphs_and_few_spare_steps():
    costs = epoch_costs(20_000)
    assert costs["graphs"] <= 60
    assert costs["steps over the mean lengths"] <= 1.2


@pytest.mark.skipif(GPU_DEVICE != "cpu", reason="it counts on a CPU")
def test_paper_2s_step_has_persistent_recurrences_and_pads_its_vocabulary_once():
    require("triton")
    costs = step_costs("hierarchical")
    assert costs["launches of the recurrence"] == 10
    assert costs["padded copies of the output layer"] == costs["host synchronisations"] == 0


@pytest.mark.skipif(GPU_DEVICE != "cpu", reason="it counts on a CPU")
def test_paper_1s_step_has_few_launches_and_casts_and_only_aligned_products():
    require("triton")
    costs = step_costs()
    assert costs["launches of the recurrence"] == 4
    assert costs["casts"] <= 40
    assert costs["embeddings' backward passes"] == 1
    assert costs["padded copies of the output layer"] == 0
    assert costs["products"] > costs["misaligned products"] == costs["host synchronisations"] == 0


def test_an_epoch_by_rungs_has_every_example_once_and_in_new_company(corpus):
    model = tiny_model(corpus)
    batcher = TensorBatcher(corpus, model.vocabulary, model.settings)
    first, second = (Ladder([100], [100], [100]).epoch_batches(batcher, 7, 0, epoch) for epoch in range(2))
    assert sorted(np.concatenate(first)) == list(range(40))
    assert set(map(frozenset, first)).isdisjoint(map(frozenset, second))


@each_variant
def test_rounding_a_batch_up_changes_no_loss_or_gradient(corpus, variant):
    model = tiny_model(corpus, **variant).eval()
    batch = batch_of(model, corpus, range(5))
    rounded = round_up(batch, UNFITTED.sizes_of(batch, 8))
    torch.testing.assert_close(gradients(model, rounded), gradients(model, batch), rtol=1e-4, atol=1e-5)


@each_variant
def test_padding_the_widths_changes_no_loss_or_gradient(corpus, variant):
    model = tiny_model(corpus, **variant).eval()
    batch = batch_of(model, corpus)
    expected = gradients(model, batch)
    padding = Padding(model, vocabulary=True)
    assert model.words.weight.shape[1] % 16 == len(model.output.weight) % 64 == 0
    assert model.decoder.weight_hh_l0.shape == (4 * 32, 32)
    padded = gradients(model, batch)
    found = {name: padding.remove(name, value) for name, value in padded.items()}
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)
    for name, value in found.items():  # so that what was added stays zero
        assert padding.add(name, value).equal(padded[name])


@each_variant
def test_a_gpus_lookups_give_the_cpus_gradients(corpus, variant, request):
    model = tiny_model(corpus, backend="reference", **variant).eval()
    expected = gradients(model, batch_of(model, corpus))
    request.getfixturevalue("simulated_gpu")
    torch.testing.assert_close(gradients(model, batch_of(model, corpus)), expected, rtol=1e-4, atol=1e-5)


def test_a_run_with_padded_widths_saves_and_resumes_the_models_own(t2t, box_folder, tmp_path, request):
    flags = (
        box_folder,
        *TINY_FLAGS,
        "--backend",
        "reference",
        "--device",
        "cpu",
        "--validate-every",
        0,
        "--batch-size",
        48,
    )
    t2t("train", *flags, "--out", tmp_path / "plain", "--max-steps", 3)
    t2t("train", *flags, "--out", tmp_path / "padded", "--max-steps", 1)
    request.getfixturevalue("simulated_gpu")
    t2t("train", *flags, "--out", tmp_path / "padded", "--max-steps", 3, "--resume")
    for name in ("model.safetensors", "last.safetensors"):
        plain, padded = (read_tensors(tmp_path / run / name).tensors for run in ("plain", "padded"))
        torch.testing.assert_close(padded, plain, rtol=1e-2, atol=1e-3)


def test_a_run_with_padded_widths_tunes_its_search(t2t, box_folder, tmp_path, simulated_gpu):
    flags = "--backend", "reference", "--max-steps", 1, "--max-length", 2, "--max-table-tokens", 4, "--tune-search"
    assert "Best search" in t2t("train", box_folder, "--out", tmp_path, *TINY_FLAGS, *flags).err


def test_a_failed_capture_leaves_other_graphs_drawing_from_the_seed(graphs_on, caplog):
    ones = torch.ones(8, device=graphs_on)
    _, replay = Recorder(ones.device, "triton").record(lambda: torch.rand_like(ones))
    Recorder(ones.device).record(lambda: torch.rand_like(ones) * float(ones.sum()))
    assert "the capture failed" in caplog.text
    torch.manual_seed(1)
    found = replay().clone()
    torch.manual_seed(1)
    assert found.equal(torch.rand_like(ones))


def assert_replays_follow_eager_steps(corpus, device, backend, precision="fp32", **changes):
    """The batch, its sample, the learning rate and the random numbers all change, so none may be frozen."""
    placement = Placement(Hardware(backend, device, precision))
    eager, graphed = (
        TrainingStep(tiny_model(corpus, backend=backend, **changes).to(device), 20.0, placement) for _ in range(2)
    )
    batcher = TensorBatcher(corpus, eager.model.vocabulary, eager.model.settings)
    ladder = Ladder([int(batcher.table_lengths.max())], [12], [int(corpus.text_lengths.max()) + 1])
    replayed = GraphedStep(graphed, ladder)
    draws = eager.model.settings.sampled_words
    for number in range(4):
        random = np.random.default_rng(number)
        batch = batcher.batch(random.permutation(len(corpus))[: 8 - number % 2])
        if draws:
            batch.sample = WordSampler(batcher, eager.model.vocabulary.word_count, draws)(
                batch.texts.targets.numpy(), random
            )
        for step in (eager, graphed):
            step.adam.rate.fill_(0.01 / (1 + number))
        torch.manual_seed(number)
        expected = eager(to_device(round_up(batch, ladder.sizes_of(batch, 8), draws), torch.device(device)))
        torch.manual_seed(number)
        torch.testing.assert_close(replayed(batch), expected, rtol=1e-3 if precision == "fp32" else 2e-2, atol=0)
    assert len(replayed.graphs) == 1


@each_variant
def test_replayed_steps_follow_eager_ones(corpus, graphs_on, variant):
    backend = "reference" if graphs_on == "cpu" else "triton"
    sampled = 0 if "label_smoothing" in variant else 7  # smoothing needs every word
    changes = {"dropout": 0.1, "sampled_words": sampled, "max_table_tokens": 10}
    assert_replays_follow_eager_steps(corpus, graphs_on, backend, **variant | changes)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("backend", ["triton", "cuda"])
@pytest.mark.parametrize("preset", ["default", pytest.param("hierarchical", marks=pytest.mark.slow_simulation)])
def test_replayed_launches_follow_eager_ones(graphs_on, preset, backend, precision):
    require(backend)
    if (graphs_on, precision) == ("cpu", "bf16"):
        pytest.skip("autocast to bfloat16 is a GPU's")
    rows = read_corpus([{"a": f"x {word}"[: 1 + n % 3], "b": word, "text": word} for n, word in enumerate("pqrqsprs")])
    assert_replays_follow_eager_steps(
        rows, graphs_on, backend, precision, preset=preset, hidden_size=8, sampled_words=2
    )


@pytest.mark.parametrize("backend", ["triton", "cuda"])
def test_training_on_a_gpu_back_end_follows_the_references_loss_curve(t2t, tmp_path, backend):
    require(backend)
    data = tmp_path / "short.box"  # the interpreter's time goes with the steps in a row
    data.write_text("a:x\tb:y\nb:x\na:z\ta_2:y\tc:x\n")
    data.with_suffix(".summary").write_text("y x\nx\nz y\n")
    curves = {}
    for name, device in ((backend, GPU_DEVICE), ("reference", "cpu")):
        flags = "--backend", name, "--device", device, "--precision", "fp32", "--hidden-size", 16, "--epochs", 12
        printed = t2t("train", data, "--out", tmp_path / name, *TINY_FLAGS, *flags, "--validate-every", 0)
        assert f"Back end: {name}" in printed.err
        curves[name] = [
            json.loads(line)["loss"] for line in (tmp_path / name / "metrics.jsonl").read_text().splitlines()
        ]
    assert curves[backend] == pytest.approx(curves["reference"], rel=1e-4)
    assert curves[backend][-1] < curves[backend][0]
