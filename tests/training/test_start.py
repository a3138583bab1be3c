"""How a run starts, and what it says when it does not get going."""

import json
import re

import pytest
import torch

from t2t.config.hardware import Hardware
from t2t.config.presets import PRESETS, preset_settings
from t2t.data.builtin import invented_people
from t2t.data.corpus import Corpus, Example
from t2t.data.vocabulary import UNKNOWN, Vocabulary
from t2t.formats.tensors import read_tensors, write_tensors
from t2t.model.building import build_model
from t2t.model.placement import Placement
from t2t.model.starting import word_log_frequencies
from t2t.training.data import prepare_data
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks
from t2t.training.stalling import STEPS, why_stalled
from t2t.training.validation import Validator
from tests.tiny import SIZE_FLAGS, TINY_FLAGS, assert_same_run

NEURAL = [name for name in PRESETS if not name.endswith("kn")]
# A step moves a layer's outputs by the rate times the width, and these keep that product near the papers'.
SMALL = {"word_size": 48, "field_size": 16, "hidden_size": 64, "learning_rate": 0.003, "batch_size": 16}
LITERAL = {"unigram_bias": False, "embedding_spread": 0.0}
MOST_LEFT = 0.83  # paper 2's presets leave about 0.77, and from its literal start 0.89 or more
PEOPLE = invented_people(400)


def after(steps, preset, **changes):
    given = (
        preset_settings(preset) | SMALL | {"planning": False, "schedule": "constant", "tune_search": False} | changes
    )
    data = prepare_data(PEOPLE, None, given)
    torch.manual_seed(0)
    model = build_model(data.settings, data.vocabulary)
    model.start_from(data.examples)
    learner = Learner(model, data, Placement(Hardware(device="cpu")), Ranks())
    for number in range(steps):
        learner.learn(number, 0)
    return learner, Validator(model, data, learner.step.placement)


def share_of_the_loss_left(preset, **changes):
    """After 40 steps, of the held-out loss that the words' frequencies alone give."""
    learner, validator = after(40, preset, **changes)
    targets = validator.batcher.batch(range(len(validator.batcher.corpus))).texts.targets
    by_frequency = -word_log_frequencies(learner.batcher.corpus, validator.model.vocabulary)[targets].mean()
    validator.model.eval()
    return validator.losses()["text"] / by_frequency.item()


@pytest.mark.parametrize("preset", NEURAL)
def test_every_preset_learns_from_its_first_steps(preset):
    assert share_of_the_loss_left(preset) < MOST_LEFT


@pytest.mark.parametrize("preset", ["coarse-to-fine", "hierarchical"])
def test_paper_2s_literal_start_does_not(preset):
    assert share_of_the_loss_left(preset, **LITERAL) > MOST_LEFT


def test_every_preset_has_the_same_start():
    assert not any(LITERAL.keys() & preset.settings.keys() for preset in PRESETS.values())


def test_a_model_that_copies_starts_from_the_words_that_it_must_write():
    corpus = Corpus.from_examples([Example([("name", ["ann"])], ["ann", "is", "ann", "is"])])
    vocabulary = Vocabulary(["ann", "is"], ["name"])
    for copies, counts in ((False, [0, 0, 1, 0, 2, 2]), (True, [0, 0, 1, 0, 0, 2])):
        expected = torch.tensor(counts, dtype=torch.float64) + 0.1
        found = word_log_frequencies(corpus, vocabulary, copies).exp().double()
        torch.testing.assert_close(found, expected / expected.sum(), rtol=1e-5, atol=0)


@pytest.mark.parametrize(
    ("preset", "changes", "cause"),
    [
        ("labelling", LITERAL, "saturated.*--unigram-bias"),
        ("structure-aware", {"learning_rate": 1.0}, "too high"),
        ("structure-aware", {"learning_rate": 1e-7}, "too low"),
        ("nlm", {"learning_rate": 1.0}, "too high"),
    ],
)
def test_a_stalled_run_is_told_its_likely_cause(preset, changes, cause):
    assert re.search(cause, why_stalled(after(40, preset, **changes)[0]))


@pytest.mark.parametrize(("rate", "warnings"), [(0.01, 0), (1e-7, 1)])
def test_train_warns_once_and_only_of_a_stalled_run(t2t, box_folder, tmp_path, rate, warnings):
    flags = "--learning-rate", rate, "--max-steps", STEPS + 10, "--validate-every", 1000
    printed = t2t("train", box_folder, "--out", tmp_path, *TINY_FLAGS, *flags)
    assert printed.err.count(f"After {STEPS} steps this run is hardly learning") == warnings


@pytest.mark.parametrize(("copying", "share"), [(False, 100), (True, 0)])
def test_validation_counts_the_unknown_words_that_were_replaced(copying, share):
    _, validator = after(0, "structure-aware", copying=copying)
    validator.model.output.bias.data[UNKNOWN] = 100
    assert validator()["valid_replaced_words"] == share


def test_a_run_from_before_format_4_resumes_with_its_own_start_and_losses(t2t, box_folder, tmp_path):
    earlier = "--no-unigram-bias", "--embedding-spread", 0, "--no-autoencoder-attends", "--no-multilabel-per-record"
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    flags = box_folder, "--preset", "hierarchical", *SIZE_FLAGS
    t2t("train", *flags, *earlier, "--out", whole, "--epochs", 2)
    t2t("train", *flags, *earlier, "--out", broken, "--epochs", 1)

    def as_format_3(settings):
        later = ("labelling", "label_smoothing", "autoencoder_attends", "multilabel_per_record")
        return {name: value for name, value in settings.items() if name not in later}

    config = as_format_3(json.loads((broken / "config.json").read_text())) | {"format_version": 3}
    (broken / "config.json").write_text(json.dumps(config))
    tensors, metadata = read_tensors(broken / "last.safetensors")
    position = json.loads(metadata["position"])
    position["settings"] = as_format_3(position["settings"])
    write_tensors(broken / "last.safetensors", tensors, {"position": json.dumps(position)})
    t2t("train", *flags, "--out", broken, "--epochs", 2, "--resume")
    assert_same_run(whole, broken)
