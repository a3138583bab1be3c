"""Finding the texts that no longer agree with their rows."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from t2t.data.columns import Schema
from t2t.data.corpus import Example
from t2t.data.pairing import identities, paired
from t2t.data.sources import Input, read_input
from t2t.errors import InputError
from t2t.formats.reading import Source
from t2t.inference.engine import Engine
from t2t.phrasebook.book import Phrasebook
from t2t.phrasebook.checking.checker import Checker, Finding
from t2t.phrasebook.checking.support import UPHELD
from t2t.phrasebook.learning.identification import identify_language
from t2t.phrasebook.learning.proposals import proposed_slots
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.grammar import Grammar

__all__ = ["Finding", "check", "opened"]

SAMPLE = 1000  # texts, which show how the sheet quotes its columns

_NOTHING = Finding()


def opened(source: Source, schema: Schema) -> Input:
    """Without tokenising its texts, which would take longer than checking them."""
    return read_input(source, replace(schema, splits_texts=False), with_texts=False)


def check(engine: Engine, source: Input, since: Input | None = None) -> Iterator[Finding]:
    """One for each row. `since` is the sheet as it was when its texts were right."""
    if not engine.grammar and since is None:
        raise InputError(
            "Checking reads texts by a phrasebook, and this model has none. "
            "Pass --since with an earlier export, or train with the default preset."
        )
    if not (source.sheet and source.text_column and source.layout):
        raise InputError(
            f"There are no texts to check, since no column is named {engine.settings.text_column!r}. "
            "Name theirs with --text-column."
        )
    examples = list(source.examples)
    texts = list(_texts(source, examples))
    described = _sample(texts, examples)
    checker = functools.partial(
        Checker,
        described=described,
        propose=functools.partial(proposed_slots, may_derive=True),
        is_html=source.layout.is_html,
        escapes_breaks=source.layout.escapes_breaks,
        is_upheld=_is_upheld(engine),
    )
    if since is None:
        assert engine.grammar
        rows = list(map(_row, examples))
        alone = checker(engine.grammar, source.fields, rows=rows)
        for text, index in texts:
            yield _NOTHING if index is None else alone.check(text, rows[index])
        return

    olds = list(since.examples)
    subject = engine.grammar.book.subject if engine.grammar else ""
    pairs = paired(identities(source, examples, subject), identities(since, olds, subject))
    # An export without its texts had those that the sheet still has.
    inherited = ((text, None if at is None else pairs[at]) for text, at in texts)
    sample = _sample(_texts(since, olds) if since.text_column else inherited, olds)
    grammar = engine.grammar or Grammar(
        Phrasebook(identify_language([row for row, _ in sample], [text for _, text in sample]))
    )
    fields = [name for name in source.fields if name in since.fields]
    against = checker(grammar, fields, rows=[row for row, _ in described], old=sample)
    for text, index in texts:
        if index is None:
            yield _NOTHING
        elif (pair := pairs[index]) is None:
            yield Finding(unchecked=True)
        elif examples[index].table == olds[pair].table:
            yield _NOTHING
        else:
            yield against.check_since(text, _row(examples[index]), _row(olds[pair]))


def _is_upheld(engine: Engine) -> bool:
    """A phrasebook that no text taught is as its user wants it."""
    verdicts = Counter(engine.description.metadata.replayed)
    if not verdicts:
        return not (engine.grammar and any(line.seen for line in engine.grammar.book.lines()))
    return verdicts["same"] + verdicts["paraphrase"] >= UPHELD * verdicts.total()


def _sample(texts: Iterable[tuple[str, int | None]], examples: Sequence[Example]) -> list[tuple[Row, str]]:
    described = [(text, index) for text, index in texts if index is not None]
    return [(_row(examples[index]), text) for text, index in described[:: len(described) // SAMPLE + 1]]


def _row(example: Example) -> Row:
    return {name: tuple(tokens) for name, tokens in example.table}


def _texts(source: Input, examples: Sequence[Example]) -> Iterator[tuple[str, int | None]]:
    """Each row's text as it is typed, with the index of its example if there is anything to check."""
    assert source.sheet
    column = source.sheet.columns.index(source.text_column or "")
    for cells, index in zip(source.sheet.rows(), source.examples_of_rows(), strict=False):
        is_described = index is not None and examples[index].table and examples[index].text and cells[column].strip()
        yield cells[column], index if is_described else None
