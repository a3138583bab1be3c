"""Named settings: the rows of the papers' tables."""

from typing import Any, NamedTuple

from t2t.errors import InputError


class Preset(NamedTuple):
    summary: str
    settings: dict[str, Any]


PRESETS = {
    "seq2seq": Preset("Paper 1: words only", {"fields": "none", "attention": "word", "position_size": 0}),
    "seq2seq-field": Preset(
        "Paper 1: words joined with fields", {"fields": "concatenation", "attention": "word", "position_size": 0}
    ),
    "seq2seq-field-pos": Preset(
        "Paper 1: words joined with fields and positions", {"fields": "concatenation", "attention": "word"}
    ),
    "field-gating": Preset("Paper 1: the field-gated encoder", {"attention": "word"}),
    "structure-aware": Preset("Paper 1's full model: field gating and dual attention", {}),
}
DEFAULT_PRESET = "structure-aware"


def preset_settings(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise InputError(f"There is no preset named {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name].settings
