"""Models that are small enough to train in a test."""

import csv

import numpy as np
import pytest
import torch

from t2t.config.presets import PRESETS, preset_settings
from t2t.config.settings import Settings, flag
from t2t.data.vocabulary import Vocabulary, frequent_fields, frequent_words
from t2t.formats.tensors import read_tensors
from t2t.model.batch import TensorBatcher
from t2t.model.table_to_text import TableToText

TINY = {"word_size": 12, "field_size": 6, "hidden_size": 20, "batch_size": 8, "learning_rate": 0.01, "min_tables": 2}
SIZE_FLAGS = [str(part) for name, value in TINY.items() for part in (flag(name), value)]
TINY_FLAGS = ["--preset", "structure-aware", *SIZE_FLAGS]


def tiny_model(corpus, preset="structure-aware", backend="auto", model_class=TableToText, **changes):
    settings = Settings().updated(preset_settings(preset) | TINY | changes)
    words = frequent_words(corpus, settings.max_words, settings.min_tables)
    torch.manual_seed(0)
    return model_class(settings, Vocabulary(words, frequent_fields(corpus, settings.max_fields)), backend)


def batch_of(model, corpus, examples=range(8)):
    return TensorBatcher(corpus, model.vocabulary, model.settings).batch(np.array(examples))


def gradients(model, batch):
    losses = model(batch)
    total = sum(weight * losses[name] for name, weight in model.loss_weights.items())
    names, parameters = zip(*model.named_parameters(), strict=True)
    return losses | dict(zip(names, torch.autograd.grad(total, parameters), strict=True))


# Every preset of the papers' model, and the settings that no preset uses.
VARIANTS = {name: {"preset": name} for name, preset in PRESETS.items() if "system" not in preset.settings} | {
    "stacked": {"preset": "flat", "encoder": "stacked"},
    "bidirectional": {"preset": "flat", "encoder": "bidirectional"},
    "bidirectional-gating": {"preset": "structure-aware", "encoder": "bidirectional"},
    "two-level-gating": {"preset": "coarse-to-fine", "fields": "gating", "within_records": False},
    "hierarchical-copying": {"preset": "hierarchical", "copying": True},
    "dual-with-every-loss": {
        "preset": "hierarchical",
        "fields": "gating",
        "attention": "dual",
        "labelling": True,
        "label_smoothing": 0.1,
    },
    "crf": {"preset": "hierarchical", "labeller": "crf"},
}
each_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({column: None for row in rows for column in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def assert_same_run(first, second):
    for name in ("last.safetensors", "model.safetensors"):
        torch.testing.assert_close(read_tensors(first / name)[0], read_tensors(second / name)[0], rtol=0, atol=0)
