import json

import numpy as np
import pytest
import torch

from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import TensorBatcher
from t2t.model.ladder import Ladder, round_up
from t2t.training.sampling import WordSampler, chances_of
from t2t.training.sizing import settings_from_vocabulary
from t2t_kernels import clipped_adam
from tests.tiny import SIZE_FLAGS, assert_same_run, batch_of, gradients, tiny_model


def sampler_of(model, corpus, draws):
    return WordSampler(TensorBatcher(corpus, model.vocabulary, model.settings), model.vocabulary.word_count, draws)


def sampled_batch(model, corpus, examples, seed=0):
    batch = batch_of(model, corpus, examples)
    sampler = sampler_of(model, corpus, model.settings.sampled_words)
    batch.sample = sampler(batch.texts.targets.numpy(), np.random.default_rng(seed))
    return batch


def test_chances_follow_the_weights_up_to_one():
    assert chances_of(np.array([100.0, 4, 2, 1, 1]), 2) == pytest.approx([1, 0.5, 0.25, 0.125, 0.125])
    assert chances_of(np.array([2.0, 1]), 5).tolist() == [1, 1]


def test_a_sample_has_its_targets_and_a_fixed_number_of_others_and_no_bias(corpus):
    model = tiny_model(corpus)
    sampler = sampler_of(model, corpus, 10)
    targets = np.array([5, 9, 5, 20])
    random = np.random.default_rng(0)
    stands_for = np.zeros(model.vocabulary.word_count)
    for _ in range(20_000):
        words, log_chances = (part.numpy() for part in sampler(targets, random))
        assert len(words) == 13
        stands_for[words] += np.exp(-log_chances) / 20_000
    assert stands_for[targets] == pytest.approx(1)
    assert stands_for == pytest.approx(1, abs=0.3)
    assert stands_for.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("variant", [{}, {"copying": True}, {"autoencoder_weight": 0.5}])
def test_drawing_every_word_is_exact_and_spare_places_change_nothing(corpus, variant):
    model = tiny_model(corpus, sampled_words=10_000, **variant).eval()
    exact = gradients(model, batch_of(model, corpus, range(5)))
    torch.testing.assert_close(gradients(model, sampled_batch(model, corpus, range(5))), exact)

    model = tiny_model(corpus, sampled_words=7, **variant).eval()
    batch = sampled_batch(model, corpus, range(5))
    torch.testing.assert_close(
        gradients(model, round_up(batch, Ladder([], [], []).sizes_of(batch, 8), 7)),
        gradients(model, batch),
        rtol=1e-4,
        atol=1e-5,
    )


def test_rows_that_catch_up_end_where_adams_do():
    generator = torch.Generator().manual_seed(0)
    dense, sparse = ([torch.zeros(50, 19) for _ in range(3)] for _ in range(2))
    last_steps = torch.zeros(50, dtype=torch.int64)
    for step in range(1, 301):
        rows = torch.randint(50, (3,), generator=generator) if step < 300 else torch.arange(50)
        values = torch.randn(len(rows), 19, generator=generator)
        gradient = torch.sparse_coo_tensor(rows[None], values, (50, 19), check_invariants=True)
        for (weight, mean, square), given in ((dense, gradient.to_dense()), (sparse, gradient)):
            clipped_adam(
                [weight], [given], [mean], [square], step=step, rate=0.01, most_norm=5, last_steps=[last_steps]
            )
    torch.testing.assert_close(sparse[1:], dense[1:])
    assert (sparse[0] - dense[0]).norm() < 0.03 * dense[0].norm()


@pytest.mark.parametrize(
    "flags", [["--preset", "hierarchical", "--copying"], ["--preset", "structure-aware", "--precision", "bf16"]]
)
def test_a_run_resumes_bit_for_bit_and_learns_as_an_exact_one_does(t2t, box_folder, tmp_path, monkeypatch, flags):
    monkeypatch.setenv("T2T_BF16", "emulated")
    common = box_folder, *SIZE_FLAGS, "--device", "cpu", "--batch-size", 4, "--validate-every", 20
    sampled = *common, *flags, "--sampled-words", 30
    t2t("train", *sampled, "--out", tmp_path / "whole", "--max-steps", 40)
    t2t("train", *sampled, "--out", tmp_path / "parts", "--max-steps", 20)
    t2t("train", *sampled, "--out", tmp_path / "parts", "--max-steps", 40, "--resume")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")

    t2t("train", *common, *flags, "--precision", "fp32", "--out", tmp_path / "exact", "--max-steps", 40)
    ours, exact = (
        json.loads((tmp_path / name / "metrics.jsonl").read_text().splitlines()[-1]) for name in ("whole", "exact")
    )
    assert ours["valid_loss"] != exact["valid_loss"]
    assert ours["valid_loss"] == pytest.approx(exact["valid_loss"], rel=0.01)


def test_default_samples_only_a_large_vocabulary():
    sizes = [settings_from_vocabulary(Vocabulary(list(map(str, range(count))), [])) for count in (3000, 20_000)]
    assert [each["sampled_words"] for each in sizes] == [0, 2000]
