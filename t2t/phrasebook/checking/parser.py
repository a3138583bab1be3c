"""The exact parser: how a text derives from the phrasebook and its row, if it does."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from t2t.data.markup import TAGS
from t2t.phrasebook.notation import Piece, Place, Slot, pieces_of
from t2t.phrasebook.values import Row, Tokens, joints_of
from t2t.phrasebook.words import words_in
from t2t.phrasebook.writing.derivation import facts_of
from t2t.phrasebook.writing.grammar import Grammar, phrase_of
from t2t.phrasebook.writing.planner import Cells, Plan, row_of

Forms = tuple[str, ...]
Symbol = Forms | Slot | str  # a line's own words, a slot, or the kind of a place

# What a reading costs for each thing in it that its row does not give. The cheapest reading is taken.
UNSUITED, OTHER_VALUE, NEW_VALUE = 2, 3, 7
UNREAD = 20  # a sentence. So a line is not read into one that differs from it in nearly everything.
BOILERPLATE = -1  # in place of a rule


class Quote(NamedTuple):
    """The words in a slot."""

    slot: Slot
    start: int  # among the text's forms
    stop: int
    cost: int = 0


class Phrase(NamedTuple):
    """A line in a text. A sentence is one too."""

    rule: int
    start: int = 0
    stop: int = 0
    cost: int = 0
    quotes: tuple[Quote, ...] = ()
    places: tuple[tuple["Phrase", ...], ...] = ()

    def walk(self) -> list["Phrase"]:
        """Itself and every phrase in it, from left to right."""
        found = [self]
        for place in self.places:
            for phrase in place:
                found += phrase.walk()
        return found

    @property
    def rules(self) -> tuple[int, ...]:
        return tuple([each.rule for each in self.walk() if each.rule != BOILERPLATE])


OtherValues = Callable[[Slot, Forms, int], Iterable[Quote]]  # given the row's own value, and where the slot begins


class Parser:
    """Letter case, spaces, tags, and `a` against `an` make no difference to it."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.forms = functools.lru_cache(1 << 14)(self._forms)
        self.suiting = functools.lru_cache(1 << 12)(self._suiting)
        self.symbols = [self._symbols(rule.pieces) if rule.line else [] for rule in grammar.rules]
        self.boilerplate = [self._symbols(pieces_of(x.boilerplate)) for x in grammar.book.parts if x.boilerplate]
        self.needs = [{grammar.conditions[each] for each in own} for own in grammar.needs]
        self.joints = {
            name: tuple(map(self.forms, joints_of(kind.join)))
            for name, kind in grammar.book.phrases.items()
            if kind.join
        }
        self.facts = [frozenset(facts_of([rule], grammar)) for rule in range(len(grammar.rules))]
        slots = (each for own in (*self.symbols, *self.boilerplate) for each in own if isinstance(each, Slot))
        self.named = {slot: (slot.field, *slot.others) for slot in slots}  # the columns that each takes
        self._value_of = functools.lru_cache(1 << 16)(self._spelled)
        kinds = {phrase_of(name): name for name in grammar.book.phrases}
        self.kinds = [kinds.get(rule.head) for rule in grammar.rules]
        self.rules: dict[str | None, list[int]] = defaultdict(list)  # by kind, or None for the sentences
        self.by_first: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)  # and by any first word
        for index, rule in enumerate(grammar.rules):
            if rule.line:
                first = next(iter(self.symbols[index]), None)
                self.rules[self.kinds[index]].append(index)
                self.by_first[self.kinds[index], first[0] if type(first) is tuple else None].append(index)

    def _forms(self, text: str) -> Forms:
        forms = (word.form for word in words_in(text, self.grammar.language))
        return tuple(form for form in forms if form not in TAGS and form != "\n")

    def _symbols(self, pieces: list[Piece]) -> list[Symbol]:
        found = (self.forms(x) if isinstance(x, str) else x.kind if isinstance(x, Place) else x for x in pieces)
        return list(filter(None, found))

    def _suiting(self, plan: Plan) -> frozenset[int]:
        met = {index for step in plan for index in step.met}
        return frozenset(rule for rule, needs in enumerate(self.needs) if needs <= met)

    def _spelled(self, slot: Slot, *cells: Tokens | None) -> Forms | None:
        row = {name: cell for name, cell in zip(self.named[slot], cells, strict=True) if cell}
        words = self.grammar.speller.joined(slot, row)
        return None if words is None else self._forms(words)

    def value(self, slot: Slot, row: Row) -> Forms | None:
        return self._value_of(slot, *map(row.get, self.named[slot]))

    def said(self, rules: Iterable[int]) -> frozenset[str]:
        return frozenset().union(*map(self.facts.__getitem__, rules))

    def is_opening(self, sentence: Phrase) -> bool:
        book, part = self.grammar.book, None if sentence.rule == BOILERPLATE else self.grammar.rules[sentence.rule].part
        return part is not None and book.parts[part].lines is book.openings

    def derives(self, text: str, cells: Cells, plan: Plan) -> bool:
        """Whether it is sentences that suit the row, and says every fact that is required."""
        sentences = self.parse(self.forms(text), row_of(cells), plan)
        said = self.said(rule for sentence in sentences for rule in sentence.rules)
        return bool(sentences) and all(step.field in said for step in plan if step.is_required)

    def parse(
        self, forms: Forms, row: Row, plan: Plan, breaks: Collection[int] = (), others: OtherValues | None = None
    ) -> list[Phrase]:
        """The text's sentences. Only from one of the `breaks` to the next may words be passed over.

        Given `others`, a slot may hold one of those values, and a line need not suit the row.
        """
        length = len(forms)
        chart = _Chart(self, forms + (".",) * (not self.grammar.book.final_stop), row, plan, others)
        following = dict(itertools.pairwise(sorted(breaks)))
        best: dict[int, tuple[int, list[Phrase]]] = {0: (0, [])}
        for start in (start for start in range(length) if start in best):
            cost, sentences = best[start]
            found = [(min(each.stop, length), each.cost, [each]) for each in chart.sentences(start)]
            found += [(following[start], UNREAD, [])] if start in following else []
            for stop, own_cost, own in found:
                if stop > start and (stop not in best or cost + own_cost < best[stop][0]):
                    best[stop] = cost + own_cost, sentences + own
        return best[length][1] if length in best else []


