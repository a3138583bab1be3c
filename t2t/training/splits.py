"""The rows that a run trains and validates on, read from their files."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from t2t.config.settings import Settings
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus
from t2t.data.layout import Layout
from t2t.data.splits import checksums, hold_out, usable
from t2t.data.vocabulary import in_table_order
from t2t.formats.folders import find_split, require_split
from t2t.formats.reading import Source
from t2t.training.cache import read_cached

if TYPE_CHECKING:
    from t2t.phrasebook.book import Phrasebook

log = logging.getLogger(__name__)


@dataclass
class Splits:
    described: Corpus  # `train`, and the rows that were held out of it
    train: Corpus
    valid: Corpus | None
    undescribed: Corpus
    text_column: str | None
    layout: Layout
    held_out: list[int]  # checksums, if `valid` was taken from the training file
    name: object  # of that file, for messages
    has_columns: bool


class Wording(NamedTuple):
    book: "Phrasebook"
    learned: str  # as TOML, without a user's edits
    sources: dict[str, list[int]]  # for each line, the fingerprints of some texts that have it
    is_inherited: bool = False  # from the model that training starts from
    edited: str = ""  # as TOML, if it has a user's edits


def read_splits(source: Source, schema: Schema) -> Splits:
    """With every described row to train on."""
    source = require_split(source, "train") if isinstance(source, Path) else source
    rows, text_column, layout = read_cached(source, schema)
    undescribed = rows.select(np.flatnonzero((rows.text_lengths == 0) & (rows.table_lengths > 0)))
    name = source if isinstance(source, Path) else "The data"
    train = usable(rows, name)
    if layout and layout.platform:
        log.info("Export:      %s%s", layout.platform, f", with a product for each {layout.key}" if layout.key else "")
    return Splits(train, train, None, undescribed, text_column, layout or Layout(), [], name, has_columns=bool(layout))


def without_columns(splits: Splits, idle: list[str]) -> Splits:
    """They are set aside, so that generation does not read them."""
    layout = replace(splits.layout, set_aside=idle)
    if not set(idle).intersection(splits.described.fields):
        return replace(splits, layout=layout)
    train = usable(splits.described.without_fields(idle), splits.name)
    return replace(splits, described=train, train=train, layout=layout)


def with_validation(
    splits: Splits,
    source: Source,
    valid_source: Source | None,
    settings: Settings,
    schema: Schema,
    held_before: list[int],
) -> Splits:
    if settings.validate_every == 0:
        return splits
    if valid_source is None and isinstance(source, Path):
        valid_source = find_split(source, "valid")
    train, text_column, layout = splits.train, splits.text_column, splits.layout
    if valid_source is None:
        train, valid = hold_out(train, splits.name, held_before)
        return replace(splits, train=train, valid=valid, held_out=checksums(valid, valid.distinct_tables))
    valid_name = valid_source if isinstance(valid_source, Path) else "The validation data"
    valid_source = require_split(valid_source, "valid") if isinstance(valid_source, Path) else valid_source
    schema = replace(
        schema,
        text_column=text_column,
        fields=in_table_order(train.fields, train),
        reads_unseen=settings.field_names,
        pretokenized=train.pretokenized,
        layout=layout,
    )
    return replace(splits, valid=usable(read_cached(valid_source, schema).corpus, valid_name))
