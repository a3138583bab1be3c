"""Named settings: the rows of the papers' tables."""

from typing import Any, NamedTuple

from t2t.errors import InputError


class Preset(NamedTuple):
    summary: str
    settings: dict[str, Any]


_FLAT = {
    "word_size": 500,
    "hidden_size": 600,
    "position_size": 0,
    "learning_rate": 3e-4,
    "fields": "concatenation",
    "attention": "additive",
}
_COARSE_TO_FINE = _FLAT | {"encoder": "two-level", "attention": "coarse-to-fine"}
_LABELLING = _COARSE_TO_FINE | {"fields": "labelling"}
_BEAM = {"beam": 5, "length_penalty": 1.0}
_NLM = _BEAM | {"word_size": 64, "field_size": 128, "hidden_size": 256, "learning_rate": 1e-3}
AUTOENCODER = {"autoencoder_weight": 0.5, "distance_weight": 0.3}
MULTILABEL = {"multilabel_weight": 0.5}

PRESETS = {
    "default": Preset(
        "For your own data: paper 1's model with copying and a phrasebook, sized from the data",
        {
            "tidying": True,
            "sized_by_data": True,
            "copying": True,
            "field_names": True,
            "vocabulary_files": False,
            "field_size": 32,
            "position_size": 8,
            "attention_scale": 0.15,
            "schedule": "linear",
            "clip_norm": 1.0,
            "planning": True,
        },
    ),
    "seq2seq": Preset("Paper 1: words only", {"fields": "none", "attention": "word", "position_size": 0}),
    "seq2seq-field": Preset(
        "Paper 1: words joined with fields", {"fields": "concatenation", "attention": "word", "position_size": 0}
    ),
    "seq2seq-field-pos": Preset(
        "Paper 1: words joined with fields and positions", {"fields": "concatenation", "attention": "word"}
    ),
    "field-gating": Preset("Paper 1: the field-gated encoder", {"attention": "word"}),
    "structure-aware": Preset("Paper 1's full model: field gating and dual attention", {}),
    "flat": Preset("Paper 2's baseline: one LSTM, concatenated fields, additive attention", _FLAT),
    "two-level": Preset("Paper 2: an LSTM over words and one over records", _FLAT | {"encoder": "two-level"}),
    "coarse-to-fine": Preset("Paper 2: two levels with coarse-to-fine attention", _COARSE_TO_FINE),
    "labelling": Preset("Paper 2: fields taught by the labelling loss", _LABELLING),
    "auto-encoder": Preset("Paper 2: labelling, the auto-encoder and the distance loss", _LABELLING | AUTOENCODER),
    "hierarchical": Preset("Paper 2's full model, with every extra loss", _LABELLING | AUTOENCODER | MULTILABEL),
    "kn": Preset("Comparison: a Kneser-Ney 5-gram model that sees no table", {"system": "kn"} | _BEAM),
    "template-kn": Preset(
        "Comparison: the same over templates, with slots filled from the table", {"system": "template-kn"} | _BEAM
    ),
    "nlm": Preset("Comparison: a feed-forward model of the last ten words", {"system": "nlm"} | _NLM),
    "table-nlm": Preset("Comparison: NLM with the table, and copying", {"system": "table-nlm"} | _NLM),
    "order-planning": Preset(
        "Comparison: attention that follows links between fields, and copying",
        {"system": "order-planning", "field_size": 400, "attention_scale": 0.1},
    ),
}
DEFAULT_PRESET = "default"


def preset_settings(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise InputError(f"There is no preset named {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name].settings
