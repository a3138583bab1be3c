"""Learning the phrasebook again from a sheet's texts and the typed ones. A network, if there is one, stays as it is."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property, lru_cache

import numpy as np

from t2t.data.columns import Schema, renamed
from t2t.data.corpus import Corpus, Example
from t2t.data.exports import Platform
from t2t.data.grouping import ENDS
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

MOST_TEXTS = 120  # that a new one is learned with, so that nobody waits. What the others taught is kept.
MOST_OTHERS = 1000  # products without a text, which show the learner how their columns are written


def blank_book() -> Phrasebook:
    """With a place for openings, so that the user's and the learned ones come to stand together."""
    return Phrasebook(parts=[Part()], fewest_facts=1)


def knowing(description: Description, fields: list[str]) -> Description:
    """A line may name any column. Those that are new are set aside, since a network has no place for them."""
    new = [name for name in fields if name not in description.columns]
    layout = description.metadata.layout | {"set_aside": [*description.metadata.layout.get("set_aside", ()), *new]}
    return description._replace(metadata=replace(description.metadata, layout=layout)) if new else description


@lru_cache(1 << 16)
def _read(text: str, is_html: bool, escapes_breaks: bool) -> tuple[list[str], int]:
    """A cell's tokens as training reads them, and their fingerprint."""
    text = visible(text, False, escapes_breaks)[0]
    tokens = tokenize_html(text) if is_html else tokenize_lines(text)
    return tokens, fingerprint_of(tokens)


def fingerprint(text: str, layout: Layout) -> int:
    return _read(text, layout.is_html, layout.escapes_breaks)[1]


def _texts(catalogue: Catalogue, typed: Mapping[int, str]) -> dict[int, str]:
    """By product. `typed` are by row number, and stand in place of the sheet's own."""
    texts = ((at, typed.get(each.line, each.text)) for at, each in enumerate(catalogue.products) if each.table)
    return {at: text for at, text in texts if text}


def _corpus(catalogue: Catalogue, texts: Mapping[int, str], layout: Layout) -> Corpus:
    examples = (
        Example(catalogue.products[at].table, _read(text, layout.is_html, layout.escapes_breaks)[0])
        for at, text in texts.items()
    )
    return Corpus.from_examples(examples, columns=catalogue.source.fields)


