"""Pairs of words that stand in the same place, and that a row's cell chooses between: `er` and `sie`, or `hecho` and
`hecha` by its noun, and `author` and `authors` by the length of its list."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from t2t.planning.facts import SHORTEST_STEM, ending_between
from t2t.planning.language import Language
from t2t.planning.templates import Symbols, Template, forms_of, slots_in

CHANCE = math.log(0.01)  # that the cell keeps two mere paraphrases apart


class Use(NamedTuple):
    sort: str  # `stem`; a function word `before` a slot or `after` a word; or a value's `ending`
    place: str
    word: str


Pair = tuple[Use, Use]


class Twins(NamedTuple):
    chance: float  # its logarithm
    uses: Pair
    values: tuple[set[str], set[str]]


class Rivals:
    """The pairs that could be twins, and the rows that have each use."""

    def __init__(self, templates: Sequence[Template], language: Language) -> None:
        self.language = language
        self.verbs = language.verbs | language.plurals
        self.rows: dict[Use, set[int]] = defaultdict(set)
        self.neighbours: dict[str, set[str]] = defaultdict(set)
        endings: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for row, template in enumerate(templates):
            for symbols in (sentence.symbols for sentence in template.sentences):
                for use in self._uses(symbols):
                    self.rows[use].add(row)
                for _, context, quoted in slots_in(symbols, language):
                    added = quoted.ending.partition(">")[2]
                    endings[f"{quoted.cell.field} {context}", quoted.cell.value][f"-{added}"].add(row)
        for (place, _), own in endings.items():
            for ending in own if len(own) > 1 else ():  # a value that never changes shows nothing
                self.rows[Use("ending", place, ending)] |= own[ending]
        places = (uses for _, uses in itertools.groupby(sorted(self.rows), lambda use: use[:2]))
        self.pairs = [pair for uses in places for pair in itertools.combinations(uses, 2) if self._are_alike(*pair)]

    def _uses(self, symbols: Symbols) -> Iterator[Use]:
        for index, (before, form, after) in enumerate(zip(*_shifted(forms_of(symbols)), strict=False)):
            if form.isalpha() and (form in self.verbs or form not in self.language.function_words):
                self.neighbours[form] |= {f"<{before}", f">{after}"}
                yield Use("stem", form[:SHORTEST_STEM], form)
            if self.language.may_agree(form):
                following = itertools.takewhile(lambda each: each.quoted, symbols[index + 1 :])
                slots = [each.quoted for each in following if each.quoted]
                if not slots or form in self.verbs:
                    yield Use("after", before, form)
                elif not slots[0].elided:
                    yield from (Use("before", slot.cell.field, form) for slot in slots)

    def _are_alike(self, first: Use, second: Use) -> bool:
        if first.sort == "stem":
            is_inflected = ending_between(first.word, second.word) or ending_between(second.word, first.word)
            return bool(is_inflected and self.neighbours[first.word] & self.neighbours[second.word])
        verbs = self.verbs & {first.word, second.word}
        differ_in_number = bool(verbs & self.language.plurals) or verbs <= self.language.copulas
        return not verbs or (len(verbs) == 2 and differ_in_number)

    def count(self, pair: Pair) -> int:
        return sum(len(self.rows[use]) for use in pair)

    def twins(self, values: Sequence[str], pairs: Iterable[Pair]) -> Iterator[Twins]:
        """Those whose uses share no value. `values` has one for each row, or an empty one."""
        for pair in pairs:
            first, second = (Counter(filter(None, map(values.__getitem__, self.rows[use]))) for use in pair)
            if first and second and first.keys().isdisjoint(second):
                share = first.total() / (first.total() + second.total())
                chances = (share**count + (1 - share) ** count for count in (first + second).values())
                yield Twins(sum(math.log(max(each, 1e-99)) for each in chances), pair, (set(first), set(second)))


def _shifted(forms: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return ("", *forms), forms, (*forms[1:], "")
