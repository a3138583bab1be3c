"""Finding the texts that no longer agree with their rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from t2t.data.corpus import Record
from t2t.data.sources import Input
from t2t.data.tokens import detokenize
from t2t.errors import InputError
from t2t.inference.engine import Engine
from t2t.planning.mending import Mender
from t2t.planning.parsing import Parser
from t2t.planning.realisation import Realiser
from t2t.planning.words import Words


@dataclass(frozen=True)
class Finding:
    stale: list[str] = field(default_factory=list)  # the fields that the text states with another value than its row's
    fixed: str | None = None  # the text with only those words changed, if that could be done surely
    name: str = ""  # the row's subject, if it is stale


def check(engine: Engine, source: Input) -> Iterator[Finding]:
    """One for each row."""
    if not engine.grammar:
        raise InputError(
            "Checking reads texts by a phrasebook, and this model has none. Train with the default preset."
        )
    if not (source.sheet and source.text_column and source.layout):
        raise InputError(
            f"There are no texts to check, since no column is named {engine.settings.text_column!r}. "
            "Name theirs with --text-column."
        )
    tables = [example.table for example in source.examples]
    parser = Parser(engine.grammar, tables)
    mender = Mender(parser, Realiser(engine.grammar, source.layout.is_html))
    layout, column = source.layout, source.sheet.columns.index(source.text_column)

    def finding(text: str, table: list[Record]) -> Finding:
        row = {name: tuple(tokens) for name, tokens in table}
        first, name = None, detokenize(list(row.get(parser.book.subject, ())))
        for _ in range(2 * len(row) + 1):  # a value may be said twice
            words = Words(text, parser.language, layout.is_html, layout.escapes_breaks)
            stale, mentions = parser.stale(words, row)
            first = stale if first is None else first
            if not stale:
                return Finding(first, text, name) if first else Finding()
            if (mended := mender.mended(words, row, stale[0], mentions)) is None:
                break
            text = mended
        return Finding(first or [], None, name)

    for cells, example in zip(source.sheet.rows(), source.examples_of_rows(), strict=False):
        is_checked = example is not None and tables[example] and cells[column].strip()
        yield finding(cells[column], tables[example]) if is_checked and example is not None else Finding()