class _Chart:
    """The cheapest reading of each kind between each two positions of one text."""

    def __init__(self, parser: Parser, forms: Forms, row: Row, plan: Plan, others: OtherValues | None) -> None:
        self.parser = parser
        self.forms = forms
        self.row = row
        self.suiting = parser.suiting(plan)
        self.others = others
        self.found: dict[tuple[str | None, int], list[Phrase]] = {}

    def sentences(self, start: int) -> list[Phrase]:
        constant = (x for symbols in self.parser.boilerplate for x in self._through(BOILERPLATE, symbols, start, 0))
        return [*self._phrases(None, start), *constant]

    def _phrases(self, kind: str | None, start: int) -> list[Phrase]:
        if (known := self.found.get((kind, start))) is not None:
            return known
        self.found[kind, start] = []  # for a line that begins with a place of its own kind
        first, by_first = self.forms[start] if start < len(self.forms) else "", self.parser.by_first
        best: dict[int, Phrase] = {}
        for rule in (*by_first.get((kind, first), ()), *by_first.get((kind, None), ())):
            if rule in self.suiting or self.others:
                cost = 0 if rule in self.suiting else UNSUITED
                for phrase in self._through(rule, self.parser.symbols[rule], start, cost):
                    if phrase.stop not in best or phrase.cost < best[phrase.stop].cost:
                        best[phrase.stop] = phrase
        self.found[kind, start] = list(best.values())
        return self.found[kind, start]

    def _through(self, rule: int, symbols: list[Symbol], start: int, cost: int) -> list[Phrase]:
        if symbols and type(first := symbols[0]) is tuple and self.forms[start : start + len(first)] != first:
            return []  # as for most lines, so it is worth finding early
        reached: dict[int, tuple[int, tuple[Quote, ...], tuple[tuple[Phrase, ...], ...]]] = {start: (cost, (), ())}
        for symbol in symbols:
            before, reached = reached, {}
            for at, (cost, quotes, places) in before.items():
                if isinstance(symbol, Slot):
                    for quote in self._quotes(symbol, at):
                        if cost + quote.cost < reached.get(quote.stop, (UNREAD,))[0]:
                            reached[quote.stop] = cost + quote.cost, (*quotes, quote), places
                elif isinstance(symbol, str):
                    for own_cost, phrases in self._lists(symbol, at):
                        if cost + own_cost < reached.get(phrases[-1].stop, (UNREAD,))[0]:
                            reached[phrases[-1].stop] = cost + own_cost, quotes, (*places, phrases)
                elif self.forms[at : at + len(symbol)] == symbol:
                    reached[at + len(symbol)] = cost, quotes, places
            if not reached:
                return []
        return [Phrase(rule, start, stop, *rest) for stop, rest in reached.items()]

    def _quotes(self, slot: Slot, start: int) -> list[Quote]:
        own = self.parser.value(slot, self.row)
        found = self.forms[start : start + len(own or ())]
        is_there = own is not None and (found == own or (slot.join and self._is_reordered(slot, found, own)))
        quotes = [Quote(slot, start, start + len(own or ()))] if is_there else []
        return [*quotes, *self.others(slot, own or (), start)] if self.others else quotes

    def _is_reordered(self, slot: Slot, found: Forms, own: Forms) -> bool:
        """Whether these are a list's items and joints in another order."""
        if sorted(found) != sorted(own):
            return False
        items = map(self.parser.forms, self.parser.grammar.speller.spelled(slot, self.row) or ())
        return all(any(found[at : at + len(item)] == item for at in range(len(found))) for item in items)

    def _lists(self, kind: str, start: int) -> list[tuple[int, tuple[Phrase, ...]]]:
        """What may fill a place, with its cost."""
        growing: list[tuple[int, tuple[Phrase, ...]]] = [(each.cost, (each,)) for each in self._phrases(kind, start)]
        if not growing or kind not in self.parser.joints:
            return growing
        middle, last, pair = self.parser.joints[kind]
        found = growing + self._longer(growing, pair, kind)
        while growing := self._longer(growing, middle, kind):
            found += self._longer(growing, last, kind)
        return found

    def _longer(
        self, lists: list[tuple[int, tuple[Phrase, ...]]], joint: Forms, kind: str
    ) -> list[tuple[int, tuple[Phrase, ...]]]:
        best: dict[int, tuple[int, tuple[Phrase, ...]]] = {}
        for cost, phrases in lists:
            start = phrases[-1].stop + len(joint)
            for each in self._phrases(kind, start) if self.forms[phrases[-1].stop : start] == joint else ():
                if each.stop > start and cost + each.cost < best.get(each.stop, (UNREAD,))[0]:
                    best[each.stop] = cost + each.cost, (*phrases, each)
        return list(best.values())
