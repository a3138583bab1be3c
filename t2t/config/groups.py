"""The settings in small groups, with paper 1's defaults. None leaves a choice to the data, or sets no limit."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal


def setting(default: Any, help: str, *, least: float | None = None, below: float = math.inf) -> Any:
    return field(default=default, metadata={"help": help, "least": least, "below": below})


@dataclass(frozen=True)
class ModelSettings:
    """The architecture, and how its weights start."""

    system: Literal["liu", "kn", "template-kn", "nlm", "table-nlm", "order-planning"] = setting(
        "liu", "The papers' model, or a system that they compare it with."
    )
    word_size: int = setting(400, "Width of a word's embedding.", least=1)
    field_size: int = setting(50, "Width of a field's embedding.", least=1)
    position_size: int = setting(5, "Width of each of a token's two position embeddings; 0 for none.", least=0)
    hidden_size: int = setting(500, "Width of the LSTMs.", least=1)
    encoder: Literal["flat", "stacked", "bidirectional", "two-level"] = setting("flat", "The table's encoder.")
    fields: Literal["none", "concatenation", "gating", "labelling"] = setting("gating", "How the encoder gets fields.")
    attention: Literal["word", "dual", "additive", "coarse-to-fine"] = setting("dual", "The decoder's attention.")
    within_records: bool = setting(True, "Normalise coarse-to-fine word attention within each record.")
    attention_scale: float = setting(1.0, "Factor on word and dual attention's scores.", least=0)
    copying: bool = setting(False, "Learn to copy table tokens, and tell the decoder what it copied.")
    field_names: bool = setting(False, "Embed fields by their names too, so that unseen ones can be read.")
    embedding_spread: float = setting(1.0, "Standard deviation of new embeddings; 0 for Xavier's.", least=0)
    unigram_bias: bool = setting(True, "Start output biases at log-frequencies. From zero, a model may stall.")
    dropout: float = setting(0.0, "Dropout on embeddings and before the output layer.", least=0, below=1)


@dataclass(frozen=True)
class LossSettings:
    """Paper 2's auxiliary supervision."""

    labelling: bool = setting(False, "Add the labelling loss to any --fields. Under --fields labelling it is on.")
    labeller: Literal["mlp", "crf"] = setting("mlp", "What predicts the fields for the labelling loss.")
    labeller_only: bool = setting(False, "Train the labeller alone. The model then writes no text.")
    labelling_weight: float = setting(0.3, "Weight of the labelling loss.", least=0)
    autoencoder_weight: float = setting(0.0, "Weight of rebuilding the text from its own encoding.", least=0)
    autoencoder_attends: bool = setting(True, "The auto-encoder attends to its text. If not, to nothing.")
    distance_weight: float = setting(0.0, "Weight of the table-text distance, over the hidden size.", least=0)
    multilabel_weight: float = setting(0.0, "Weight of predicting which fields the table has.", least=0)
    multilabel_per_record: bool = setting(True, "Divide a table's multi-label loss by its number of records.")


@dataclass(frozen=True)
class DataSettings:
    """How rows become tokens and ids."""

    text_column: str | None = setting(None, "The texts' column. Default: text, description or summary.")
    more_texts: str | None = setting(None, "Further text columns, between commas. Each gets a model of its own.")
    key: str | None = setting(None, "A column. Rows that share its value are one table.")
    columns: str | None = setting(None, "The only columns to read as fields, between commas.")
    ignore: str | None = setting(None, "Columns not to read as fields, between commas.")
    tidying: bool = setting(False, "Read HTML texts and packed cells, and set aside what texts and rows do not share.")
    sized_by_data: bool = setting(False, "Choose from the data the sizes and schedule that are not given.")
    max_words: int = setting(20_000, "Size of the word vocabulary.", least=1)
    max_fields: int = setting(1480, "Size of the field vocabulary.", least=1)
    min_tables: int = setting(1, "Distinct tables that a word needs to enter the vocabulary.", least=1)
    vocabulary_files: bool = setting(True, "Use word_vocab.txt and field_vocab.txt beside WikiBio data.")
    max_table_tokens: int | None = setting(100, "Tokens that a table is cut to.", least=1)
    shuffle_records: int | None = setting(None, "Seed of one fixed shuffle of each table's records.", least=0)


@dataclass(frozen=True)
class TrainingSettings:
    """What one step does."""

    batch_size: int = setting(32, "Examples in a step.", least=1)
    optimizer: Literal["adam", "muon"] = setting("adam", "Muon updates the hidden layers' matrices, and Adam the rest.")
    learning_rate: float = setting(5e-4, "The highest learning rate.", least=0)
    schedule: Literal["constant", "linear"] = setting("constant", "Linear warms up, then decays to 0.")
    clip_norm: float = setting(5.0, "Norm that the gradient is clipped to.", least=1e-9)
    sampled_words: int = setting(0, "Words beside a step's targets that its output layer draws; 0 for all.", least=0)
    label_smoothing: float = setting(0.0, "Share of a target word spread over the vocabulary.", least=0, below=1)
    renaming: float = setting(0.0, "Share of copied values replaced by made-up ones.", least=0, below=1)
    seed: int = setting(0, "Seed of the weights, the dropout and the order of batches.", least=0, below=2**63)


@dataclass(frozen=True)
class DurationSettings:
    """When a run validates, and when it stops."""

    epochs: int = setting(50, "Most passes over the data.", least=1)
    max_steps: int | None = setting(None, "Most steps.", least=1)
    max_minutes: float | None = setting(None, "Wall-clock budget, which the schedule is fitted to.", least=1e-9)
    validate_every: int | None = setting(None, "Steps between validations; 0 for none. Default: an epoch.", least=0)
    patience: int | None = setting(None, "Stop after this many validations without a better score or loss.", least=1)


@dataclass(frozen=True)
class GenerationSettings:
    """The search that a model uses unless it is told otherwise."""

    beam: int = setting(1, "Beam width; 1 is greedy search.", least=1, below=10_000)
    length_penalty: float = setting(0.0, "A text's log-probability is divided by length to this power.", least=0)
    fact_bonus: float = setting(0.0, "With a phrasebook, added to the log-probability for each quoted fact.", least=0)
    tune_search: bool = setting(False, "Store the beam, length penalty and fact bonus that validate best.")
    grounded: bool = setting(False, "Without a phrasebook, always write as --faithful does.")
    no_repeat: int | None = setting(None, "Length of the runs of tokens that a text may not repeat.", least=2)
    max_length: int | None = setting(
        None, "Most tokens in a text. Default: from the training texts.", least=1, below=10**6
    )


@dataclass(frozen=True)
class PlanningSettings:
    """Writing by a phrasebook."""

    planning: bool = setting(False, "Learn a phrasebook, and write only what it allows. It needs --copying.")
    language: str | None = setting(None, "The texts' language, such as en or pt-BR. Default: told from the texts.")
    fewest_examples: int = setting(
        5000, "Under --planning, what a smaller corpus is repeated to.", least=0, below=10**7
    )


GROUPS: dict[str, Any] = {
    "Model": ModelSettings,
    "Loss": LossSettings,
    "Data": DataSettings,
    "Training": TrainingSettings,
    "Duration": DurationSettings,
    "Generation": GenerationSettings,
    "Planning": PlanningSettings,
}
