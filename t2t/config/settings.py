"""All the groups of settings as one flat object. Each name is also a flag of `train` and a key of `config.json`."""

import difflib
import math
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from t2t.config.groups import (
    DataSettings,
    DurationSettings,
    GenerationSettings,
    LossSettings,
    ModelSettings,
    PlanningSettings,
    TrainingSettings,
)
from t2t.errors import InputError

_NOT_OF_COMPARISON_SYSTEMS = (
    *("encoder", "attention", "copying", "field_names"),
    *("autoencoder_weight", "multilabel_weight", "label_smoothing"),
)


# A dataclass takes its last base's fields first.
@dataclass(frozen=True)
class Settings(
    PlanningSettings, GenerationSettings, DurationSettings, TrainingSettings, DataSettings, LossSettings, ModelSettings
):
    """Code that needs only one group asks for that group's type."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            check_setting(entry.name, getattr(self, entry.name))
        for conflicts, reason in self._conflicts():
            if conflicts:
                raise InputError(reason)

    @property
    def has_labeller(self) -> bool:
        return self.labelling or self.fields == "labelling"

    def _conflicts(self) -> Iterator[tuple[bool, str]]:
        flat = self.encoder != "two-level"
        for name in _NOT_OF_COMPARISON_SYSTEMS:
            changed = self.system != "liu" and getattr(self, name) != getattr(Settings, name)
            yield changed, f"{flag(name)} is a setting of the papers' model, and --system {self.system} has none."
        yield flat and self.has_labeller, "Labelling reads records' states, which only --encoder two-level has."
        yield (
            flat and self.attention == "coarse-to-fine",
            "--attention coarse-to-fine attends to records' states, which only --encoder two-level has.",
        )
        yield (
            not self.has_labeller and (self.labeller_only or self.labeller == "crf"),
            "--labeller and --labeller-only need --fields labelling or --labelling, or there is no labeller.",
        )
        yield (
            self.labeller_only and bool(self.autoencoder_weight or self.multilabel_weight),
            "--labeller-only trains no other loss, so their weights must be 0.",
        )
        yield (
            bool(self.distance_weight) and not self.autoencoder_weight,
            "--distance-weight measures the distance to the auto-encoder's vector, so it needs --autoencoder-weight.",
        )
        yield (
            bool(self.label_smoothing and self.sampled_words),
            "--label-smoothing spreads a target over every word, so it needs --sampled-words 0.",
        )
        yield bool(self.columns and self.ignore), "--columns and --ignore say the same thing two ways. Pass one."
        yield (bool(self.renaming) and not self.copying, "--renaming makes up values that only --copying can write.")
        yield (
            not self.within_records and self.attention != "coarse-to-fine",
            "--no-within-records applies only to --attention coarse-to-fine.",
        )
        yield (
            (self.encoder == "bidirectional" or self.system == "order-planning") and self.hidden_size % 2 == 1,
            "A bidirectional encoder gives each direction half of --hidden-size, which must be even.",
        )

    def updated(self, changes: Mapping[str, Any]) -> "Settings":
        names = [entry.name for entry in fields(self)]
        for name in changes.keys() - names:
            closest = difflib.get_close_matches(name, names, 1, 0)[0]
            raise InputError(f"There is no setting named {name!r}. The closest is {closest!r}.")
        return replace(self, **changes)


# What --resume lets a user change.
RESUMABLE = {entry.name for entry in (*fields(DurationSettings), *fields(GenerationSettings))}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_setting(name: str, value: Any) -> None:
    entry = Settings.__dataclass_fields__[name]
    kind: Any = entry.type
    limits = entry.metadata
    allowed = typing.get_args(kind) or (kind,)
    if typing.get_origin(kind) is Literal:
        if value not in allowed:
            raise InputError(f"{flag(name)} must be one of {', '.join(allowed)}, not {value!r}.")
    elif type(value) not in allowed and not (type(value) is int and float in allowed):
        raise InputError(f"{flag(name)} must be of type {allowed[0].__name__}, not {value!r}.")
    elif value is not None and limits["least"] is not None and not limits["least"] <= value < limits["below"]:
        upper = "" if limits["below"] == math.inf else f" and below {limits['below']}"
        raise InputError(f"{flag(name)} must be at least {limits['least']}{upper}, not {value}.")
