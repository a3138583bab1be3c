"""The papers' automatic results tables, and the sweeps that they describe without printing."""

from typing import Literal, NamedTuple

from t2t.experiments.rows import Row, row_named

Split = Literal["test", "valid"]

STATISTICS = "1.1"  # the one table that trains nothing
PAPER_1_SEEDS, PAPER_2_SEEDS = 3, 5  # paper 1 names no number
BEAMS = range(1, 11)
WEIGHTS = (0.3, 0.5, 0.7, 1.0)
# Paper 2 tunes each loss's weight by itself. Each is tuned here on the first row of its Table 2 that has the loss.
WEIGHTED_ROWS = {
    "labelling_weight": "labelling",
    "autoencoder_weight": "auto-encoder",
    "distance_weight": "auto-encoder",
    "multilabel_weight": "hierarchical",
}


class Table(NamedTuple):
    title: str
    rows: list[Row]
    seeds: int
    split: Split = "test"  # a sweep chooses a setting, so it is scored on the validation rows


def _also_shuffled(row: Row, bleu: float, rouge: float | None = None) -> list[Row]:
    return [row, row_named(f"{row.name}+shuffled", bleu, rouge, baseline=row.name)]


COMPARISONS = [
    row_named("kn", 2.21, 0.38),
    row_named("template-kn", 19.80, 10.70),
    row_named("nlm", 4.17, 1.48),
    row_named("table-nlm", 34.70, 25.80),
]
SEQ2SEQ = row_named("seq2seq", 42.06, 38.06)
SEQ2SEQ_FIELD_POS = row_named("seq2seq-field-pos", 43.65, 40.32)
STRUCTURE_AWARE = row_named("structure-aware", 44.89, 41.21)
FLAT = row_named("flat", 43.37, 39.78)
TWO_LEVEL = row_named("two-level", 44.14, 40.25)
COARSE_TO_FINE = row_named("coarse-to-fine", 44.42, 40.37)
LABELLING = row_named("labelling", 44.63, 40.64)

TABLES = {
    "1.3": Table(
        "Paper 1, Table 3: the structure-aware model",
        [
            *COMPARISONS,
            SEQ2SEQ,
            row_named("seq2seq-field", 43.34, 39.84),
            SEQ2SEQ_FIELD_POS,
            row_named("field-gating", 43.74, 40.53),
            STRUCTURE_AWARE,
            row_named("structure-aware+beam", 44.71, 41.65),
        ],
        PAPER_1_SEEDS,
    ),
    "1.4": Table(
        "Paper 1, Table 4: shuffled records",
        [
            *_also_shuffled(SEQ2SEQ, 40.04, 36.85),
            *_also_shuffled(SEQ2SEQ_FIELD_POS, 42.10, 38.97),
            *_also_shuffled(STRUCTURE_AWARE, 44.28, 40.79),
        ],
        PAPER_1_SEEDS,
    ),
    "1.beams": Table(
        "Paper 1: the sweep of beam sizes",
        [row_named("structure-aware").with_values({"beam": beam}) for beam in BEAMS],
        PAPER_1_SEEDS,
        "valid",
    ),
    "2.2": Table(
        "Paper 2, Table 2: the hierarchical model",
        [
            *COMPARISONS,
            row_named("order-planning", 43.91, 37.15),
            STRUCTURE_AWARE,
            FLAT,
            TWO_LEVEL,
            COARSE_TO_FINE,
            LABELLING,
            row_named("auto-encoder", 44.84, 40.91),
            row_named("hierarchical", 45.14, 41.26),
        ],
        PAPER_2_SEEDS,
    ),
    "2.4": Table(
        "Paper 2, Table 4: encoders",
        [TWO_LEVEL, FLAT, row_named("flat+stacked", 43.25, 39.53), row_named("flat+bidirectional", 43.41, 39.64)],
        PAPER_2_SEEDS,
    ),
    "2.6": Table(
        "Paper 2, Table 6: ways to feed fields, and label accuracy",
        [
            row_named("coarse-to-fine", 44.42),
            row_named("coarse-to-fine+gating", 44.57),
            row_named("labelling", 44.63, accuracy=93.84),
            row_named("labelling+crf", 44.54, accuracy=94.07),
            row_named("labelling+alone", accuracy=94.01),
            row_named("labelling+crf+alone", accuracy=94.30),
        ],
        PAPER_2_SEEDS,
    ),
    # Tables 7 and 9 say CRF of the model whose figures Table 6 gives for the MLP. These rows follow Table 6.
    "2.7": Table(
        "Paper 2, Table 7: the auto-encoder and multi-label losses",
        [
            FLAT,
            row_named("flat+cotraining", 43.69, 40.02, baseline="flat"),
            row_named("flat+autoencoder", 44.04, 40.22, baseline="flat"),
            row_named("flat+multilabel", 43.69, 40.02, baseline="flat"),
            COARSE_TO_FINE,
            row_named("coarse-to-fine+cotraining", 44.64, 40.68, baseline="coarse-to-fine"),
            row_named("coarse-to-fine+autoencoder", 44.68, 40.74, baseline="coarse-to-fine"),
            row_named("coarse-to-fine+multilabel", 44.77, 40.63, baseline="coarse-to-fine"),
            LABELLING,
            row_named("labelling+cotraining", 44.76, 40.86, baseline="labelling"),
            row_named("auto-encoder", 44.84, 40.91, baseline="labelling"),
            row_named("labelling+multilabel", 45.01, 41.06, baseline="labelling"),
        ],
        PAPER_2_SEEDS,
    ),
    # The paper gives the rows in their natural order only as its bracketed differences.
    "2.9": Table(
        "Paper 2, Table 9: shuffled records",
        [
            *_also_shuffled(row_named("flat", 43.37), 41.80),
            *_also_shuffled(row_named("flat+autoencoder", 44.04), 43.19),
            *_also_shuffled(row_named("flat+multilabel", 43.69), 43.06),
            *_also_shuffled(row_named("flat+autoencoder+multilabel", 44.41), 43.89),
            *_also_shuffled(row_named("coarse-to-fine", 44.42), 43.21),
            *_also_shuffled(row_named("labelling", 44.63), 43.46),
            *_also_shuffled(row_named("coarse-to-fine+autoencoder", 44.68), 44.04),
            *_also_shuffled(row_named("coarse-to-fine+multilabel", 44.77), 44.30),
            *_also_shuffled(row_named("coarse-to-fine+autoencoder+multilabel", 44.94), 44.51),
            *_also_shuffled(row_named("hierarchical", 45.14), 44.58),
        ],
        PAPER_2_SEEDS,
    ),
    "2.weights": Table(
        "Paper 2: the search for each loss's weight",
        [row_named(name).with_values({loss: weight}) for loss, name in WEIGHTED_ROWS.items() for weight in WEIGHTS],
        PAPER_2_SEEDS,
        "valid",
    ),
}
