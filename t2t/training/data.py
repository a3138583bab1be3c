"""What a run learns from: its splits, its vocabulary, and the settings that the data decides."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from t2t.data import wikibio
from t2t.data.builtin import builtin_examples
from t2t.data.corpus import Corpus
from t2t.data.sources import find_split, read_corpus, require_split
from t2t.data.splits import hold_out, usable
from t2t.data.vocabulary import Vocabulary, frequent_fields, frequent_words
from t2t.settings import Settings


@dataclass
class TrainingData:
    train: Corpus
    valid: Corpus | None
    vocabulary: Vocabulary
    settings: Settings

    def fingerprint(self) -> str:
        return self.train.fingerprint() + (self.valid.fingerprint() if self.valid else "")


def prepare_data(source: Path | None, valid_path: Path | None, settings: Settings) -> TrainingData:
    """Without a source, the built-in corpus."""
    path = source and require_split(source, "train")
    name = path or "The built-in corpus"
    train = usable(read_corpus(path) if path else Corpus.from_examples(builtin_examples()), name)
    valid_path = valid_path or (source and find_split(source, "valid"))
    if settings.validate_every == 0:
        valid = None
    elif valid_path:
        valid = usable(read_corpus(require_split(valid_path, "valid")), valid_path)
    else:
        train, valid = hold_out(train, name)
    if settings.max_length is None:
        settings = settings.updated({"max_length": int(np.percentile(train.text_lengths, 99.9) * 1.2) + 5})
    return TrainingData(train, valid, _vocabulary(train, settings, source), settings)


def _vocabulary(train: Corpus, settings: Settings, source: Path | None) -> Vocabulary:
    def listed(name: str, most: int) -> list[str]:
        if not (settings.vocabulary_files and source and (source.is_dir() or source.suffix == ".box")):
            return []
        path = (source if source.is_dir() else source.parent) / name
        return wikibio.read_vocabulary(path)[:most] if path.is_file() else []

    return Vocabulary(
        listed("word_vocab.txt", settings.max_words) or frequent_words(train, settings.max_words, settings.min_tables),
        listed("field_vocab.txt", settings.max_fields) or frequent_fields(train, settings.max_fields),
    )
