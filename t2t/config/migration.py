"""Settings that an earlier format saved, as today's."""

from collections.abc import Mapping
from typing import Any

from t2t.config.settings import Settings

FORMAT_VERSION = 4
# Format 2 added the first line, format 3 the second, and format 4 the third.
# A model that lacks one takes its default, whatever a preset says now.
LATER_SETTINGS = (
    *("key", "columns", "ignore", "tidying", "sampled_words", "planning", "grounded", "fewest_examples"),
    *("language", "fact_bonus", "more_texts"),
    *("labelling", "label_smoothing", "autoencoder_attends", "multilabel_per_record", "optimizer"),
)
# Before format 4, a run with one of these losses had it without the setting beside it.
_LATER_READINGS = {"autoencoder_weight": "autoencoder_attends", "multilabel_weight": "multilabel_per_record"}


def migrate(saved: Mapping[str, Any], version: int) -> dict[str, Any]:
    settings = {name: getattr(Settings, name) for name in LATER_SETTINGS}
    settings |= {reading: False for loss, reading in _LATER_READINGS.items() if saved.get(loss)}
    settings |= saved
    if version < 3:
        settings.pop("plainness", None)
        settings["grounded"] = False  # what format 2 knew of a word's grounds is not read, so the model writes freely
    return settings
