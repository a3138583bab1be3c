"""The rows that a run trains and validates on, read from their files."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from t2t.config.settings import Settings
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus
from t2t.data.exports import PLATFORMS, Platform
from t2t.data.layout import Layout
from t2t.data.splits import checksums, hold_out, usable
from t2t.data.vocabulary import in_table_order
from t2t.formats.folders import find_split, require_split
from t2t.formats.reading import Source
from t2t.inference.engine import Engine
from t2t.training.cache import read_cached
from t2t.training.going_on import without_own_texts
from t2t.training.study import columns_to_set_aside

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


def read_splits(
    source: Source,
    valid_source: Source | None,
    settings: Settings,
    schema: Schema,
    held_before: list[int],
    writer: Engine | None = None,
) -> Splits:
    """Texts that `writer` would write count as none."""
    if isinstance(source, Path):
        valid_source = find_split(source, "valid") if valid_source is None else valid_source
        source = require_split(source, "train")
    name = source if isinstance(source, Path) else "The data"
    rows, text_column, layout = read_cached(source, schema)
    undescribed = rows.select(np.flatnonzero((rows.text_lengths == 0) & (rows.table_lengths > 0)))
    train = usable(rows, name)
    if writer:
        train = without_own_texts(train, writer)

    may_choose = settings.tidying and layout and not (settings.columns or schema.layout)
    layout = layout or Layout()
    if layout.platform:
        log.info("Export:      %s%s", layout.platform, f", with a product for each {layout.key}" if layout.key else "")
    idle = [name for name in layout.set_aside if name in rows.fields]
    if may_choose:
        idle = columns_to_set_aside(train, undescribed, PLATFORMS.get(layout.platform, Platform()))
    if writer and writer.grammar:
        idle = [name for name in idle if all(name != each.field for each in writer.grammar.conditions)]
    if settings.tidying and not schema.layout:
        filled = set(np.unique(rows.record_fields).tolist())
        never_filled = [field for index, field in enumerate(rows.fields) if index not in filled]
        layout = replace(layout, set_aside=idle + never_filled)
    if idle:
        train = usable(train.without_fields(idle), name)
        undescribed = undescribed.without_fields(idle)

    splits = Splits(train, train, None, undescribed, text_column, layout, held_out=[])
    if settings.validate_every == 0:
        return splits
    if valid_source is None:
        train, valid = hold_out(train, name, held_before)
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
