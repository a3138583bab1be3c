"""A first look at the training rows: which columns the texts draw on."""

import logging
import statistics

from t2t.data.columns import listed
from t2t.data.corpus import Corpus, Record
from t2t.data.exports import Platform
from t2t.planning.learning import sample_of, texts_of
from t2t.planning.relevance import columns_of, idle_columns

log = logging.getLogger(__name__)

SAMPLE = 1500  # rows, so that the answer comes within seconds
FEWEST_ROWS = 20
MANY_FIELDS, ROWS_TO_SHOW_EVERY_FIELD = 100, 10


def columns_to_set_aside(described: Corpus, undescribed: Corpus, platform: Platform) -> list[str]:
    sample = sample_of(described, SAMPLE)
    tables, texts = sample.tables(), texts_of(sample)
    if _is_open_ended(tables):
        return []
    columns = columns_of(tables, texts)
    private = [each.name for each in columns if platform.is_private(each.name) and not each.is_quoted_as_typed]
    others = [each for each in columns if each.name not in private]
    idle = idle_columns(others, texts, sample_of(undescribed, SAMPLE).tables())
    if len(sample) < FEWEST_ROWS:  # too few to show which words go with a value, but only one that recurs can have any
        idle = [each.name for each in others if each.name in idle and not each.recurs]
    idle = [each.name for each in columns if each.name in {*private, *idle}]
    if not idle or {field for table in tables for field, _ in table}.issubset(idle):
        return []
    log.info("Set aside:   %s. The texts do not draw on them; --columns chooses otherwise.", listed(idle, 200))
    return idle


def _is_open_ended(tables: list[list[Record]]) -> bool:
    """Each kind of row has fields of its own, as infoboxes do, so a sample shows too few of each."""
    fields = {field for table in tables for field, _ in table}
    return len(fields) > max(MANY_FIELDS, ROWS_TO_SHOW_EVERY_FIELD * statistics.fmean(map(len, tables)))
