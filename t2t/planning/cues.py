"""Which words each fact brings into a text, learned by expectation-maximisation.

A word's expected count in a text is a sum of rates: one from the null source, which explains glue, and one from each
source that the row has. A fact is two sources, its field and its value, so `friendly` can belong to a field and `not`
to one of that field's values. Pairs of neighbouring words count as words too.
"""

import functools
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from t2t.data.field_names import name_words
from t2t.planning.association import attraction
from t2t.planning.facts import MOST_ADDED, SHORTEST_STEM

NULL = ""
MOST_SOURCES, MOST_WORDS = 500, 4000
ROUNDS = 30
SIGNIFICANT = 10.0  # the G statistic at which a source and a word may be linked at all
DISCOUNT = 0.5  # uses taken from each link in each round, so that what glue explains as well goes to glue
OWNED = 0.15  # a source owns a word if it has this share of the word's highest rate
SLIPS = 0.12  # the share of an owned word's uses that may be out of place
MOST_OWNERS = 3
BOUND = 0.9  # a word goes with another if this share of its uses do


@dataclass
class Cues:
    rates: dict[str, dict[str, float]]  # word -> source -> expected uses in a text
    owned: list[str]  # the words that texts hardly ever use out of place

    def __post_init__(self) -> None:
        self.owners = {word: _owners(self.rates[word]) for word in self.owned}
        self.owning_fields = {word: set(map(field_of, sources)) for word, sources in self.owners.items()}
        self.of_source: dict[str, set[str]] = defaultdict(set)  # the cues that can stand for it
        for word, rates in self.rates.items():
            for source in rates:
                self.of_source[source].add(word)
        for source, word in self._companions():
            self.of_source[source].discard(word)

    def _companions(self) -> Iterator[tuple[str, str]]:
        """Words that a source has only beside a more telling one. `computing` does not say `business computing`."""
        for pair, rates in self.rates.items():
            for word, other in itertools.permutations(pair.split(" "), 2):
                for source, together in rates.items():
                    own, others = (self.rates.get(each, {}).get(source, 0) for each in (word, other))
                    if own < BOUND * others and together >= BOUND * own:
                        yield source, word

    def rate(self, word: str, sources: set[str]) -> float:
        rates = self.rates[word]
        return rates[NULL] + sum(map(rates.__getitem__, sorted(rates.keys() & sources)))

    def is_out_of_place(self, word: str, sources: Collection[str]) -> bool:
        return word in self.owners and self.owners[word].isdisjoint(sources)

    def has_anothers_word(self, pair: str, field: str) -> bool:
        """`has parking` shows that there is no pool to name first, but it does not say so."""
        owners = [self.owning_fields[word] for word in pair.split(" ") if word in self.owning_fields]
        return bool(owners) and not any(field in own for own in owners)

    def belongs(self, word: str, sources: Collection[str]) -> bool:
        """Whether it is these sources' own wording, more than it is glue."""
        if word not in self.rates or _owners(self.rates[word]).isdisjoint(sources):
            return False
        return word in self.owners or self.rate(word, set(sources)) > 2 * self.rates[word][NULL]


def _owners(rates: dict[str, float]) -> set[str]:
    least = OWNED * max(rates.values())
    return {source for source, rate in rates.items() if rate >= least}


def field_of(source: str) -> str:
    return source.partition("\n")[0]


@functools.lru_cache(1 << 16)
def is_in_name(word: str, field: str) -> bool:
    """A long word may be part of a name that is written without spaces."""
    return word in name_words(field) if len(word) < 5 else word in field.casefold()


@functools.lru_cache(1 << 14)
def has_stem_of(form: str, field: str) -> bool:
    """As `rated` has of `rating`."""
    stems = ((len(os.path.commonprefix([form, name])), name) for name in name_words(field))  # noqa: RUF071
    return any(stem >= max(SHORTEST_STEM, len(form) - 2, len(name) - MOST_ADDED) for stem, name in stems)


