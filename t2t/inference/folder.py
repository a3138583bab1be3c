"""A model on disk: `config.json`, `vocabulary.json`, `model.safetensors` and `phrasebook.toml`. None is a pickle."""

import json
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from t2t.config.merging import CONFIG, PHRASEBOOK, read_config, write_config
from t2t.config.settings import Settings
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.formats.files import read_json_object, write_text
from t2t.formats.staging import current
from t2t.formats.tensors import read_tensors

if TYPE_CHECKING:  # a paper's preset loads nothing of the phrasebook
    from t2t.phrasebook.book import Phrasebook

log = logging.getLogger(__name__)

VOCABULARY, WEIGHTS = "vocabulary.json", "model.safetensors"


@dataclass(frozen=True)
class Metadata:
    """What training records besides the vocabulary, in the same file."""

    layout: dict[str, Any] = field(default_factory=dict)  # as data/layout.py has it
    held_out: list[int] = field(default_factory=list)  # checksums of the texts that were kept from training
    model_class: str | None = None  # the name of the subclass that was trained
    keeps_breaks: bool = False  # whether the texts were read with their line breaks
    phrasebook: str | None = None  # as it was learned, which tells a user's edits from it
    planning: dict[str, Any] | None = None  # what format 2 had in place of a phrasebook
    described: list[int] = field(default_factory=list)  # under a phrasebook, the fingerprints of its texts
    teachers: dict[str, list[int]] = field(default_factory=dict)  # and of some that taught each line
    replayed: dict[str, int] = field(default_factory=dict)  # how many described rows had each of replay's verdicts
    has_network: bool = True
    is_template: bool = False  # a phrasebook that came without a model's other files


class Description(NamedTuple):
    """All of a model but its weights."""

    settings: Settings
    vocabulary: Vocabulary
    metadata: Metadata = Metadata()
    book: "Phrasebook | None" = None
    book_text: str = ""  # as its file has it, comments and all

    def learned_phrasebook(self) -> "Phrasebook":
        from t2t.phrasebook.file import as_toml, from_toml

        assert self.book
        text = self.metadata.phrasebook
        return from_toml(text, VOCABULARY, self.columns) if text and text != as_toml(self.book) else self.book

    @property
    def columns(self) -> list[str]:
        """Those that a phrasebook may name."""
        return [*self.vocabulary.fields, *self.metadata.layout.get("set_aside", ())]


def write_description(folder: Path, description: Description, settings_to_keep: Collection[str] | None = None) -> None:
    """The configuration comes first, since it marks the other files as t2t's. A user's edits are never replaced."""
    settings, _, _, book, book_text = description
    write_config(folder / CONFIG, settings, settings_to_keep)
    write_text(folder / VOCABULARY, vocabulary_as_json(description))
    if book and not (folder / PHRASEBOOK).exists():
        from t2t.phrasebook.file import as_toml

        write_text(folder / PHRASEBOOK, book_text or as_toml(book))


def vocabulary_as_json(description: Description) -> str:
    return json.dumps(asdict(description.vocabulary) | asdict(description.metadata), ensure_ascii=False)


def read_vocabulary(path: Path) -> tuple[Vocabulary, Metadata]:
    saved = read_json_object(path)
    with files_of_one_model(path.parent):
        return _from_keys(Vocabulary, saved), _from_keys(Metadata, saved)


def _from_keys(kind: type[Any], saved: dict[str, Any]) -> Any:
    return kind(**{entry.name: saved[entry.name] for entry in fields(kind) if entry.name in saved})


def read_description(folder: Path) -> Description:
    def needed(name: str) -> Path:
        if not current(folder, name).is_file():
            raise InputError(f"{folder} is not a trained model: it has no {name}. Pass the folder that train wrote.")
        return current(folder, name)

    description = Description(Settings().updated(read_config(needed(CONFIG))), *read_vocabulary(needed(VOCABULARY)))
    if description.metadata.has_network:
        needed(WEIGHTS)
    if description.metadata.phrasebook is None:
        return description
    from t2t.phrasebook.file import from_toml

    path = current(folder, PHRASEBOOK)
    if not path.is_file():
        raise InputError(f"{folder} has lost its {PHRASEBOOK}. Copy it again, or train again with --resume.")
    text = read_phrasebook(path)
    return description._replace(book=from_toml(text, path, description.columns), book_text=text)


def read_phrasebook(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8. Save it again as that.") from None


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    weights = read_tensors(current(folder, WEIGHTS), "numpy").tensors
    for name, array in weights.items():
        if not np.isfinite(array).all():
            raise InputError(f"{folder / WEIGHTS} is damaged: {name} is not finite. Copy it again, or train again.")
    return weights


def name_of_class(model_class: type | None) -> str | None:
    """Of a researcher's subclass. The name is only ever shown, and never imported."""
    if model_class is None or model_class.__module__.startswith("t2t."):
        return None
    return f"{model_class.__module__}.{model_class.__qualname__}"


def warn_if_class_is_missing(folder: Path, metadata: Metadata, model_class: type | None) -> None:
    if metadata.model_class and not name_of_class(model_class):
        log.warning(
            "%s was trained as %s, and now runs as the base class. From Python, pass that class as model_class.",
            folder,
            metadata.model_class,
        )


@contextmanager
def files_of_one_model(folder: Path) -> Iterator[None]:
    """Explain the errors of putting together parts that do not fit."""
    try:
        yield
    except InputError:
        raise
    except (RuntimeError, TypeError, ValueError) as error:
        cause = str(error).splitlines()[-1].strip()
        raise InputError(f"The files in {folder} do not belong to one model of this class: {cause}") from None
