"""From a path to a corpus: which reader a file needs, and which files of a folder are its splits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from t2t.data.columns import Schema, examples_of, find_text_column, map_columns
from t2t.data.corpus import Corpus, Example
from t2t.errors import InputError
from t2t.formats import e2e, wikibio
from t2t.formats.delimited import read_delimited
from t2t.formats.json_rows import read_json, read_json_lines, sheet_of_rows
from t2t.formats.sheet import Sheet
from t2t.formats.spool import Spool
from t2t.formats.workbook import read_workbook

Source = Path | Iterable[Mapping[str, Any]]  # a data frame serves as rows too

_SPLIT_FILES = {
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
    return next((folder / name for name in _SPLIT_FILES[split] if (folder / name).is_file()), None)


def require_split(path: Path, split: str) -> Path:
    """A file stands for itself, and a folder for its file of this split."""
    if not path.is_dir():
        return path
    if found := find_split(path, split):
        return found
    raise InputError(f"{path} has no {split} split. It needs one of {', '.join(_SPLIT_FILES[split])}.")


def split_to_score(path: Path, split: str | None = None, schema: Schema | None = None) -> Path:
    """A folder's test split, or its validation split when the test texts are absent."""
    if split is not None and split not in _SPLIT_FILES:
        raise InputError(f"There is no split named {split!r}. Choose from {', '.join(_SPLIT_FILES)}.")
    if split is None and (test := find_split(path, "test")):
        has_texts = (
            wikibio.has_texts(test) if test.suffix == ".box" else read_corpus(test, schema, False).text_lengths.any()
        )
        split = "test" if has_texts else None
    return require_split(path, split or "valid")


@dataclass(frozen=True)
class Input:
    """An opened input. Its examples can be read once, unless it has been spooled."""

    examples: Iterable[Example]
    pretokenized: bool = False
    fields: Sequence[str] = ()  # in the model's order, where the input has columns
    sheet: Sheet | None = None  # the rows as they were typed
    text_column: str | None = None

    def corpus(self) -> Corpus:
        return Corpus.from_examples(self.examples, self.pretokenized, self.fields)

    def spooled(self) -> "Input":
        """Read and check every row now, in bounded memory."""
        return replace(self, examples=Spool(self.examples))

    def __len__(self) -> int:
        return len(cast(Spool[Example], self.examples))


def read_input(source: Source, schema: Schema | None = None, with_texts: bool = True) -> Input:
    """Without `with_texts`, texts are optional, and a .box file's are not read."""
    schema = schema or Schema()
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source} does not exist.")
    if isinstance(source, Path) and source.suffix.lower() == ".box":
        found = Input(wikibio.read_box(source, with_texts), pretokenized=True)
    elif e2e.is_e2e(sheet := _read_sheet(source, schema.sheet)):
        found = Input(e2e.read_e2e(sheet, with_texts), sheet=sheet)
    else:
        text_column = find_text_column(sheet, schema, with_texts)
        fields = map_columns(sheet, schema, text_column)
        examples = examples_of(sheet, fields, text_column, schema.pretokenized)
        found = Input(examples, schema.pretokenized, list(fields), sheet, text_column)
    return replace(found, examples=_with_some_table(found.examples, source)) if isinstance(source, Path) else found


def read_corpus(source: Source, schema: Schema | None = None, with_texts: bool = True) -> Corpus:
    return read_input(source, schema, with_texts).corpus()


def _with_some_table(examples: Iterable[Example], path: Path) -> Iterator[Example]:
    found = False
    for example in examples:
        found = found or bool(example.table)
        yield example
    if not found:
        raise InputError(f"{path} has no usable rows: it is empty, or every table in it is.")


def _read_sheet(source: Source, sheet_name: str | None) -> Sheet:
    if not isinstance(source, Path):
        return sheet_of_rows(source)
    match source.suffix.lower():
        case ".csv" | ".tsv":
            return read_delimited(source)
        case ".xlsx" | ".xlsm":
            return read_workbook(source, sheet_name)
        case ".jsonl" | ".ndjson":
            return read_json_lines(source)
        case ".json":
            return read_json(source)
    raise InputError(
        f"{source} is not a kind of file that t2t reads. Save it as .csv, .tsv, .xlsx, .jsonl, .json or .box."
    )