def learn_cues(sources: Sequence[Collection[str]], words: Sequence[Collection[str]]) -> Cues:
    """From each text's sources and words."""
    source_names = _commonest(sources, MOST_SOURCES)
    word_names = _commonest(words, MOST_WORDS)
    has = _indicators(sources, source_names)
    says = _indicators(words, word_names)
    named = np.zeros((len(source_names), len(word_names)), bool)
    for row, source in zip(named, source_names, strict=True):
        if source == field_of(source):
            row[:] = [len(word) > 2 and is_in_name(word, source) for word in word_names]

    association = attraction(has, says)
    is_everywhere = has.mean(0)[:, None] > 0.95  # then only its name can tell a field's words from glue
    allowed = (association > SIGNIFICANT) | (named & ((association > 2) | is_everywhere))
    linked = np.flatnonzero(allowed.any(0))
    says = says[:, linked]
    allowed = allowed[:, linked]
    named = named[:, linked]
    null, rates = _maximise(has, says, allowed, named)
    # A weak source of a word hides behind its strong ones, and shows among the texts that they leave unexplained.
    for column, word_rates in enumerate(rates.T):
        unexplained = has @ word_rates < 0.1
        hidden = attraction(has[unexplained], says[unexplained, column, None])[:, 0] > SIGNIFICANT - 3
        allowed[hidden, column] = True
    null, rates = _maximise(has, says, allowed, named)

    learned = {}
    for column, word in enumerate(linked.tolist()):
        owners = np.flatnonzero(rates[:, column] > 0.25 * null[column] + 0.002)
        if len(owners):
            own = {source_names[owner]: round(float(rates[owner, column]), 4) for owner in owners}
            learned[word_names[word]] = own | {NULL: round(float(null[column]), 4)}
    return Cues(learned, _owned(learned, sources, words))


def _is_one_values_phrase(rates: dict[str, float]) -> bool:
    """Like `is waterproof`, whose words alone say neither yes nor no."""
    source, *others = _owners(rates)
    return not others and "\n~" in source and rates[source] >= 0.6 and sum(rates.values()) < 1.02 * rates[source]


def _owned(
    rates: dict[str, dict[str, float]], sources: Sequence[Collection[str]], words: Sequence[Collection[str]]
) -> list[str]:
    """A word of many fields, or of those that nearly every row has, is glue after all."""
    owners = {word: _owners(own) for word, own in rates.items() if " " not in word or _is_one_values_phrase(own)}
    uses: Counter[str] = Counter()
    slips: Counter[str] = Counter()
    for present, said in zip(sources, words, strict=True):
        known = [word for word in dict.fromkeys(said) if word in owners]
        uses.update(known)
        slips.update(word for word in known if owners[word].isdisjoint(present))

    def is_owned(word: str) -> bool:
        fields = set(map(field_of, owners[word]))
        if NULL in fields or len(fields) > MOST_OWNERS or slips[word] > SLIPS * uses[word]:
            return False
        rows = sources[:500]
        return len(fields) == 1 or sum(1 for present in rows if owners[word].isdisjoint(present)) > 0.3 * len(rows)

    return list(filter(is_owned, uses))


def _commonest(groups: Iterable[Collection[str]], most: int) -> list[str]:
    counts = Counter(name for group in groups for name in dict.fromkeys(group))
    return [name for name, count in counts.most_common(most) if count > 1]


def _indicators(groups: Sequence[Collection[str]], names: list[str]) -> np.ndarray:
    columns = {name: column for column, name in enumerate(names)}
    matrix = np.zeros((len(groups), len(names)), np.float32)
    for row, group in zip(matrix, groups, strict=True):
        row[[columns[name] for name in group if name in columns]] = 1
    return matrix


def _maximise(
    has: np.ndarray, says: np.ndarray, allowed: np.ndarray, named: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The null source's rates, and the others' as `[sources, words]`. A word in a field's name leans to that field."""
    leaning = np.where(named, 1.5, 1).astype(np.float32)
    null = says.mean(0) / 2
    rates = np.where(allowed, null, 0).astype(np.float32)
    for _ in range(ROUNDS):
        pulls = rates * leaning
        shares = says / (null + has @ pulls)
        rates = np.maximum(pulls * (has.T @ shares) - DISCOUNT, 0) / has.sum(0)[:, None]
        null = np.maximum(null * shares.mean(0), 1e-8)  # which keeps denormals out
    return null, rates
