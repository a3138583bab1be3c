"""From a path to a corpus: which reader a file needs, and which files of a folder are its splits."""

from pathlib import Path

from t2t.data import wikibio
from t2t.data.corpus import Corpus
from t2t.errors import InputError

_SPLIT_FILES = {
    "train": ["train.box", "train/train.box"],
    "valid": ["valid.box", "valid/valid.box"],
    "test": ["test.box", "test/test.box"],
}


def find_split(folder: Path, split: str) -> Path | None:
    return next((folder / name for name in _SPLIT_FILES[split] if (folder / name).is_file()), None)


def require_split(path: Path, split: str) -> Path:
    """A file stands for itself, and a folder for its file of this split."""
    if not path.is_dir():
        return path
    if found := find_split(path, split):
        return found
    raise InputError(f"{path} has no {split} split. It needs one of {', '.join(_SPLIT_FILES[split])}.")


def read_corpus(path: Path, with_texts: bool = True) -> Corpus:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.suffix.lower() != ".box":
        raise InputError(f"{path} is not a kind of file that t2t reads. Use .box.")
    corpus = Corpus.from_examples(wikibio.read_box(path, with_texts))
    if not corpus.table_lengths.any():
        raise InputError(f"{path} has no usable rows: it is empty, or every table in it is.")
    return corpus