class Teacher:
    """It reads only the described rows again, so its time does not grow with the catalogue."""

    def __init__(self, engine: Engine, catalogue: Catalogue, typed: Mapping[int, str]) -> None:
        """All three as they were opened. `typed` holds the descriptions' texts by row number, as it does below."""
        self.engine = engine
        self.catalogue = catalogue
        self._first_texts = [*(product.text for product in catalogue.products if product.text), *typed.values()]

    @cached_property
    def _absent(self) -> set[int]:
        """The texts that the model was learned from, and that this sheet lacks."""
        present = {fingerprint(text, self.engine.layout) for text in self._first_texts}
        return set(self.engine.description.metadata.described) - present

    @cached_property
    def _imported(self) -> dict[int, str]:
        """The sheet's texts that the model itself wrote, blanked. They would only teach it what it has said."""
        if not self.engine.description.metadata.described:
            return {}
        described = _corpus(self.catalogue, _texts(self.catalogue, {}), self.engine.layout)
        own = fingerprints_of(described) - fingerprints_of(without_own_texts(described, self.engine))
        products = self.catalogue.products if own else []
        return {x.line: "" for x in products if x.text and fingerprint(x.text, self.engine.layout) in own}

    @property
    def _extends(self) -> bool:
        """What was learned from absent texts, or together with a network, is kept and extended."""
        return bool(self._absent) or self.engine.has_network

    def laid_out(self, engine: Engine, typed: Mapping[int, str]) -> Description:
        """With what the texts show of the sheet's form: whether they are HTML, and which cells have units or dates."""
        old, texts = engine.layout, _texts(self.catalogue, self._imported | dict(typed))
        if self._extends or not old.revision or not 0 < len(texts) <= MOST_TEXTS:
            return engine.description
        sheet = renamed(self.catalogue.excerpt(texts), self.catalogue.schema, Platform())
        schema = replace(Schema.of(engine.settings), text_column=self.catalogue.source.text_column)
        shown = read_input(sheet, schema).layout or old
        layout = replace(
            old,
            is_html=shown.is_html,
            escapes_breaks=old.escapes_breaks or shown.escapes_breaks,
            reads_entities=shown.reads_entities,
            units=shown.units,
            date_orders={name: old.date_orders.get(name) or order for name, order in shown.date_orders.items()},
            ranges=list(dict.fromkeys([*old.ranges, *shown.ranges])),  # a line may name an end of an old one
        )
        description = engine.description._replace(metadata=replace(engine.description.metadata, layout=asdict(layout)))
        return knowing(description, [f"{name}.{end}" for name in layout.ranges for end in ENDS])

    def study(self, engine: Engine, catalogue: Catalogue, typed: Mapping[int, str]) -> Study | None:
        """Of all the texts. `catalogue` is the sheet as this engine reads it, as it is below."""
        return _study(engine, catalogue, _texts(catalogue, self._imported | dict(typed)))

    def taught(self, engine: Engine, catalogue: Catalogue, typed: Mapping[int, str]) -> Description:
        old, texts = engine.description, _texts(catalogue, self._imported | dict(typed))
        marks = {at: fingerprint(text, engine.layout) for at, text in texts.items()}
        known = set(old.metadata.described)
        new = sorted(
            (at for at in texts if marks[at] not in known), key=lambda at: catalogue.products[at].line not in typed
        )
        chosen = _chosen(new, [at for at in texts if marks[at] in known], catalogue) if known else new
        study = _study(engine, catalogue, {at: texts[at] for at in sorted(chosen)})
        standing = self._absent | known.intersection(marks.values()) | {marks[at] for at in chosen}
        extends = self._extends or len(chosen) < len(texts)
        if extends and not study:
            return old
        wording = inherited(study, standing, old)[0] if extends and study else _afresh(study, old)
        metadata = replace(
            old.metadata, phrasebook=wording.learned, described=sorted(standing), teachers=wording.sources
        )
        return old._replace(metadata=metadata, book=wording.book, book_text=wording.edited)


def _chosen(new: list[int], known: list[int], catalogue: Catalogue) -> list[int]:
    """The new texts, then those of the likest products, which show what differs, and then a spread of the rest."""
    if len(new) + len(known) <= MOST_TEXTS:
        return new + known
    alike = catalogue.likeness.nearest(new[0], known)[: MOST_TEXTS // 2] if new else []
    return list(dict.fromkeys([*new, *alike, *known[:: 2 * len(known) // MOST_TEXTS + 1]]))[:MOST_TEXTS]


def _study(engine: Engine, catalogue: Catalogue, texts: Mapping[int, str]) -> Study | None:
    described = _corpus(catalogue, texts, engine.layout)
    described = described.select(np.flatnonzero(described.text_lengths))
    others = [at for at, product in enumerate(catalogue.products) if product.table and at not in texts]
    undescribed = _corpus(catalogue, dict.fromkeys(others[:: len(others) // MOST_OTHERS + 1], ""), engine.layout)
    splits = Splits(described, described, None, undescribed, None, engine.layout, [], "", True)
    return Study(splits, engine.settings.language) if len(described) else None


def _afresh(study: Study | None, old: Description) -> Wording:
    """What the texts teach, with the user's edits of the old phrasebook."""
    assert old.book
    learned = study.learned.book if study else blank_book()
    text = as_toml(learned)
    if old.book_text != old.metadata.phrasebook:
        text = merged(old.book_text, old.book, old.learned_phrasebook(), learned)
    book = from_toml(text, PHRASEBOOK, old.columns)
    return Wording(book, as_toml(learned), study.sources if study else {}, edited=text)
