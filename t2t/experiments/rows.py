"""A row of a results table: what it trains, and what was published for it on WikiBio.

A row's name is a preset and the variations that follow it, so equal rows of different tables share their runs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from t2t.config.groups import GenerationSettings
from t2t.config.presets import AUTOENCODER, MULTILABEL, preset_settings

VARIATIONS: dict[str, dict[str, Any]] = {
    "stacked": {"encoder": "stacked"},
    "bidirectional": {"encoder": "bidirectional"},
    "two-level": {"encoder": "two-level"},
    "gating": {"fields": "gating"},
    "positions": {"position_size": 5},
    "no-positions": {"position_size": 0},
    "labelling": {"labelling": True},
    "crf": {"labeller": "crf"},
    "alone": {"labeller_only": True},
    "cotraining": {"autoencoder_weight": AUTOENCODER["autoencoder_weight"]},
    "autoencoder": AUTOENCODER,
    "multilabel": MULTILABEL,
    "copying": {"copying": True},
    "shuffled": {"shuffle_records": 0},
    "beam": {"beam": 5},
}
# What makes a row the row that it is.
ROW_SETTINGS = {
    *("system", "attention", "within_records", "labelling_weight", "length_penalty"),
    *("renaming", "field_names", "planning", "grounded", "sized_by_data", "tidying", "tune_search"),
    *(name for changes in VARIATIONS.values() for name in changes),
}
_NOT_OF_TRAINING = {entry.name for entry in fields(GenerationSettings)} - {"tune_search"}


@dataclass(frozen=True)
class Row:
    name: str
    settings: dict[str, Any]
    published: dict[str, float] = field(default_factory=dict)
    model_class: type[Any] | None = None
    baseline: str | None = None  # the row that its bracketed differences are from
    varied: dict[str, Any] = field(default_factory=dict)  # by a sweep or a search, so no flag overrides them

    def with_values(self, values: Mapping[str, Any]) -> "Row":
        name = self.name + "".join(f"+{setting}={value}" for setting, value in values.items())
        return replace(self, name=name, varied=self.varied | dict(values))

    @property
    def trained_as(self) -> str:
        """Rows that differ only in how they decode share one model."""
        preset, *variations = self.name.split("+")
        return "+".join([preset, *(each for each in variations if each.partition("=")[0] not in _NOT_OF_TRAINING)])

    @property
    def only_counts(self) -> bool:
        """An n-gram model has no seed and no learning rate."""
        return self.settings.get("system") in ("kn", "template-kn")


def row_named(
    name: str,
    bleu: float | None = None,
    rouge: float | None = None,
    accuracy: float | None = None,
    baseline: str | None = None,
) -> Row:
    preset, *variations = name.split("+")
    settings = preset_settings(preset) | {key: value for each in variations for key, value in VARIATIONS[each].items()}
    figures = {"bleu_tokens": bleu, "rouge4": rouge, "label_accuracy": accuracy}
    published = {metric: figure for metric, figure in figures.items() if figure is not None}
    return Row(name, settings, published, baseline=baseline)
