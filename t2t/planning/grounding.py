"""For tables that are too open-ended to plan: which of the model's words a row gives grounds for.

A word has grounds if the row has it, or has a field or a word that training texts show to imply it, as `caps` implies
`footballer`. Marks and the commonest words are glue, and need none. A value has grounds only in a role that texts give
its field.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from t2t.data.corpus import Corpus, Record
from t2t.data.facts import fact_form, supported_forms
from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.planning.agreement import Agreement, learn_agreement
from t2t.planning.facts import Text, is_word
from t2t.planning.familiarity import Familiarity, learn_familiarity
from t2t.planning.roles import FIELD, roles_of

LIKELY = 0.5  # the chance of a word, given a source that implies it
LIFT = 3.0  # that chance over the word's usual one, since some source goes with any common word by luck
SIGNIFICANT = 3.0  # the log-likelihood ratio of that chance to the word's usual one
GLUE_SHARE = 0.25  # of the texts
MISPLACED = 2  # values in strange roles, before a text is flagged; one is too often merely new
# In the units of a log-probability. The search pays the first two, and its texts are then ranked with the rest.
COST_OF_REPEAT, STRANGE_ROLES = 4.0, 0.35
ROWS_WORD, ANY_TOKEN, STRANGENESS = 4.0, 0.5, -0.5
WHEN_FAITHFUL = 4  # times the cost of strange roles


def _sources(table: list[Record]) -> set[str]:
    """No token holds a line break, so a field is not taken for a word."""
    return {"\n" + name for name, _ in table} | {fact_form(token) for _, tokens in table for token in tokens}


@dataclass
class Grounding:
    glue: list[str]
    implied: dict[str, list[str]]  # source -> words, as forms
    roles: dict[str, Any] = field(default_factory=lambda: asdict(Familiarity([], [])))  # of runs of roles
    agreement: dict[str, Any] = field(default_factory=lambda: asdict(Agreement({}, {})))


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
        self.roles = Familiarity(**grounding.roles)
        self.agreement = Agreement(**grounding.agreement)
        self._trie = self.roles.trie(vocabulary)
        self._known_pairs = self.roles.pairs()

    def rules(self, faithful: bool) -> dict[str, Any]:
        """For the search, besides the words that are forbidden."""
        if self._trie is None:
            return {}
        weight = STRANGE_ROLES * WHEN_FAITHFUL if faithful else STRANGE_ROLES
        return {
            "familiarity": self._trie | {"costs": weight * self._trie["costs"]},
            "roles": {"glue": np.packbits(~self.is_guarded, bitorder="little"), "cost_of_repeat": COST_OF_REPEAT},
        }

    def forbidden(self, tables: list[list[Record]]) -> np.ndarray:
        """For each table, a bit for each word: set for those without grounds."""
        mask = np.tile(self.is_guarded, (len(tables), 1))
        for row, table in zip(mask, tables, strict=True):
            forms = supported_forms(table).union(*(self.implied.get(source, ()) for source in _sources(table)))
            row[[index for form in forms for index in self.ids_of_form.get(form, ())]] = False
        return np.packbits(mask, 1, "little")

    def merits(self, texts: Sequence[list[str]], table: list[Record]) -> list[float]:
        """A text gains by each of its row's words that it says."""
        own = _sources(table) - self.glue
        return [ROWS_WORD * len(own.intersection(map(fact_form, text))) + ANY_TOKEN * len(text) for text in texts]

    def misplaced(self, tokens: list[str], table: list[Record]) -> set[int]:
        """The places of the values that follow something which no training text has before their field."""
        strange = [
            role
            for before, role in itertools.pairwise(roles_of(tokens, table, self.glue))
            if role.name.startswith(FIELD) and (before.name, role.name) not in self._known_pairs
        ]
        is_telling = self._known_pairs and len(strange) >= MISPLACED
        return {place for role in strange for place in role.places} if is_telling else set()

    def agreeing(self, tokens: list[str], records: list[int | None]) -> list[str]:
        """With `a` or `an` as the next word needs. What was copied from a record stays as it was typed."""
        agreement = self.agreement
        return [
            agreement.agreeing(agreement.plain(token), following) if record is None and following else token
            for token, following, record in itertools.zip_longest(tokens, tokens[1:], records)
        ]


def learn_grounding(sample: Corpus, vocabulary: Vocabulary) -> Grounding:
    known = set(map(fact_form, vocabulary.words))
    rows: Counter[str] = Counter()
    uses: Counter[str] = Counter()
    together: dict[str, Counter[str]] = defaultdict(Counter)
    tables = sample.tables()
    texts = list(map(sample.text, range(len(sample))))
    for text, table in zip(texts, tables, strict=True):
        words = known.intersection(map(fact_form, text))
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
    roles = ([role.name for role in roles_of(text, table, glue)] for text, table in zip(texts, tables, strict=True))
    agreement = learn_agreement(list(map(Text, texts)))
    return Grounding(sorted(glue), implied, asdict(learn_familiarity(roles)), asdict(agreement))


def _evidence(count: int, rows: int, usual: float) -> float:
    """The log-likelihood ratio that a word is commoner in these rows than usual."""
    chance = count / rows
    if chance <= usual:
        return 0
    others = (rows - count) * math.log((1 - chance) / (1 - usual)) if count < rows else 0
    return count * math.log(chance / usual) + others
