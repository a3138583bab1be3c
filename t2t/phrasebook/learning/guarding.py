"""The one learner of guards. It serves every choice between wordings, saying nothing included.

A guard is scored by its description length: the bits to state it, and then to say which texts have the wording. Every
guard that does about as well as the best is kept, and wording is used only where they all agree.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from t2t.phrasebook.guards import Conjunction, Guard, Operand, Test
from t2t.phrasebook.learning.constants import ALWAYS, EXCEPTION, MANY_VALUES, MARGIN, MOSTLY
from t2t.phrasebook.learning.features import Candidate, Feature, features_of, fixed_tests, word_tests
from t2t.phrasebook.learning.symbols import Rows, Symbols, indices_of, is_few, rows_of
from t2t.phrasebook.logic import conjoined
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row, Speller

Bounds = tuple[Conjunction, Conjunction]  # a candidate's `sure` and `possible`
Proposal = tuple[float, Rows, Callable[[], Bounds]]  # a candidate whose tests are spelled out only if it scores well


class Explanation(NamedTuple):
    """Of why some texts have a wording, and others that could have it do not."""

    rivals: list[Candidate]  # the best first
    gain: float  # in bits, over having no guard
    uses: Rows
    population: Rows

    @property
    def is_significant(self) -> bool:
        return self.gain > MARGIN

    @property
    def is_exact(self) -> bool:
        """Whether the texts have the wording just where the best guard holds, but for slips."""
        inside = self.rivals[0].rows & self.population if self.rivals else 0
        return is_few((inside ^ self.uses).bit_count(), self.uses.bit_count()) and bool(inside)

    @property
    def is_sure(self) -> bool:
        return self.is_significant and self.is_exact

    @property
    def fields(self) -> list[str]:
        return self.rivals[0].fields if self.rivals else []

    @property
    def when(self) -> Guard:
        """The rows on which all the rivals hold."""
        return conjoined((each.sure,) for each in self.rivals)

    @property
    def maybe(self) -> Guard:
        """The rows on which one may."""
        return tuple(dict.fromkeys(each.possible for each in self.rivals))


@functools.lru_cache(1 << 16)
def bits_to_choose(count: int, total: int) -> float:
    return (math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)) / math.log(2)


@functools.lru_cache(1 << 16)
def _bits_of_texts(uses: int, inside: int, exceptions: int, outside: int) -> float:
    """Where a guard holds, the wording is always used or at some rate. Elsewhere each use is an exception."""
    misses = inside - uses
    rule_or_rate = min(EXCEPTION * min(misses, uses), math.log2(inside + 1))
    return bits_to_choose(uses, inside) + rule_or_rate + bits_to_choose(exceptions, outside) + EXCEPTION * exceptions


class GuardLearner:
    def __init__(
        self, rows: Sequence[Row], quoted: Collection[Slot], columns: Collection[str], speller: Speller
    ) -> None:
        """Guards ask only of `columns`, and of what the texts quote."""
        self.everything: Rows = (1 << len(rows)) - 1
        self.features = features_of(rows, quoted, speller)
        self.quoted = {slot.field for slot in quoted}
        self.naming_bits = math.log2(max(sum(not slot.functions for slot in self.features), 2))
        askable = {x: each for x, each in self.features.items() if x.field in columns or x.field in self.quoted}
        self.fixed = list(fixed_tests(rows, askable, speller))
        self.by_word: dict[object, list[Candidate]] = defaultdict(list)
        self.by_row: dict[int, list[Candidate]] = defaultdict(list)  # the tests of words that it passes
        for each in word_tests(rows, askable):
            self.by_word[each.sure[0].operands[0]].append(each)
            feature = self.features[each.sure[0].slot]
            if each.rows in (self.everything, feature.by_key[feature.keys[each.rows.bit_length() - 1]]):
                continue  # a set of values says as much
            for index in indices_of(each.rows):
                self.by_row[index].append(each)
            if not is_few(each.rows.bit_count() - 1, len(rows)):
                lacks = (each.sure[0].opposite,)
                self.fixed.append(Candidate(each.bits + 1, self.everything & ~each.rows, lacks, lacks))
        self.features_by_row: dict[int, list[Feature]] = defaultdict(list)
        for slot, feature in askable.items():
            is_grammar = slot.functions[-1:] in (("plural",), ("rank",), ("item:-1",)) and slot.functions[0] != "date:d"
            for index in () if is_grammar else feature.keys:  # a number's class bears only on the words beside it
                self.features_by_row[index].append(feature)
        self._filling = functools.cache(lambda slot: self._rows_filling(slot, rows, speller))

    def _rows_filling(self, slot: Slot, rows: Sequence[Row], speller: Speller) -> Rows:
        cells = self.features[Slot(slot.field)].by_key.values()
        if slot.others:
            return rows_of(index for index, row in enumerate(rows) if speller.spelled(slot, row))
        return sum(own for own in cells if speller.spelled(slot._replace(form=""), rows[own.bit_length() - 1]))

    def having(self, forms: Iterable[str]) -> list[Candidate]:
        """A cell that has a word itself is the likeliest reason for it."""
        return [each._replace(bits=0) for form in forms for each in self.by_word.get(form, ())]

    def filling(self, wordings: Iterable[Symbols]) -> Rows:
        """The rows that can fill the slots which all these have."""
        shared = set.intersection(*({each.slot for each in symbols if each.slot} for symbols in wordings))
        return functools.reduce(int.__and__, map(self._filling, shared), self.everything)

    def explain(
        self,
        uses: Rows,
        population: Rows | None = None,
        likely: Collection[Slot] = (),
        extra: Sequence[Candidate] = (),
        only_likely: bool = False,
    ) -> Explanation:
        """`likely` are features that are quick to name, as a column is whose name is the wording."""
        population = self.everything if population is None else population
        uses &= population
        count, total = uses.bit_count(), population.bit_count()
        unguarded = _bits_of_texts(count, total, 0, 0)

        def length(bits: float, rows: Rows) -> float:
            kept, inside = (rows & uses).bit_count(), (rows & population).bit_count()
            is_guard = count - kept <= most_exceptions(count) and inside < total
            return bits + _bits_of_texts(kept, inside, count - kept, total - inside) if is_guard else math.inf

        def found(proposals: Iterable[Proposal], limit: float) -> list[tuple[float, Candidate]]:
            scored = ((length(bits, rows), bits, rows, tests) for bits, rows, tests in proposals)
            kept = ((own, Candidate(bits, rows, *tests())) for own, bits, rows, tests in scored if own < limit)
            return sorted(kept, key=lambda pair: pair[0])

        proposals = self._proposals(uses, population, likely, only_likely) if 0 < count < total else ()
        guards = found(itertools.chain(map(_proposal, extra), proposals), unguarded + 2 * MARGIN)
        for _, first in guards[: 0 if only_likely else 2]:
            if (inside := first.rows & population) & ~uses and first.bits + 2 < guards[0][0]:
                seconds = self._proposals(uses & inside, inside, likely, only=count < 3)
                both = (
                    (first.bits + bits + 1, first.rows & rows, partial(_joined, first, tests))
                    for bits, rows, tests in seconds
                    if inside & ~rows
                )
                guards += (
                    x for x in found(both, guards[0][0] + MARGIN) if x[1].fields[1:] and x[1].rows != guards[0][1].rows
                )
        guards.sort(key=lambda pair: pair[0])
        best = guards[0][0] if guards else math.inf
        rivals = [each for bits, each in guards if bits <= best + MARGIN]
        if rivals and rivals[0].sure[0].slot.functions[-1:] == ("plural",):  # the language knows how its numbers group
            rivals = [each for each in rivals if each is rivals[0] or each.fields != rivals[0].fields]
        return Explanation(rivals, unguarded - best, uses, population)

    def _proposals(self, uses: Rows, population: Rows, likely: Collection[Slot], only: bool) -> Iterator[Proposal]:
        if only and not likely:
            return
        firsts = list(itertools.islice(indices_of(uses), 3))  # a guard holds for nearly every use, so for one of these
        among_likely = math.log2(len({each.field for each in likely}) or 1)

        def naming(slot: Slot) -> float:
            return among_likely if slot in likely else self.naming_bits + bool(slot.functions) * MARGIN

        fewest = uses.bit_count() - most_exceptions(uses.bit_count())
        words = {id(each): each for index in firsts for each in self.by_row[index]}.values()
        for each in (each for each in (*self.fixed, *words) if (uses & each.rows).bit_count() >= fewest):
            if not only or each.sure[0].slot in likely:
                yield _proposal(each, naming(each.sure[0].slot))
        features = [self.features[slot] for slot in sorted(likely) if slot in self.features]
        features += () if only else (each for index in firsts for each in self.features_by_row[index])
        for feature in dict.fromkeys(features):
            own = (
                *_sets(feature, uses, population, feature.slot.field in self.quoted),
                *_ranges(feature, uses, population),
            )
            yield from ((bits + naming(feature.slot), rows, tests) for bits, rows, tests in own)


def most_exceptions(uses: int) -> int:
    """Writers of a crowd misstate about one fact in ten."""
    return uses // 8 + (uses > 4)


def _proposal(candidate: Candidate, more_bits: float = 0) -> Proposal:
    return candidate.bits + more_bits, candidate.rows, lambda: (candidate.sure, candidate.possible)


def _joined(first: Candidate, tests: Callable[[], Bounds]) -> Bounds:
    sure, possible = tests()
    return first.sure + sure, first.possible + possible


def _sets(feature: Feature, uses: Rows, population: Rows, is_open: bool) -> Iterator[Proposal]:
    """Of the values that have the wording, with or without those that seldom do. A quoted cell `is_open` to more."""
    if len(feature.by_key) > max(ALWAYS * len(feature.keys), 3) and uses.bit_count() > 1:
        return
    present = {key: own for key, rows in feature.by_key.items() if (own := rows & population)}
    blank = population & ~feature.filled
    rates = {key: (rows & uses).bit_count() / rows.bit_count() for key, rows in present.items() if rows & uses}
    ranked = sorted(rates, key=rates.__getitem__, reverse=True)
    has_blank = 2 * (blank & uses).bit_count() > blank.bit_count()

    def tests(kept: list[Operand]) -> Bounds:
        others = present.keys() - kept
        among, beside = (tuple(sorted(map(feature.typed.__getitem__, keys), key=str)) for keys in (kept, others))
        rest = (Test(feature.slot, "is filled"),) * (bool(blank) and not has_blank)
        rest += (Test(feature.slot, "!=", beside),) * bool(others)
        # A new value of a category may belong on either side. A new name or number is like the many others.
        is_category = not feature.numeric and len(present) <= MOSTLY * max(population.bit_count(), MANY_VALUES)
        is_rest = not is_category and len(kept) > len(others) > 0 and any(present[x] & ~feature.numeric for x in others)
        sure = rest if has_blank or is_rest else (Test(feature.slot, "=", among),)
        return sure, rest if is_category else sure

    for count in range(len(ranked), 0, -1):
        if count < len(ranked) and (rates[ranked[count]] == rates[ranked[count - 1]] or rates[ranked[count]] > 0.5):
            continue
        if count == len(present) and (is_open or has_blank or not (feature.recurs or count == 1)):
            continue
        rows = sum(map(feature.by_key.__getitem__, ranked[:count]))
        size, total = count + has_blank, len(present) + bool(blank)
        bits = 1 + 2 * math.log2(max(min(size, total - size), 1)) + bits_to_choose(size, total)
        # Numbers are ordered, so a range is the likelier rule.
        is_ordered = not rows & ~feature.numeric and bool(count == len(present) or population & feature.numeric & ~rows)
        yield bits + (MARGIN + 1) * is_ordered, rows | blank * has_blank, partial(tests, ranked[:count])


def _ranges(feature: Feature, uses: Rows, population: Rows) -> Iterator[Proposal]:
    amounts = [(amount, rows) for amount, rows in feature.amounts if rows & population]
    used = [index for index, (_, rows) in enumerate(amounts) if rows & uses]
    below = list(itertools.accumulate((rows for _, rows in amounts), initial=0))
    ends = 1 + (len(used) > 3)  # the outermost use may be a slip

    def tests(low: int, high: int) -> Bounds:
        sides = [(">=", low, ">", low - 1)] * (low > 0) + [("<=", high, "<", high + 1)] * (high < len(amounts) - 1)
        is_one = low == high and isinstance(feature.keys[amounts[low][1].bit_length() - 1], Decimal)
        sure = [("=", low)] if is_one else [side[:2] for side in sides]
        narrowest, widest = (
            tuple(Test(feature.slot, x, (amounts[at][0],)) for x, at in own)
            for own in (sure, [side[2:] for side in sides])
        )
        return narrowest, widest

    for low, high in itertools.product({0, *used[:ends]}, {len(amounts) - 1, *used[-ends:]}) if used else ():
        if sides := (low > 0) + (high < len(amounts) - 1):
            yield 1 + sides * math.log2(len(amounts)), below[high + 1] - below[low], partial(tests, low, high)
