"""Which columns the texts draw on, by quoting them or by words that go with their values."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from t2t.data.corpus import Record
from t2t.data.tokens import bare, form_of, is_word
from t2t.planning.association import attraction
from t2t.planning.facts import STEM, Text, facts_of
from t2t.planning.fields import MOST_CLOSED_VALUES

FEWEST_USES = 3  # of a word, or a value, before it is evidence
FEWEST_CELLS = 5  # from fewer, nothing can be said against a column
QUOTED = 0.75  # of a column's words are in their own texts
PROSE = 12  # words in a cell
MOST_WORDS = 3000
FLAGS = ("0", "1")


def stems_of(tokens: Iterable[str]) -> set[str]:
    return set(map(stem_of, filter(is_word, map(form_of, tokens))))


def stem_of(form: str) -> str:
    return form[:STEM] if form.isalpha() else form


class Column:
    def __init__(self, name: str, values: dict[int, list[str]], texts: Sequence[Text]) -> None:
        self.name = name
        self.values = values  # by row
        self.stems = {row: stems_of(tokens).difference(FLAGS) for row, tokens in values.items()}
        self.size = sum(map(len, self.stems.values()))
        self.is_prose = self.size > PROSE * len(values)
        self.as_typed = sum(1 for row, tokens in values.items() if _has_run(texts[row].tokens, tokens))

    @property
    def is_quoted_as_typed(self) -> bool:
        return 2 * self.as_typed >= len(self.values)

    @property
    def recurs(self) -> bool:
        return 2 * len(set(map(tuple, self.values.values()))) <= len(self.values)

    def matches(self, texts: Sequence[set[str]], shift: int = 0) -> int:
        return sum(len(stems & texts[(row + shift) % len(texts)]) for row, stems in self.stems.items())

    def is_quoted(self, texts: Sequence[set[str]]) -> bool:
        return not self.is_prose and self.matches(texts) > QUOTED * self.size

    def adds_to(self, texts: Sequence[set[str]]) -> bool:
        """Whether its words are in their own texts more often than in others', or simply often."""
        own = self.matches(texts)
        chance = statistics.fmean(self.matches(texts, len(texts) * part // 4) for part in (1, 2, 3))
        return own - chance >= max(FEWEST_USES, 3 * math.sqrt(chance)) or own > self.size / 3

    def is_twin_of(self, other: "Column") -> bool:
        """As a link is of a name."""
        return sum(1 for row, stems in self.stems.items() if stems == other.stems.get(row)) >= 0.8 * len(self.stems)


def _has_run(text: list[str], value: list[str]) -> bool:
    return "\n".join(["", *map(bare, value), ""]) in "\n".join(["", *map(bare, text), ""])


def columns_of(tables: Sequence[list[Record]], texts: Sequence[Text]) -> list[Column]:
    by_field: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for row, table in enumerate(tables):
        for field, tokens in table:
            by_field[field][row] = tokens
    return [Column(name, values, texts) for name, values in by_field.items()]


def idle_columns(columns: list[Column], texts: Sequence[Text], undescribed: Sequence[list[Record]]) -> list[str]:
    columns = [column for column in columns if len(column.values) >= FEWEST_CELLS]
    # Prose that only the described rows have was written from the text, and not the text from it.
    later = {field for table in undescribed for field, _ in table}
    derived = [each for each in columns if each.is_prose and len(undescribed) >= 10 and each.name not in later]

    whole = [stems_of(text.tokens) for text in texts]
    for column in columns:  # a number or a date may be written in other tokens than it is typed in
        for row, tokens in column.values.items():
            if tokens and tokens[0][:1].isdigit() and any(texts[row].quotes(*facts_of([(column.name, tokens)], ()))):
                whole[row] |= column.stems[row]
    unexplained = [set(stems) for stems in whole]
    kept: list[Column] = []
    for column in sorted(columns, key=lambda each: (not each.is_quoted(whole), each.is_prose, -each.as_typed)):
        if column in derived:
            continue
        is_quoted = column.is_quoted(whole) and not any(map(column.is_twin_of, kept))
        if is_quoted or column.adds_to(unexplained):
            kept.append(column)
            for row, stems in column.stems.items():
                unexplained[row] -= stems
    for stems, text in zip(unexplained, texts, strict=True):  # `brushed` and `brushless` have one stem
        stems.update([word for word in text.words if stem_of(word) in stems])
    used = {column.name for column in kept} | _tied_columns(columns, unexplained)
    return [column.name for column in columns if column.name not in used]


def _tied_columns(columns: list[Column], texts: Sequence[set[str]]) -> set[str]:
    """For each word that goes with a value, or with a filled cell, the columns that foretell it best."""
    uses = Counter(stem for stems in texts for stem in sorted(stems))
    words = [stem for stem, count in uses.most_common(MOST_WORDS) if count >= FEWEST_USES]
    signs: list[tuple[str, list[int]]] = []
    for column in columns:
        rows_of = defaultdict(list)
        for row, tokens in column.values.items():
            rows_of[tuple(tokens)].append(row)
        groups = [list(column.values), *(rows_of.values() if len(rows_of) <= MOST_CLOSED_VALUES else ())]
        signs += [(column.name, rows) for rows in groups if FEWEST_USES <= len(rows) < len(texts)]
    if not (words and signs):
        return set()
    has_sign = np.zeros((len(texts), len(signs)), np.float32)
    for sign, (_, rows) in enumerate(signs):
        has_sign[rows, sign] = 1
    scores = attraction(has_sign, np.array([[word in stems for word in words] for stems in texts], np.float32))
    beyond_chance = 2 * math.log(scores.size) + 2
    best = scores.max(0)
    return {signs[sign][0] for sign in np.flatnonzero(((scores >= 0.9 * best) & (best > beyond_chance)).any(1))}
