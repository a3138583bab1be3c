"""What texts leave out and make up. It is learned from the references, and owes nothing to any model.

A text says a value by quoting it, or by a cue: a word or a pair of words that references use only for such values.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from t2t.data.corpus import Corpus, Record
from t2t.data.facts import fact_words, supported_forms
from t2t.data.faithfulness import Trace, unsupported_spans
from t2t.data.quotes import Fact, Text, facts_of
from t2t.data.references import References
from t2t.data.tokens import form_of, is_word, tokenize

FACT_METRICS = ("omitted_values", "unsupported_values", "clean_rows")
SAMPLE, MOST_VALUES, MOST_CUES = 3000, 500, 6000  # more would add only rare wording
USUALLY = 0.35  # of the references say a value; low, because some wordings are missed
LAST_ITEM = 3  # a list's later items count as this one
RECURRING = 5  # rows have a value, before it is known by name
SIGNIFICANT = 15.0  # the G statistic at which p is 0.0001, since thousands of cues are tried
SYNONYMOUS = 0.15  # of a cue's highest rate, for another value to share it, as "cheap" and "under £20" do
SLIPS = 0.05  # of a cue's uses may be out of place, as references have mistakes
ANY = ""  # in place of a value

Value = tuple[str, str]  # a field and one of its values
Cue = tuple[str, ...]
T = TypeVar("T", Value, Cue)


class Reading(NamedTuple):
    facts: list[Fact]
    quoted: set[Fact]
    cues: dict[Cue, int]  # all that could be one outside the quotes, each with the place of its last word


class Count(NamedTuple):
    values: int
    omitted: int
    unsupported: int


def read(table: list[Record], tokens: list[str], unquoted: Collection[Value] = ()) -> Reading:
    """Longer values take their words first. The `unquoted` take none."""
    facts, text = facts_of(table, dict(table)), Text(tokens)
    quoted, taken = set(), set[int]()
    for fact in sorted(facts, key=lambda fact: -len(fact.forms)):
        spans = [range(*quote) for quote in text.quotes(fact) if (fact.field, fact.value) not in unquoted]
        if span := next(filter(taken.isdisjoint, spans), None):
            quoted.add(fact)
            taken.update(span)
    words = [(place, form) for place, form in enumerate(text.forms) if form.strip("-")]
    cues: dict[Cue, int] = {}
    for (earlier, before), (place, word) in zip([(-1, ""), *words], words, strict=False):
        if is_word(word) and place not in taken:
            cues[word,] = place
            if is_word(before) and earlier not in taken:
                cues[before, word] = place
    return Reading(facts, quoted, cues)


def values_of(facts: Iterable[Fact]) -> list[Value]:
    return [(fact.field, value) for fact in facts for value in (ANY, fact.value)]


def learn_cues(readings: Sequence[Reading]) -> dict[Cue, set[Value]]:
    """Each cue goes to the field of the unquoted value that attracts it most, and has that field's values for it."""
    unquoted = [values_of(fact for fact in each.facts if fact not in each.quoted) for each in readings]
    values, cues = _commonest(unquoted, MOST_VALUES), _commonest([each.cues for each in readings], MOST_CUES)
    if not (values and cues):
        return {}
    has, says = _indicators(unquoted, values), _indicators([each.cues for each in readings], cues)
    in_row = _indicators([values_of(each.facts) for each in readings], values)
    attraction, rates = _attraction(has, says), has.T @ says / has.sum(0)[:, None]
    fields, is_named = np.array([field for field, _ in values]), np.array([value != ANY for _, value in values])
    learned = {}
    for cue in np.flatnonzero(attraction.max(0) > SIGNIFICANT):
        best = attraction[:, cue].argmax()
        rivals = (fields == fields[best]) & is_named
        owners = rivals & (rates[:, cue] >= SYNONYMOUS * rates[best, cue]) if is_named[best] else rivals & False
        owners[best] = True
        is_borne_out = in_row[:, owners].any(1)
        if not is_borne_out.all() and says[~is_borne_out, cue].sum() <= SLIPS * says[:, cue].sum():
            learned[cues[cue]] = {values[owner] for owner in np.flatnonzero(owners)}
    return learned


def _commonest(groups: Sequence[Iterable[T]], most: int) -> list[T]:
    counts = Counter(each for group in groups for each in dict.fromkeys(group))
    return [each for each, count in counts.most_common(most) if count >= RECURRING]


