"""The papers' automatic results tables: what each row trains, and what was published for it on WikiBio.

A row's name is a preset and the variations that follow it, so equal rows of different tables share their runs.
"""

from typing import Any, NamedTuple

from t2t.config.presets import AUTOENCODER, MULTILABEL, preset_settings

VARIATIONS: dict[str, dict[str, Any]] = {
    "stacked": {"encoder": "stacked"},
    "bidirectional": {"encoder": "bidirectional"},
    "gating": {"fields": "gating"},
    "crf": {"labeller": "crf"},
    "alone": {"labeller_only": True},
    "cotraining": {"autoencoder_weight": AUTOENCODER["autoencoder_weight"]},
    "autoencoder": AUTOENCODER,
    "multilabel": MULTILABEL,
    "shuffled": {"shuffle_records": 0},
    "beam": {"beam": 5},
}
# What makes a row the row that it is.
ROW_SETTINGS = {
    *("system", "attention", "within_records", "position_size", "labelling_weight", "length_penalty"),
    *("copying", "renaming", "field_names", "planning", "grounded", "sized_by_data", "tidying", "tune_search"),
    *(name for changes in VARIATIONS.values() for name in changes),
}


class Row(NamedTuple):
    name: str
    settings: dict[str, Any]
    published: dict[str, float]
    model_class: type[Any] | None = None

    @property
    def trained_as(self) -> str:
        return self.name.removesuffix("+beam")


def _row(name: str, bleu: float | None = None, rouge: float | None = None, accuracy: float | None = None) -> Row:
    preset, *variations = name.split("+")
    settings = preset_settings(preset) | {key: value for each in variations for key, value in VARIATIONS[each].items()}
    figures = {"bleu_tokens": bleu, "rouge4": rouge, "label_accuracy": accuracy}
    return Row(name, settings, {metric: figure for metric, figure in figures.items() if figure is not None})


class Table(NamedTuple):
    title: str
    rows: list[Row]


COMPARISONS = [
    _row("kn", 2.21, 0.38),
    _row("template-kn", 19.80, 10.70),
    _row("nlm", 4.17, 1.48),
    _row("table-nlm", 34.70, 25.80),
]

TABLES = {
    "1.3": Table(
        "Paper 1, Table 3: the structure-aware model",
        [
            *COMPARISONS,
            _row("seq2seq", 42.06, 38.06),
            _row("seq2seq-field", 43.34, 39.84),
            _row("seq2seq-field-pos", 43.65, 40.32),
            _row("field-gating", 43.74, 40.53),
            _row("structure-aware", 44.89, 41.21),
            _row("structure-aware+beam", 44.71, 41.65),
        ],
    ),
    "1.4": Table(
        "Paper 1, Table 4: shuffled records",
        [
            _row("seq2seq+shuffled", 40.04, 36.85),
            _row("seq2seq-field-pos+shuffled", 42.10, 38.97),
            _row("structure-aware+shuffled", 44.28, 40.79),
        ],
    ),
    "2.2": Table(
        "Paper 2, Table 2: the hierarchical model",
        [
            *COMPARISONS,
            _row("order-planning", 43.91, 37.15),
            _row("structure-aware", 44.89, 41.21),
            _row("flat", 43.37, 39.78),
            _row("two-level", 44.14, 40.25),
            _row("coarse-to-fine", 44.42, 40.37),
            _row("labelling", 44.63, 40.64),
            _row("auto-encoder", 44.84, 40.91),
            _row("hierarchical", 45.14, 41.26),
        ],
    ),
    "2.4": Table(
        "Paper 2, Table 4: encoders",
        [
            _row("two-level", 44.14, 40.25),
            _row("flat", 43.37, 39.78),
            _row("flat+stacked", 43.25, 39.53),
            _row("flat+bidirectional", 43.41, 39.64),
        ],
    ),
    "2.6": Table(
        "Paper 2, Table 6: ways to feed fields, and label accuracy",
        [
            _row("coarse-to-fine", 44.42),
            _row("coarse-to-fine+gating", 44.57),
            _row("labelling", 44.63, accuracy=93.84),
            _row("labelling+crf", 44.54, accuracy=94.07),
            _row("labelling+alone", accuracy=94.01),
            _row("labelling+crf+alone", accuracy=94.30),
        ],
    ),
    # Tables 7 and 9 say CRF of the model whose figures Table 6 gives for the MLP. These rows follow Table 6.
    "2.7": Table(
        "Paper 2, Table 7: the auto-encoder and multi-label losses",
        [
            _row("flat", 43.37, 39.78),
            _row("flat+cotraining", 43.69, 40.02),
            _row("flat+autoencoder", 44.04, 40.22),
            _row("flat+multilabel", 43.69, 40.02),
            _row("coarse-to-fine", 44.42, 40.37),
            _row("coarse-to-fine+cotraining", 44.64, 40.68),
            _row("coarse-to-fine+autoencoder", 44.68, 40.74),
            _row("coarse-to-fine+multilabel", 44.77, 40.63),
            _row("labelling", 44.63, 40.64),
            _row("labelling+cotraining", 44.76, 40.86),
            _row("auto-encoder", 44.84, 40.91),
            _row("labelling+multilabel", 45.01, 41.06),
        ],
    ),
    "2.9": Table(
        "Paper 2, Table 9: shuffled records",
        [
            _row("flat+shuffled", 41.80),
            _row("flat+autoencoder+shuffled", 43.19),
            _row("flat+multilabel+shuffled", 43.06),
            _row("flat+autoencoder+multilabel+shuffled", 43.89),
            _row("coarse-to-fine+shuffled", 43.21),
            _row("labelling+shuffled", 43.46),
            _row("coarse-to-fine+autoencoder+shuffled", 44.04),
            _row("coarse-to-fine+multilabel+shuffled", 44.30),
            _row("coarse-to-fine+autoencoder+multilabel+shuffled", 44.51),
            _row("hierarchical+shuffled", 44.58),
        ],
    ),
}
