"""For tables that are too open-ended to plan: which of the model's words a row gives grounds for.

A word has grounds if the row has it, or has a field or a word that training texts show to imply it, as `caps` implies
`footballer`. Marks and the commonest words are glue, and need none.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from t2t.data.corpus import Corpus, Record
from t2t.data.facts import fact_form, supported_forms
from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.planning.facts import is_word

LIKELY = 0.5  # the chance of a word, given a source that implies it
LIFT = 3.0  # that chance over the word's usual one, since some source goes with any common word by luck
SIGNIFICANT = 3.0  # the log-likelihood ratio of that chance to the word's usual one
GLUE_SHARE = 0.25  # of the texts
# In the units of a log-probability.
ROWS_WORD, REPEATED_WORD, ANY_TOKEN = 4.0, -3.0, 1.0


def _sources(table: list[Record]) -> set[str]:
    """No token holds a line break, so a field is not taken for a word."""
    return {"\n" + field for field, _ in table} | {fact_form(token) for _, tokens in table for token in tokens}


@dataclass
class Grounding:
    glue: list[str]
    implied: dict[str, list[str]]  # source -> words, as forms


class Grounds:
    """A model's grounding, made ready for the search."""

    def __init__(self, saved: dict[str, Any], vocabulary: Vocabulary) -> None:
        grounding = Grounding(**saved)
        self.implied = grounding.implied
        self.glue = set(grounding.glue)
        self.is_guarded = np.zeros(vocabulary.word_count, bool)
        self.ids_of_form: dict[str, list[int]] = defaultdict(list)
        for index, form in enumerate(map(fact_form, vocabulary.words), FIRST_WORD):
            self.is_guarded[index] = form not in self.glue
            self.ids_of_form[form].append(index)

    def forbidden(self, tables: list[list[Record]]) -> np.ndarray:
        """For each table, a bit for each word: set for those without grounds."""
        mask = np.tile(self.is_guarded, (len(tables), 1))
        for row, table in zip(mask, tables, strict=True):
            forms = supported_forms(table).union(*(self.implied.get(source, ()) for source in _sources(table)))
            row[[index for form in forms for index in self.ids_of_form.get(form, ())]] = False
        return np.packbits(mask, 1, "little")

    def merits(self, texts: Sequence[list[str]], table: list[Record]) -> list[float]:
        """A text gains by each of its row's words that it says, and loses by saying a word again."""
        own = _sources(table)
        merits = []
        for tokens in texts:
            words = [form for form in map(fact_form, tokens) if form not in self.glue]
            repeats = len(words) - len(set(words))
            merits.append(ROWS_WORD * len(own.intersection(words)) + REPEATED_WORD * repeats + ANY_TOKEN * len(tokens))
        return merits


def learn_grounding(sample: Corpus, vocabulary: Vocabulary) -> Grounding:
    known = set(map(fact_form, vocabulary.words))
    rows: Counter[str] = Counter()
    uses: Counter[str] = Counter()
    together: dict[str, Counter[str]] = defaultdict(Counter)
    for example, table in enumerate(sample.tables()):
        words = known.intersection(map(fact_form, sample.text(example)))
        uses.update(words)
        for source in _sources(table):
            rows[source] += 1
            together[source].update(words)

    common = {word for word in known if not is_word(word) or uses[word] >= GLUE_SHARE * len(sample)}
    glue = common.difference(map(fact_form, vocabulary.facts))

    def implies(source: str, word: str) -> bool:
        count = together[source][word]
        usual = uses[word] / len(sample)
        is_likely = count - 0.5 >= max(LIKELY, LIFT * usual) * (rows[source] + 1.5)
        return is_likely and _evidence(count, rows[source], usual) >= SIGNIFICANT

    implied = {}
    for source in sorted(together):
        candidates = (word for word in together[source].keys() - glue - {source} if word.isalpha())
        if grounded := sorted(word for word in candidates if implies(source, word)):
            implied[source] = grounded
    return Grounding(sorted(glue), implied)


def _evidence(count: int, rows: int, usual: float) -> float:
    """The log-likelihood ratio that a word is commoner in these rows than usual."""
    chance = count / rows
    if chance <= usual:
        return 0
    others = (rows - count) * math.log((1 - chance) / (1 - usual)) if count < rows else 0
    return count * math.log(chance / usual) + others
