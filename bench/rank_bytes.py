"""The megabytes of gradient that the ranks add up in a step, for each preset: python -m bench.rank_bytes WIKIBIO

It counts them at the first batches, and computes nothing.
"""

import statistics
import sys
from pathlib import Path
from unittest import mock

import numpy as np

from t2t.config.hardware import Hardware
from t2t.config.presets import PRESETS, preset_settings
from t2t.model.building import build_model
from t2t.model.placement import Placement
from t2t.training.data import TrainingData, prepare_data
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks

BATCHES, SAMPLED_WORDS = 4, 2000


def megabytes(data: TrainingData, preset: str, sampled_words: int) -> float:
    settings = data.settings.updated(preset_settings(preset) | {"sampled_words": sampled_words})
    model = build_model(settings, data.vocabulary, "cpu", None)
    own = TrainingData(data.train, None, data.vocabulary, settings)
    learner = Learner(model, own, Placement(Hardware("cpu", "cpu")), Ranks(0, 2))

    def sent(step: int) -> int:
        batch = learner.batcher.batch(learner.examples_at(step))
        if learner.sampler:
            batch.sample = learner.sampler(batch.texts.targets.numpy(), np.random.default_rng(step))
        with mock.patch.object(Ranks, "start_sum") as sums:
            learner.step.gradient_sum(batch).finish()
        return sum(call.args[0].nbytes for call in sums.call_args_list)

    return statistics.fmean(map(sent, range(BATCHES))) / 1e6


if __name__ == "__main__":
    data = prepare_data(Path(sys.argv[1]), None, {})
    for preset in (name for name in PRESETS if name not in ("default", "kn", "template-kn")):
        exact, sampled = (megabytes(data, preset, words) for words in (0, SAMPLED_WORDS))
        print(f"{preset}: {exact:.0f} MB, or {sampled:.0f} sampled", flush=True)
