"""An early look at whether a run is learning, and if not, why."""

import math

import numpy as np
import torch

from t2t.model.starting import word_log_frequencies
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import to_device
from t2t.training.learner import WARM_UP, Learner

STEPS = 100  # at the full rate, by which every preset is well under way
EXAMPLES = 64
LEAST_GAIN = 0.03  # of the loss that the words' frequencies alone give
SATURATED = 0.95  # where a tanh passes a tenth of its gradient
MOST_SATURATED = 0.8  # of the units. A sound start stays near half or below, and a stalled one passes 0.9.


def step_to_look_at(learner: Learner) -> int:
    return STEPS + (math.ceil(WARM_UP * learner.total_steps) if learner.settings.schedule == "linear" else 0)


@torch.inference_mode()
def why_stalled(learner: Learner) -> str | None:
    """What is wrong and its likely cure, judged on a sample of the training examples."""
    model, settings, corpus = learner.step.model, learner.settings, learner.batcher.corpus
    if settings.labeller_only:
        return None
    batch = learner.batcher.batch(np.arange(0, len(corpus), math.ceil(len(corpus) / EXAMPLES)))
    by_frequency = -word_log_frequencies(corpus, model.vocabulary)[batch.texts.targets].mean().item()
    batch = to_device(batch, model.device)
    model.eval()
    with learner.step.placement.autocast():
        loss = model(batch)["text"].item() / len(batch.texts.targets)
        outputs = model.outputs_for(batch) if isinstance(model, TableToText) else torch.zeros(1)
    model.train()
    saturated = (outputs.abs() > SATURATED).float().mean().item()

    symptom = f"Its loss is {loss:.2f} a token, and the words' frequencies alone give {by_frequency:.2f}."
    if saturated > MOST_SATURATED:
        symptom += f" {saturated:.0%} of its last tanh layer is saturated, which passes almost no gradient."
    elif loss < (1 - LEAST_GAIN) * by_frequency:
        return None
    if not settings.unigram_bias:
        return f"{symptom} The likely cause is the output bias starting at zero. Train again with --unigram-bias."
    direction = "high" if saturated > MOST_SATURATED or loss > (1 + LEAST_GAIN) * by_frequency else "low"
    return f"{symptom} The likely cause is that --learning-rate {settings.learning_rate:g} is too {direction}."
