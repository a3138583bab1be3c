"""Every setting of a model and its training. Each is also a flag of `train` and a key of `config.json`."""

import difflib
import math
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from t2t.errors import InputError


def setting(default: Any, group: str, help: str, least: float | None = None, below: float = math.inf) -> Any:
    return field(default=default, metadata={"group": group, "help": help, "least": least, "below": below})


@dataclass(frozen=True)
class Settings:
    """The defaults are paper 1's. None means that the data decides, or that there is no limit."""

    system: Literal["liu", "kn", "template-kn", "nlm", "table-nlm", "order-planning"] = setting(
        "liu", "Model", "The papers' model, or a system that they compare it with."
    )
    word_size: int = setting(400, "Model", "Width of a word's embedding.", 1)
    field_size: int = setting(50, "Model", "Width of a field's embedding.", 1)
    position_size: int = setting(5, "Model", "Width of each of a token's two position embeddings; 0 for none.", 0)
    hidden_size: int = setting(500, "Model", "Width of the LSTMs.", 1)
    encoder: Literal["flat", "stacked", "bidirectional", "two-level"] = setting("flat", "Model", "The table's encoder.")
    fields: Literal["none", "concatenation", "gating", "labelling"] = setting(
        "gating", "Model", "How the encoder gets fields."
    )
    attention: Literal["word", "dual", "additive", "coarse-to-fine"] = setting(
        "dual", "Model", "The decoder's attention."
    )
    within_records: bool = setting(True, "Model", "Normalise coarse-to-fine word attention within each record.")
    attention_scale: float = setting(1.0, "Model", "Factor on word and dual attention's scores.", 0)
    copying: bool = setting(False, "Model", "Learn to copy table tokens, and tell the decoder what it copied.")
    field_names: bool = setting(False, "Model", "Embed fields by their names too, so that unseen ones can be read.")
    embedding_spread: float = setting(1.0, "Model", "Standard deviation of new embeddings; 0 for Xavier's.", 0)
    unigram_bias: bool = setting(True, "Model", "Start the output bias at the words' log-frequencies.")
    dropout: float = setting(0.0, "Model", "Dropout on embeddings and before the output layer.", 0, 1)

    labeller: Literal["mlp", "crf"] = setting("mlp", "Loss", "What predicts the fields under --fields labelling.")
    labeller_only: bool = setting(False, "Loss", "Train the labeller alone. The model then writes no text.")
    labelling_weight: float = setting(0.3, "Loss", "Weight of the labelling loss.", 0)
    autoencoder_weight: float = setting(0.0, "Loss", "Weight of rebuilding the text from its own encoding.", 0)
    distance_weight: float = setting(0.0, "Loss", "Weight of the table-text distance, over the hidden size.", 0)
    multilabel_weight: float = setting(0.0, "Loss", "Weight of predicting which fields the table has.", 0)

    text_column: str | None = setting(None, "Data", "The texts' column. Default: text, description or summary.")
    sized_by_data: bool = setting(False, "Data", "Choose from the data the sizes and schedule that are not given.")
    max_words: int = setting(20_000, "Data", "Size of the word vocabulary.", 1)
    max_fields: int = setting(1480, "Data", "Size of the field vocabulary.", 1)
    min_tables: int = setting(1, "Data", "Distinct tables that a word needs to enter the vocabulary.", 1)
    vocabulary_files: bool = setting(True, "Data", "Use word_vocab.txt and field_vocab.txt beside WikiBio data.")
    max_table_tokens: int | None = setting(100, "Data", "Tokens that a table is cut to.", 1)
    shuffle_records: int | None = setting(None, "Data", "Seed of one fixed shuffle of each table's records.", 0)

    batch_size: int = setting(32, "Training", "Examples in a step.", 1)
    learning_rate: float = setting(5e-4, "Training", "Adam's highest learning rate.", 0)
    schedule: Literal["constant", "linear"] = setting("constant", "Training", "Linear warms up, then decays to 0.")
    clip_norm: float = setting(5.0, "Training", "Norm that the gradient is clipped to.", 1e-9)
    renaming: float = setting(0.0, "Training", "Share of copied values replaced by made-up ones.", 0, 1)
    seed: int = setting(0, "Training", "Seed of the weights, the dropout and the order of batches.", 0, 2**63)

    epochs: int = setting(50, "Duration", "Most passes over the data.", 1)
    max_steps: int | None = setting(None, "Duration", "Most steps.", 1)
    max_minutes: float | None = setting(None, "Duration", "Wall-clock budget, which the schedule is fitted to.", 1e-9)
    validate_every: int | None = setting(
        None, "Duration", "Steps between validations; 0 for none. Default: an epoch.", 0
    )
    patience: int | None = setting(
        None, "Duration", "Stop after this many validations without a better score or loss.", 1
    )

    beam: int = setting(1, "Generation", "Beam width; 1 is greedy search.", 1, 10_000)
    length_penalty: float = setting(
        0.0, "Generation", "A text's log-probability is divided by length to this power.", 0
    )
    tune_search: bool = setting(False, "Generation", "Store the beam and length penalty that validate best.")
    no_repeat: int | None = setting(None, "Generation", "Length of the runs of tokens that a text may not repeat.", 2)
    max_length: int | None = setting(
        None, "Generation", "Most tokens in a text. Default: from the training texts.", 1, 10**6
    )

    def __post_init__(self) -> None:
        for entry in fields(self):
            check_setting(entry.name, getattr(self, entry.name))
        for conflicts, reason in self._conflicts():
            if conflicts:
                raise InputError(reason)

    def _conflicts(self) -> Iterator[tuple[bool, str]]:
        flat, labelling = self.encoder != "two-level", self.fields == "labelling"
        for name in ("encoder", "attention", "copying", "field_names", "autoencoder_weight", "multilabel_weight"):
            changed = self.system != "liu" and getattr(self, name) != getattr(Settings, name)
            yield changed, f"{flag(name)} is a setting of the papers' model, and --system {self.system} has none."
        yield flat and labelling, "--fields labelling labels records' states, which only --encoder two-level has."
        yield (
            flat and self.attention == "coarse-to-fine",
            "--attention coarse-to-fine attends to records' states, which only --encoder two-level has.",
        )
        yield (
            not labelling and (self.labeller_only or self.labeller == "crf"),
            "--labeller and --labeller-only need --fields labelling, without which there is no labeller.",
        )
        yield (
            self.labeller_only and bool(self.autoencoder_weight or self.multilabel_weight),
            "--labeller-only trains no other loss, so their weights must be 0.",
        )
        yield (
            bool(self.distance_weight) and not self.autoencoder_weight,
            "--distance-weight measures the distance to the auto-encoder's vector, so it needs --autoencoder-weight.",
        )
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
RESUMABLE = {entry.name for entry in fields(Settings) if entry.metadata["group"] in ("Duration", "Generation")}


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
