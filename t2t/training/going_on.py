"""--start-from a model with a phrasebook. Its network stays as it is, so that its rows keep their texts."""

import logging
from dataclasses import replace

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.markup import tokenize_html
from t2t.data.tokens import tokenize_lines
from t2t.inference.engine import Engine
from t2t.inference.folder import Description
from t2t.inference.planned import PlannedWriter
from t2t.inference.search import search_of
from t2t.planning.learning import Learned, fingerprint_of
from t2t.planning.merging import merged
from t2t.planning.phrasebook import Phrasebook

log = logging.getLogger(__name__)


def without_own_texts(rows: Corpus, engine: Engine) -> Corpus:
    """The rows whose texts a person wrote. The others would only teach the model what it has said."""
    search = replace(search_of(engine.settings), n_best=engine.settings.beam)
    split = tokenize_html if engine.layout.is_html else tokenize_lines
    taught = set(engine.description.metadata.described)
    marks = [fingerprint_of(rows.text(row)) for row in range(len(rows))]
    new = [row for row, mark in enumerate(marks) if mark not in taught]
    is_own = np.zeros(len(rows), bool)
    for row, text in zip(new, PlannedWriter(engine, search, ())(rows.select(new).tables()), strict=True):
        results = text.result, *text.result.alternatives
        is_own[row] = any(fingerprint_of(split(result.text)) == marks[row] for result in results)
    if is_own.any() and not is_own.all():
        log.info("Left out:    %d texts that the model itself wrote", is_own.sum())
        return rows.select(np.flatnonzero(~is_own))
    return rows


def phrasebooks_from(earlier: Description, learned: Learned, texts: set[int]) -> tuple[Phrasebook, Phrasebook] | None:
    """`texts` are the fingerprints of those that there are now."""
    teachers = earlier.metadata.teachers

    def is_attested(line: str) -> bool:
        return not (teachers.get(line) and texts.isdisjoint(teachers[line]))

    return merged(earlier.book, earlier.learned_phrasebook(), learned.book, is_attested) if earlier.book else None
