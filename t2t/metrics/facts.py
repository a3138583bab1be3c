"""What texts leave out and make up. It is learned from the references, and owes nothing to any model.

A text says a value by quoting it, or by a cue: a word or a pair of words that references use only for such values.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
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
UNMARKED = 0.1  # of a negated value's references may have none of its usual negations
REACH = 10  # tokens from a negation to its cue
ANY = ""  # in place of a value

Value = tuple[str, str]  # a field and one of its values
Cue = tuple[str, ...]
T = TypeVar("T", Value, Cue)


class Reading(NamedTuple):
    forms: list[str]
    facts: list[Fact]
    quoted: set[Fact]
    taken: set[int]  # the places of the quotes' tokens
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
    return Reading(text.forms, facts, quoted, taken, cues)


def values_of(facts: Iterable[Fact]) -> list[Value]:
    return [(fact.field, value) for fact in facts for value in (ANY, fact.value)]


def learn_cues(readings: Sequence[Reading]) -> Iterator[tuple[Cue, set[Value]]]:
    """Each goes to the unquoted value that attracts it most, and to its field's other values that share it."""
    unquoted = [values_of(fact for fact in each.facts if fact not in each.quoted) for each in readings]
    found = [each.cues for each in readings]
    values, cues = _commonest(unquoted, MOST_VALUES), _commonest(found, MOST_CUES)
    has, says = _indicators(unquoted, values), _indicators(found, cues)
    in_row = _indicators([values_of(each.facts) for each in readings], values)
    attraction, rates = _attraction(has, says), has.T @ says / has.sum(0)[:, None]
    for cue in np.flatnonzero(attraction.max(0, initial=0) > SIGNIFICANT).tolist():
        best = int(attraction[:, cue].argmax())
        field, name = values[best]
        sharing = np.flatnonzero(rates[:, cue] >= SYNONYMOUS * rates[best, cue]).tolist()
        owners = [best, *(at for at in sharing if values[at][0] == field and ANY not in (name, values[at][1]))]
        misplaced = says[~in_row[:, owners].any(1), cue]
        if len(misplaced) and misplaced.sum() <= SLIPS * says[:, cue].sum():
            yield cues[cue], {values[owner] for owner in owners}


def learn_negations(contexts: list[set[Cue]], has: np.ndarray) -> set[Cue]:
    """The words of which nearly all the contexts of one value have one, unlike its rival's. Empty if there are none."""
    words = _commonest(list(map(sorted, contexts)), MOST_CUES)
    says = _indicators(contexts, words)
    found: list[int] = []
    while has[left := ~says[:, found].any(1)].sum() > UNMARKED * has.sum():
        attraction = _attraction(has[left, None], says[left])
        if attraction.max(initial=0) < SIGNIFICANT:
            return set()
        found.append(int(attraction.argmax()))
    return {words[word] for word in found}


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
        self.cues = dict(learn_cues(readings))
        self.negations = dict(self._negations(readings))
        said: dict[Hashable, list[bool]] = defaultdict(list)
        for reading in readings:
            for fact in reading.facts:
                said[self._kind(fact)].append(self._says(reading, fact))
        self.wanted = {kind for kind, each in said.items() if sum(each) >= USUALLY * (len(each) + 1)}

    def _kind(self, fact: Fact) -> Hashable:
        """What decides how often references say it: its value if that recurs, or else its place in its cell."""
        return fact.field, fact.value if (fact.field, fact.value) in self.recurring else min(fact.item, LAST_ITEM)

    def _says(self, reading: Reading, fact: Fact) -> bool:
        """Most of a value's words are as good as a quote, since a date or a name may be given in another order."""
        own, words = values_of([fact]), list(filter(is_word, fact.forms))
        is_loose = len(words) > 1 and 2 * sum((word,) in reading.cues for word in words) > len(words)
        is_cued = any(not self.cues[cue].isdisjoint(own) for cue in self._cues_in(reading))
        return fact in reading.quoted or is_loose or is_cued

    def _context(self, reading: Reading, field: str) -> set[Cue]:
        """The words that lead up to a field's cues, with those."""
        places = (reading.cues[cue] for cue in self._cues_in(reading) if next(iter(self.cues[cue]))[0] == field)
        return {(form,) for place in places for form in reading.forms[max(place - REACH, 0) : place + 1]}

    def _negations(self, readings: list[Reading]) -> Iterator[tuple[Value, set[Cue]]]:
        """For fields of two values, such as yes and no, that have the same cues."""
        for field, name in self.unquoted:
            if sum(other == field for other, _ in self.recurring) == 2:
                pairs = [
                    (x.value, self._context(each, field)) for each in readings for x in each.facts if x.field == field
                ]
                has = np.array([value == name for value, context in pairs if context], np.float32)
                if found := learn_negations([context for _, context in pairs if context], has):
                    yield (field, name), found

    def _lacks_negation(self, reading: Reading, fact: Fact) -> bool:
        needed = self.negations.get((fact.field, fact.value))
        return needed is not None and needed.isdisjoint(self._context(reading, fact.field))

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
        is_false = [
            token in factual and form_of(token) not in supported and place not in reading.taken
            for place, token in enumerate(tokens)
        ]
        for cue in self._cues_in(reading):
            is_false[reading.cues[cue]] |= self.cues[cue].isdisjoint(own) and not supported.issuperset(cue)
        said = [fact for fact in wanted if self._says(reading, fact)]
        reversals = sum(self._lacks_negation(reading, fact) for fact in said)
        unsupported = len(unsupported_spans(tokens, Trace([], is_false))) + reversals
        return Count(len(wanted), len(wanted) - len(said), unsupported)