def _indicators(groups: Sequence[Iterable[T]], names: list[T]) -> np.ndarray:
    columns = {name: column for column, name in enumerate(names)}
    matrix = np.zeros((len(groups), len(names)), np.float32)
    for row, group in zip(matrix, groups, strict=True):
        row[[columns[name] for name in group if name in columns]] = 1
    return matrix


def _attraction(has: np.ndarray, says: np.ndarray) -> np.ndarray:
    """The G statistic of each pair of columns, or 0 where they meet no more often than by chance."""
    total, both, left, right = len(has), has.T @ says, has.sum(0)[:, None], says.sum(0)

    def entropy(*counts: np.ndarray) -> np.ndarray:
        return np.log(total) * total - sum(count * np.log(count.clip(1)) for count in counts)

    joint = entropy(both, left - both, right - both, total - left - right + both)
    return 2 * (entropy(left, total - left) + entropy(right, total - right) - joint) * (both * total > left * right)


class FactCounter:
    """Learning is the slow part, so one counter serves every system that is scored on a corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.sample = corpus.select((corpus.text_lengths > 0).nonzero()[0]).sample(SAMPLE)
        examples = [(table, self.sample.text(at)) for at, table in enumerate(self.sample.tables())]
        readings = [read(*example) for example in examples]
        uses = Counter((fact.field, fact.value) for each in readings for fact in each.facts)
        quotes = Counter((fact.field, fact.value) for each in readings for fact in each.quoted)
        self.recurring = {value for value, count in uses.items() if count >= RECURRING}
        # A cell's "no" is in a text by chance.
        self.unquoted = {value for value in self.recurring if quotes[value] < USUALLY * uses[value]}
        readings = [read(*example, self.unquoted) for example in examples]
        self.cues = learn_cues(readings)
        said: dict[Hashable, list[bool]] = defaultdict(list)
        for reading in readings:
            for fact in reading.facts:
                said[self._kind(fact)].append(self._says(reading, fact))
        self.wanted = {kind for kind, each in said.items() if sum(each) >= USUALLY * (len(each) + 1)}

    def _kind(self, fact: Fact) -> Hashable:
        """What decides how often references say it: its value if that recurs, or else its place in its cell."""
        return fact.field, fact.value if (fact.field, fact.value) in self.recurring else min(fact.item, LAST_ITEM)

    def _says(self, reading: Reading, fact: Fact) -> bool:
        own = values_of([fact])
        return fact in reading.quoted or any(not self.cues[cue].isdisjoint(own) for cue in self._cues_in(reading))

    def _cues_in(self, reading: Reading) -> Iterable[Cue]:
        return filter(self.cues.__contains__, reading.cues)

    def __call__(self, predictions: Sequence[str], references: References) -> dict[str, float]:
        """In percent. The first two are of the values that the references usually say."""
        written = list(map(self._tokens, predictions))
        factual = set(fact_words(self.sample, list({token for tokens in written for token in tokens})))
        counts = [
            self._count(tokens, self.corpus.table(example), factual)
            for tokens, example in zip(written, references.examples.tolist(), strict=True)
        ]
        values = max(sum(each.values for each in counts), 1)
        return {
            "omitted_values": 100 * sum(each.omitted for each in counts) / values,
            "unsupported_values": 100 * sum(each.unsupported for each in counts) / values,
            "clean_rows": 100 * sum(1 for each in counts if not (each.omitted or each.unsupported)) / len(counts),
        }

    def _tokens(self, text: str) -> list[str]:
        return list(filter(None, text.split(" "))) if self.corpus.pretokenized else tokenize(text)

    def _count(self, tokens: list[str], table: list[Record], factual: set[str]) -> Count:
        reading = read(table, tokens, self.unquoted)
        wanted = [fact for fact in reading.facts if self._kind(fact) in self.wanted]
        supported, own = supported_forms(table), values_of(reading.facts)
        supported.update(word for cue in self._cues_in(reading) if not self.cues[cue].isdisjoint(own) for word in cue)
        is_false = [token in factual and form_of(token) not in supported for token in tokens]
        for cue in self._cues_in(reading):
            is_false[reading.cues[cue]] |= self.cues[cue].isdisjoint(own) and not supported.issuperset(cue)
        unsupported = unsupported_spans(tokens, Trace([], is_false))
        return Count(len(wanted), sum(not self._says(reading, fact) for fact in wanted), len(unsupported))
