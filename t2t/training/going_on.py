"""--start-from a model with a phrasebook. Its network stays as it is, so that its rows keep their texts."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from t2t.data.corpus import Corpus
from t2t.data.markup import tokenize_html
from t2t.data.tokens import fingerprint_of, tokenize_lines
from t2t.data.vocabulary import Vocabulary
from t2t.inference.engine import Engine
from t2t.inference.folder import PHRASEBOOK, VOCABULARY, Description, Metadata
from t2t.inference.planned import PlannedWriter
from t2t.inference.search import search_of
from t2t.phrasebook import values
from t2t.phrasebook.book import Phrasebook
from t2t.phrasebook.file import as_toml, from_toml
from t2t.phrasebook.updating.extension import Examples, extended
from t2t.phrasebook.updating.merging import merged
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.writer import Writer
from t2t.training.report import MOST_ROWS
from t2t.training.splits import Wording
from t2t.training.study import REPLAYED, SOURCES, Study, fingerprints_of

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
        book = from_toml(learned, VOCABULARY, columns)
        return Wording(book, learned, resumed[1].teachers, _descends(book, earlier))
    if earlier and earlier.book:
        wording, contradicted = inherited(study, fingerprints_of(described), earlier)
        before = Grammar(earlier.book, earlier.learned_phrasebook(), study.language.pretokenized)
        after = Grammar(wording.book, from_toml(wording.learned, VOCABULARY, None), study.language.pretokenized)
        log.info("\n".join(_changes(before, after, contradicted, study)))
        return wording
    return Wording(study.learned.book, as_toml(study.learned.book), study.sources)


def _descends(book: Phrasebook, earlier: Description | None) -> bool:
    old = earlier.learned_phrasebook().openings if earlier and earlier.book else []
    return not {line.text for line in old}.isdisjoint(line.text for line in book.openings)


def inherited(study: Study, present: set[int], earlier: Description) -> tuple[Wording, dict[str, Row]]:
    """With the lines that a text contradicts. `present` are the fingerprints of the texts that still stand.

    The record of what was learned keeps the lines that a user has struck, so that they never come back.
    """
    assert earlier.book
    old, teachers = earlier.learned_phrasebook(), earlier.metadata.teachers
    marks = [fingerprint_of(study.sample.text(at)) for at in range(len(study.rows))]
    taught = set(earlier.metadata.described)
    chosen = sorted(range(len(marks)), key=lambda at: marks[at] in taught)[:REPLAYED]  # the further texts first
    further = {place for place, at in enumerate(chosen) if marks[at] not in taught}
    rows, texts = [study.rows[at] for at in chosen], [study.texts[at] for at in chosen]

    def is_attested(line: str) -> bool:
        return not (teachers.get(line) and present.isdisjoint(teachers[line]))

    examples = Examples(rows, texts, further, study.language.pretokenized)
    new, contradicted, sources = extended(old, study.learned.book, examples, is_attested, earlier.book.phrases)
    text = merged(earlier.book_text, earlier.book, old, new)
    book = from_toml(text, PHRASEBOOK, [*earlier.columns, *study.sample.fields])
    added = {line: [marks[chosen[at]] for at in dict.fromkeys(own)][:SOURCES] for line, own in sources.items()}
    known = teachers | added | study.sources
    kept = {line.text: known[line.text] for line in new.lines() if line.text in known}
    wording = Wording(book, as_toml(new), kept, _descends(new, earlier), text)
    return wording, {line: rows[at] for line, at in contradicted.items()}


def _changes(before: Grammar, after: Grammar, contradicted: dict[str, Row], study: Study) -> Iterator[str]:
    """`contradicted` has a row for each line that the row's text contradicts."""
    old, new = (Counter(_texts(each.book)) for each in (before, after))
    yield f"Phrasebook:  {(old & new).total()} lines kept, {(new - old).total()} added, {(old - new).total()} gone"
    for line, row in contradicted.items():
        name = values.text_of(row.get(after.book.subject) or next(iter(row.values())))
        fate = "It now follows your texts" if line in new else "It has gone"
        yield f'  The text of {name} contradicts "{line}". {fate if line in old else "Check your rewording of it"}.'
    tables = study.undescribed.sample(MOST_ROWS).tables()
    writers = map(Writer, (before, after))
    pairs = [(was, now) for (was, _), (now, _) in zip(*(writer.by_counts(tables) for writer in writers), strict=True)]
    fates = Counter("freed" if not was else "changed" if now else "now held back" for was, now in pairs if was != now)
    if fates:
        yield f"  Of the rows to fill: {', '.join(f'{count} {fate}' for fate, count in fates.most_common())}"


def _texts(book: Phrasebook) -> list[str]:
    return [*(line.text for line in book.lines()), *(part.boilerplate for part in book.parts if part.boilerplate)]
