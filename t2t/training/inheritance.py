"""--start-from: a new model takes over an old one's weights, though its words and fields are others."""

from pathlib import Path

import numpy as np
import torch

from t2t.data.vocabulary import FIRST_FIELD, FIRST_WORD, Vocabulary
from t2t.errors import InputError
from t2t.inference.folder import read_weights
from t2t.model.base import TextModel

BY_WORD = ("words.weight", "output.weight", "output.bias")
BY_FIELD = ("tags.field.weight", "labeller.output.", "multilabel.output.")
BY_PAIR_OF_FIELDS = "labeller.crf."


def take_over_weights(model: TextModel, folder: Path, old: Vocabulary) -> None:
    """A word or field that is new keeps its fresh weights."""
    if model.settings.system != "liu":
        raise InputError(f"--start-from is for the papers' model, and this is {model.settings.system}.")
    words = _shared(model.vocabulary.words, old.words, FIRST_WORD)
    fields = _shared(model.vocabulary.fields, old.fields, FIRST_FIELD)
    weights = read_weights(folder)
    for name, tensor in model.state_dict().items():
        if name not in weights or name.startswith(BY_PAIR_OF_FIELDS):
            continue
        here, there = words if name in BY_WORD else fields if name.startswith(BY_FIELD) else (..., ...)
        taken = torch.from_numpy(weights[name][there])
        if taken.shape != tensor[here].shape:
            raise InputError(f"{folder} is a model of other sizes ({name} differs). Leave out the flags that set them.")
        tensor[here] = taken


def _shared(names: list[str], old_names: list[str], first: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids, new and old, of what both have. Those below `first` are the same in every model."""
    old_ids = {name: index for index, name in enumerate(old_names, first)}
    pairs = [(index, index) for index in range(first)]
    pairs += [(index, old_ids[name]) for index, name in enumerate(names, first) if name in old_ids]
    here, there = np.array(pairs).T
    return here, there
