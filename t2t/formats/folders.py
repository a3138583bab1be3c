"""Which files of a folder are its splits."""

from pathlib import Path

from t2t.errors import InputError

SPLIT_FILES = {
    split: [
        f"{split}.box",
        f"{split}/{split}.box",
        *e2e_names,
        *(f"{split}.{kind}" for kind in ("csv", "tsv", "xlsx", "jsonl", "json")),
    ]
    for split, e2e_names in {
        "train": ["trainset.csv"],
        "valid": ["devset.csv"],
        "test": ["testset_w_refs.csv", "testset.csv"],
    }.items()
}


def find_split(folder: Path, split: str) -> Path | None:
    return next((folder / name for name in SPLIT_FILES[split] if (folder / name).is_file()), None)


def require_split(path: Path, split: str) -> Path:
    """A file stands for itself, and a folder for its file of this split."""
    if not path.is_dir():
        return path
    if found := find_split(path, split):
        return found
    raise InputError(f"{path} has no {split} split. It needs one of {', '.join(SPLIT_FILES[split])}.")
