"""A first look at the training rows: which columns the texts draw on, and how far the rows support the texts."""

import logging
import math
import textwrap
from dataclasses import dataclass

from t2t.data.columns import listed
from t2t.data.corpus import Corpus
from t2t.planning.facts import Text
from t2t.planning.relevance import study_columns
from t2t.planning.support import Support
from t2t.planning.teaching import is_open_ended

log = logging.getLogger(__name__)

SAMPLE = 1500  # rows, so that the answer comes within seconds
FEWEST_ROWS = 20  # from fewer, neither question has an answer
LOW, HOPELESS = 0.5, 0.35  # shares of the texts' content that the rows support
SEPARABLE = 0.7  # of the supported words stand in factual sentences


@dataclass
class Study:
    set_aside: list[str]
    support: Support
    trims: bool = False  # the model learns from the factual sentences alone
    doubts: bool = False  # there are too few of those, so every word of content is checked against its row


def study_rows(described: Corpus, undescribed: Corpus, chooses_columns: bool, may_act: bool) -> Study:
    """Without `may_act` it only reports."""
    sample = _sample(described)
    tables = sample.tables()
    texts = [Text(sample.text(row)) for row in range(len(sample))]
    may_act = may_act and len(sample) >= FEWEST_ROWS and not is_open_ended(tables)
    set_aside, tied = study_columns(tables, texts, _sample(undescribed).tables())
    fields = {field for table in tables for field, _ in table}
    if not (may_act and chooses_columns and fields.difference(set_aside)):
        set_aside = []
    if set_aside:
        log.info("Set aside:   %s. The texts do not draw on them; --columns chooses otherwise.", listed(set_aside, 200))
    support = Support(sample.without_fields(set_aside).tables(), texts, tied)
    study = Study(set_aside, support)
    log.info("Support:     the rows support %.0f%% of the texts' content", 100 * support.share)
    if support.share < LOW and len(sample) >= FEWEST_ROWS:
        study.trims = may_act and support.factual_share >= SEPARABLE
        study.doubts = may_act and not study.trims and support.share < HOPELESS
        log.warning(_warning(study))
    return study


def _sample(corpus: Corpus) -> Corpus:
    return corpus.select(range(0, len(corpus), max(math.ceil(len(corpus) / SAMPLE), 1)))


def _warning(study: Study) -> str:
    text = (
        "Most of what the texts say is not in their rows, so the model will only be able to write the factual part. "
        f'No row could give this, for example: "{textwrap.shorten(study.support.example(), 200)}"'
    )
    if study.trims:
        return f"{text} Such sentences are left out of training."
    if study.doubts:
        text += " Hardly a sentence is factual, so expect nearly every text to be flagged."
    return f"{text} Add columns for what the texts say, or describe some rows in plain sentences."
