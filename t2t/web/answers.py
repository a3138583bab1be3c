"""Texts that the page offers for a held-back product, so that its owner seldom types a whole one."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from t2t.data.corpus import Record
from t2t.data.tokens import detokenize
from t2t.inference.descriptions import cells_of
from t2t.inference.planned import PlannedWriter
from t2t.phrasebook import numbers, values
from t2t.phrasebook.writing.derivation import draft_of
from t2t.phrasebook.writing.planner import Cells, row_of

MOST_VALUES = 4  # of a column, that are tried in a held-back product's cell
MOST_CHOICES = 4


def adapted(text: str, theirs: list[Record], ours: list[Record], is_html: bool) -> str:
    """Another product's text, with this one's cells where it quotes its own. The user corrects the rest."""
    old, new = cells_of(theirs), cells_of(ours)
    swaps: dict[str, str] = {}
    for spell in str, str.lower, str.capitalize:
        for name in (name for name in old if name in new):
            was, now = (html.escape(spell(x), quote=False) if is_html else spell(x) for x in (old[name], new[name]))
            swaps.setdefault(was, now)
    # Not inside a tag, a Latin word or a number. Japanese has no spaces to go by, and 720g quotes 720.
    words = (
        rf"{'(?<![0-9.,])' if x[0].isdigit() else '(?<![A-Za-z])'}{re.escape(x)}"
        rf"{'(?![.,]?[0-9])' if x[-1].isdigit() else '(?![A-Za-z])'}"
        for x in sorted(swaps, key=len, reverse=True)
    )
    return re.sub("|".join(["<[^<>]*>|&#?[0-9a-z]+;", *words]), lambda found: swaps.get(found[0], found[0]), text)


class Answerer:
    """Asks the writer what it would say if one cell of a product were like another product's."""

    def __init__(self, writer: PlannedWriter, known: Sequence[list[Record]], fields: Sequence[str]) -> None:
        """`known` are tables that have a text."""
        self.writer = writer
        rows = list(map(dict, known))
        self.values = {name: Counter(tuple(row.get(name, ())) for row in rows) for name in fields}

    def __call__(self, table: list[Record]) -> list[str]:
        """Wordings of this product's own cells, of which one may be right."""
        cells, _ = self.writer.planner(table)
        texts = (text for name in self.values for text in self._texts(table, cells, name))
        return list(dict.fromkeys(texts))[:MOST_CHOICES]

    def _others(self, name: str, own: values.Tokens) -> list[values.Tokens]:
        """The nearest numbers on each side, or else the commonest values."""
        common = [value for value, _ in self.values[name].most_common() if value != own]
        if (amount := _amount(own)) is None:
            return common[:MOST_VALUES]
        amounts = sorted((other, value) for value in common if (other := _amount(value)) is not None)
        below = [value for other, value in amounts if other <= amount]
        return below[-1:] + [value for _, value in amounts[len(below) :][:1]]

    def _texts(self, table: list[Record], cells: Cells, name: str) -> Iterator[str]:
        realiser, speller = self.writer.writer.realiser, self.writer.grammar.speller
        others = self._others(name, cells[name].tokens if name in cells else ())
        tables = [[x for x in (dict(table) | {name: list(other)}).items() if x[1]] for other in others]
        for changed, written in zip(tables, self.writer(tables), strict=True):
            if written.result.text and not written.result.flagged:
                form = draft_of(written.derivation, self.writer.planner(changed)[1], realiser, 0).form()
                if all(speller.spelled(gap.slot, row_of(cells)) for gap in form.gaps):
                    yield realiser.fill(form, cells)[0]


def _amount(tokens: values.Tokens) -> Decimal | None:
    text = detokenize(list(tokens))
    return None if text[:1].isalpha() else numbers.amount_of(text, ".")
