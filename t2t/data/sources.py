"""From a path to a corpus: which reader a file needs, and which files of a folder are its splits."""

from pathlib import Path

from t2t.data import e2e, wikibio
from t2t.data.corpus import Corpus
from t2t.data.delimited import read_delimited
from t2t.errors import InputError

_SPLIT_FILES = {
    "train": ["train.box", "train/train.box", "trainset.csv"],
    "valid": ["valid.box", "valid/valid.box", "devset.csv"],
    "test": ["test.box", "test/test.box", "testset_w_refs.csv", "testset.csv"],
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


def split_to_score(path: Path, split: str | None = None) -> Path:
    """A folder's test split, or its validation split when the test texts are absent."""
    if split is not None and split not in _SPLIT_FILES:
        raise InputError(f"There is no split named {split!r}. Choose from {', '.join(_SPLIT_FILES)}.")
    test = find_split(path, "test")
    scorable = test and (wikibio.has_texts(test) if test.suffix == ".box" else len(read_delimited(test).columns) > 1)
    return require_split(path, split or ("test" if scorable else "valid"))


def read_corpus(path: Path, with_texts: bool = True) -> Corpus:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.suffix.lower() == ".box":
        corpus = Corpus.from_examples(wikibio.read_box(path, with_texts), pretokenized=True)
    elif path.suffix.lower() == ".csv" and e2e.is_e2e(sheet := read_delimited(path)):
        corpus = Corpus.from_examples(e2e.read_e2e(sheet, with_texts))
    else:
        raise InputError(f"{path} is not a kind of file that t2t reads. Use WikiBio's .box or E2E's .csv.")
    if not corpus.table_lengths.any():
        raise InputError(f"{path} has no usable rows: it is empty, or every table in it is.")
    return corpus
