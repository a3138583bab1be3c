"""Learning the phrasebook again from a sheet's texts and the typed ones. A network, if there is one, stays as it is."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from t2t.data.columns import Schema, renamed
from t2t.data.corpus import Corpus
from t2t.data.exports import Platform
from t2t.data.layout import Layout
from t2t.data.markup import tokenize_html, visible
from t2t.data.sources import read_input
from t2t.data.tokens import fingerprint_of, tokenize_lines
from t2t.inference.engine import Engine
from t2t.inference.folder import PHRASEBOOK, Description
from t2t.phrasebook.book import Part, Phrasebook
from t2t.phrasebook.file import as_toml, from_toml
from t2t.phrasebook.updating.merging import merged
from t2t.training.going_on import inherited, without_own_texts
from t2t.training.splits import Splits, Wording
from t2t.training.study import Study, fingerprints_of
from t2t.web.export import Catalogue


class Taught(NamedTuple):
    description: Description
    study: Study | None  # None, if there is no text to learn from


def blank_book() -> Phrasebook:
    """With a place for openings, so that the user's and the learned ones come to stand together."""
    return Phrasebook(parts=[Part()], fewest_facts=1)


def knowing(description: Description, fields: list[str]) -> Description:
    """A line may name any column. Those that are new are set aside, since a network has no place for them."""
    new = [name for name in fields if name not in description.columns]
    layout = description.metadata.layout | {"set_aside": [*description.metadata.layout.get("set_aside", ()), *new]}
    return description._replace(metadata=replace(description.metadata, layout=layout)) if new else description


def fingerprint(text: str, layout: Layout) -> int:
    """That of a cell's text, as training reads it."""
    text = visible(text, False, layout.escapes_breaks)[0]
    return fingerprint_of(tokenize_html(text) if layout.is_html else tokenize_lines(text))


class Teacher:
    def __init__(self, engine: Engine, catalogue: Catalogue, typed: Mapping[int, str]) -> None:
        """All three as they were opened. `typed` holds the descriptions' texts by row number, as it does below."""
        self.engine = engine
        self.catalogue = catalogue
        self._texts = [*(product.text for product in catalogue.products if product.text), *typed.values()]

    @cached_property
    def _absent(self) -> set[int]:
        """The texts that the model was learned from, and that this sheet lacks."""
        present = {fingerprint(text, self.engine.layout) for text in self._texts}
        return set(self.engine.description.metadata.described) - present

    @cached_property
    def _imported(self) -> dict[int, str]:
        """The sheet's texts that the model itself wrote, blanked. They would only teach it what it has said."""
        if not self.engine.description.metadata.described:
            return {}
        described = _split(self._read(self.engine, {}, self.engine.layout)[0])[0]
        own = fingerprints_of(described) - fingerprints_of(without_own_texts(described, self.engine))
        products = self.catalogue.products if own else []
        return {x.line: "" for x in products if x.text and fingerprint(x.text, self.engine.layout) in own}

    def _read(self, engine: Engine, texts: Mapping[int, str], layout: Layout | None) -> tuple[Corpus, Layout]:
        """Without a layout, it is learned anew: the texts show whether they are HTML, and which cells have units."""
        schema = self.catalogue.schema
        sheet = renamed(self.catalogue.with_texts(texts), schema, Platform())
        if layout:
            schema = replace(schema, layout=layout, renames=())
        else:
            schema = replace(Schema.of(engine.settings), text_column=self.catalogue.source.text_column)
        source = read_input(sheet, schema)
        return source.corpus(), replace(source.layout or Layout(), set_aside=engine.layout.set_aside)

    def taught(self, engine: Engine, typed: Mapping[int, str]) -> Taught:
        """What was learned from absent texts, or together with a network, is kept and extended."""
        extends, texts = bool(self._absent) or engine.has_network, self._imported | dict(typed)
        corpus, layout = self._read(engine, texts, engine.layout if extends or not engine.layout.revision else None)
        if set(engine.named_fields).intersection(self.catalogue.source.fields).difference(corpus.fields):
            corpus, layout = self._read(engine, texts, engine.layout)  # a line needs a column that only it derives
        described, undescribed = _split(corpus)
        splits = Splits(described, described, None, undescribed, None, layout, [], "", True)
        study = Study(splits, engine.settings.language) if len(described) else None
        old = engine.description
        old = knowing(old._replace(metadata=replace(old.metadata, layout=asdict(layout))), corpus.fields)
        standing = fingerprints_of(described) | self._absent
        if extends and not study:
            return Taught(old, None)
        wording = inherited(study, standing, old)[0] if extends and study else _afresh(study, old)
        metadata = replace(
            old.metadata, phrasebook=wording.learned, described=sorted(standing), teachers=wording.sources
        )
        return Taught(old._replace(metadata=metadata, book=wording.book, book_text=wording.edited), study)


def _afresh(study: Study | None, old: Description) -> Wording:
    """What the texts teach, with the user's edits of the old phrasebook."""
    assert old.book
    learned = study.learned.book if study else blank_book()
    text = merged(old.book_text, old.book, old.learned_phrasebook(), learned)
    book = from_toml(text, PHRASEBOOK, old.columns)
    return Wording(book, as_toml(learned), study.sources if study else {}, edited=text)


def _split(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """The tables with a text, and those without."""
    has_table, has_text = corpus.table_lengths > 0, corpus.text_lengths > 0
    return corpus.select(np.flatnonzero(has_table & has_text)), corpus.select(np.flatnonzero(has_table & ~has_text))
