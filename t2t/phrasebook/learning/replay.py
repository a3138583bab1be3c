"""Writing the described rows again, and comparing each result with the row's own text."""

import html
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from t2t.data.markup import without_markup
from t2t.phrasebook.book import Phrasebook
from t2t.phrasebook.checking.parser import Parser
from t2t.phrasebook.learning.constants import FOLDS, FORECAST
from t2t.phrasebook.values import Row
from t2t.phrasebook.words import plain_words
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.writer import Writer

# `shorter` only lacks words, as it does those that no column explains.
Verdict = Literal["same", "paraphrase", "shorter", "held back", "differs"]


def replay(book: Phrasebook, rows: Sequence[Row], texts: Sequence[str], pretokenized: bool = False) -> list[Verdict]:
    grammar = Grammar(book, pretokenized=pretokenized)
    writer, parser = Writer(grammar, is_html=any(part.within for part in book.parts)), Parser(grammar)
    tables = [[(name, list(tokens)) for name, tokens in row.items()] for row in rows]

    def verdict(index: int, ours: str) -> Verdict:
        theirs = texts[index]
        if not ours:
            return "held back"
        if parser.forms(html.unescape(ours)) == parser.forms(theirs):
            return "same"
        if parser.derives(theirs, *writer.planner(tables[index])):
            return "paraphrase"
        added = Counter(plain_words(without_markup(ours))) - Counter(plain_words(without_markup(theirs)))
        return "differs" if added else "shorter"

    return [verdict(index, text) for index, (text, _) in enumerate(writer.by_counts(tables))]


def forecast(
    learn: Callable[[list[Row], list[str]], Phrasebook], rows: Sequence[Row], texts: Sequence[str], pretokenized: bool
) -> Counter[Verdict]:
    """The verdicts on texts that were left out of learning, which is what to expect of rows that have none."""
    folds = max(min(FOLDS, len(rows)), math.ceil(len(rows) / FORECAST))
    verdicts: Counter[Verdict] = Counter()
    for fold in range(folds if rows[1:] else 0):
        if verdicts.total() < FORECAST:
            kept = [index for index in range(len(rows)) if index % folds != fold]
            book = learn([rows[index] for index in kept], [texts[index] for index in kept])
            verdicts.update(replay(book, rows[fold::folds], texts[fold::folds], pretokenized))
    return verdicts
