"""A first look at the training rows: which columns the texts draw on."""

import logging
import statistics

from t2t.data.columns import listed
from t2t.data.corpus import Corpus, Record
from t2t.planning.learning import sample_of, texts_of
from t2t.planning.relevance import idle_columns

log = logging.getLogger(__name__)

SAMPLE = 1500  # rows, so that the answer comes within seconds
FEWEST_ROWS = 20  # from fewer, the question has no answer
MANY_FIELDS, ROWS_TO_SHOW_EVERY_FIELD = 100, 10


def columns_to_set_aside(described: Corpus, undescribed: Corpus) -> list[str]:
    sample = sample_of(described, SAMPLE)
    tables = sample.tables()
    if len(sample) < FEWEST_ROWS or _is_open_ended(tables):
        return []
    idle = idle_columns(tables, texts_of(sample), sample_of(undescribed, SAMPLE).tables())
    if not idle or {field for table in tables for field, _ in table}.issubset(idle):
        return []
    log.info("Set aside:   %s. The texts do not draw on them; --columns chooses otherwise.", listed(idle, 200))
    return idle


def _is_open_ended(tables: list[list[Record]]) -> bool:
    """Each kind of row has fields of its own, as infoboxes do, so a sample shows too few of each."""
    fields = {field for table in tables for field, _ in table}
    return len(fields) > max(MANY_FIELDS, ROWS_TO_SHOW_EVERY_FIELD * statistics.fmean(map(len, tables)))
