"""--start-from a model with a phrasebook. Its network stays as it is, so that its rows keep their texts."""

import logging
from dataclasses import replace

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.markup import tokenize_html
from t2t.data.tokens import fingerprint_of, tokenize_lines
from t2t.data.vocabulary import Vocabulary
from t2t.inference.engine import Engine
from t2t.inference.folder import VOCABULARY, Description, Metadata
from t2t.inference.planned import PlannedWriter
from t2t.inference.search import search_of
from t2t.phrasebook.file import as_toml, from_toml
from t2t.training.splits import Wording
from t2t.training.study import Study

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


def wording_for(
    study: Study, described: Corpus, earlier: Description | None, resumed: tuple[Vocabulary, Metadata] | None
) -> Wording:
    """A resumed run keeps the phrasebook that it began with."""
    if resumed and (learned := resumed[1].phrasebook):
        columns = [*resumed[0].fields, *resumed[1].layout.get("set_aside", ())]
        return Wording(from_toml(learned, VOCABULARY, columns), learned, resumed[1].teachers)
    return Wording(study.learned.book, as_toml(study.learned.book), study.sources)
