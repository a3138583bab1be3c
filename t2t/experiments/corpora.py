"""A folder's rows in their three roles: those that train, those that choose, and those that are scored."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from t2t.config.settings import Settings
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus
from t2t.data.sources import read_corpus, split_to_score
from t2t.data.splits import hold_out, usable
from t2t.errors import InputError
from t2t.experiments.paper_tables import Split
from t2t.formats.folders import find_split, require_split
from t2t.inference.engine import Engine
from t2t.training.cache import Parsed, read_cached


@dataclass
class Corpora:
    """The scored rows choose nothing. Where they are the validation split, some training rows validate instead."""

    folder: Path
    settings: Settings
    encoding: str

    def __post_init__(self) -> None:
        if not self.folder.is_dir():
            raise InputError(
                f"{self.folder} is not a folder. reproduce needs one with a training split and a split to score."
            )
        self.schema = Schema.of(self.settings, encoding=self.encoding)
        self.train_path = require_split(self.folder, "train")

    @cached_property
    def test_path(self) -> Path:
        return split_to_score(self.folder, schema=self.schema)

    @property
    def source(self) -> Path:
        """What a run is given to train and validate on."""
        return self.train_path if find_split(self.folder, "valid") == self.test_path else self.folder

    @cached_property
    def _parsed(self) -> Parsed:
        return read_cached(self.train_path, self.schema)

    @cached_property
    def train(self) -> Corpus:
        """With the rows that are held out of it."""
        return usable(self._parsed.corpus, self.train_path)

    @cached_property
    def valid(self) -> Corpus:
        if path := find_split(self.source, "valid"):
            return self._read(path)
        if self.settings.validate_every == 0:
            raise InputError(
                f"{self.folder} has no validation rows to spare for a sweep or a search, and --validate-every 0 holds "
                "none out of training. Pass a number of steps: the last step is validated too."
            )
        return hold_out(self.train, self.train_path)[1]

    @cached_property
    def test(self) -> Corpus:
        return self._read(self.test_path)

    def _read(self, path: Path) -> Corpus:
        schema = replace(
            self.schema,
            text_column=self._parsed.text_column,
            fields=self.train.fields,
            reads_unseen=self.settings.field_names,
            layout=self._parsed.layout or self.schema.layout,
        )
        return usable(read_corpus(path, schema), path)

    def __getitem__(self, split: Split) -> Corpus:
        return self.test if split == "test" else self.valid

    def as_read_by(self, engine: Engine, split: Split) -> Corpus:
        """`default` puts every row's fields in one order, where the papers' presets may keep each row's own."""
        corpus, layout = self[split], self._parsed.layout
        if not (layout and layout.keeps_order) or engine.layout.keeps_order:
            return corpus
        example = np.repeat(np.arange(len(corpus)), np.diff(corpus.table_offsets))
        return corpus.with_records(np.lexsort([corpus.record_fields, example]))

    @cached_property
    def fingerprint(self) -> str:
        return self.train.fingerprint() + self.test.fingerprint()

    def name_of(self, split: Split) -> str:
        path = self.test_path if split == "test" else find_split(self.source, "valid")
        return path.name if path else f"{len(self.valid):,} of them that were held out"
