"""Where each text quotes its row. Of several readings, that wins which the other texts bear out best."""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from t2t.data.field_names import name_words
from t2t.data.markup import TAGS
from t2t.data.quotes import SHORTEST_STEM, ending_between
from t2t.data.tokens import is_word
from t2t.phrasebook import functions, numbers, values
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import FUNCTION_BITS, MOSTLY
from t2t.phrasebook.learning.proposals import proposed_slots
from t2t.phrasebook.learning.symbols import STOPS, Rows, Symbol, Symbols, is_mostly
from t2t.phrasebook.notation import Slot, notation_of
from t2t.phrasebook.values import Row, Speller
from t2t.phrasebook.words import words_in

Key = tuple[str, ...] | Decimal  # a value as it is looked for: its forms, or its amount


class Mention(NamedTuple):
    slot: Slot
    start: int
    stop: int
    key: Key
    is_exact: bool = True  # it has the value's marks and ending, and every item of a list
    items: tuple[tuple[int, int, int], ...] = ()  # of a list: each one's index in the cell, start and stop


class Indexed:
    """A text, in which values can be looked up."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        self.language = language
        self.words = words_in(text, language)
        self.forms = tuple(word.form for word in self.words)
        self.places = [place for place, form in enumerate(self.forms) if is_word(form)]
        self.plain = tuple(self.forms[place] for place in self.places)
        self.by_stem: dict[str, list[int]] = defaultdict(list)
        for index, form in enumerate(self.plain):
            self.by_stem[form[:SHORTEST_STEM]].append(index)
        self.amounts: dict[Decimal, list[tuple[int, int]]] = defaultdict(list)
        for start in (place for place in self.places if self.forms[place][0].isdigit()):
            for stop in range(start + 1, min(start + 5, len(self.forms)) + 1):
                if number := _NUMBER.fullmatch(self.between(start, stop)):
                    for amount in set(numbers.readings_of(re.sub("[ '’]", "", number[1])).values()):
                        self.amounts[amount].append((start, stop))
                        is_negative = start and self.between(start - 1, start + 1).startswith(("-", "−"))
                        self.amounts[-amount] += [(start - 1, stop)] if is_negative and amount else []

    def between(self, start: int, stop: int) -> str:
        return self.text[self.words[start].start : self.words[stop - 1].stop]

    def spans(self, key: Key) -> Iterator[tuple[int, int, bool]]:
        """Inner marks and the last word's ending may differ. So may the order of three words, as in a date."""
        if isinstance(key, Decimal):
            yield from ((start, stop, True) for start, stop in self.amounts.get(key, ()))
            return
        before, words, after = _edges(key)
        if not (stems := self.by_stem.keys() & _first_stems(words)):
            return
        for index in sorted([index for stem in stems for index in self.by_stem[stem]]):
            found = self.plain[index : index + len(words)]
            if len(found) < len(words) or not (found == words or self._is_like(found, words)):
                continue
            start, stop = self.places[index] - len(before), self.places[index + len(words) - 1] + 1 + len(after)
            own = self.forms[max(start, 0) : stop]
            has_edges = start >= 0 and own[: len(before)] == before and own[len(own) - len(after) :] == after
            if has_edges and not any(form == "\n" or form in TAGS for form in own):
                yield start, stop, own == key

    def _is_like(self, found: tuple[str, ...], words: tuple[str, ...]) -> bool:
        if found[:-1] == words[:-1]:
            return found[-1] not in self.language.function_words and bool(ending_between(words[-1], found[-1]))
        return len(words) == 3 and sorted(found) == sorted(words)


_NUMBER = re.compile(r"(\d+(?:[.,]\d+)*|\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?)(?:[.,][-–—])?")


@functools.lru_cache(1 << 14)
def _edges(forms: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """The marks before the first word, the words, and the marks after the last."""
    places = [place for place, form in enumerate(forms) if is_word(form)]
    if not places:
        return (), (), ()
    return forms[: places[0]], tuple(forms[place] for place in places), forms[places[-1] + 1 :]


@functools.lru_cache(1 << 14)
def _first_stems(words: tuple[str, ...]) -> frozenset[str]:
    firsts = words if len(words) == 3 and any(map(str.isdigit, words)) else words[:1]
    return frozenset(first[:SHORTEST_STEM] for first in firsts)


def _sides(mention: Mention, text: Indexed) -> tuple[str, str]:
    """Its neighbours. All numbers are alike."""
    before = text.forms[mention.start - 1] if mention.start else ""
    after = text.forms[mention.stop] if mention.stop < len(text.forms) else ""
    return "#<" if before[:1].isdigit() else f"{before}<", ">#" if after[:1].isdigit() else f">{after}"


class Aligner:
    def __init__(self, rows: Sequence[Row], texts: Sequence[Indexed], speller: Speller, may_derive: bool) -> None:
        self.speller = speller
        self.language = speller.language
        self.keys = functools.lru_cache(1 << 16)(self._keys)
        self.slots: dict[str, list[Slot]] = defaultdict(list)
        for slot in proposed_slots(rows, [text.text for text in texts], speller, may_derive):
            self.slots[slot.field].append(slot)
        self.having: dict[Hashable, Rows] = defaultdict(int)  # the texts with a form, an amount, or a pair of forms
        self.giving: dict[Slot, dict[Key, Rows]] = defaultdict(lambda: defaultdict(int))
        self.beside: dict[Slot, dict[str, Rows]] = defaultdict(lambda: defaultdict(int))
        whole_lists: Counter[Slot] = Counter()  # less those of which a text gives only some items
        fitting: dict[Slot, Rows] = defaultdict(int)
        self.support: Counter[Hashable] = Counter()  # by slot and neighbour, and by those and the value
        for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
            forms = ["", *("#" if form[0].isdigit() else form for form in text.forms), ""]
            beside = [(f"{before}<", form) for before, form in zip(forms, text.forms, strict=False)]
            beside += ((f">{after}", form) for after, form in zip(forms[2:], text.forms, strict=True))
            for feature in {*text.plain, *text.amounts, *beside, *(side for side, _ in beside)}:
                self.having[feature] |= 1 << index
            counted: dict[Hashable, float] = {}
            for slot, keys in self._values(row):
                self.giving[slot][keys[0]] |= 1 << index
                for mention in self._mentions(slot, keys, text):
                    fitting[slot] |= 1 << index
                    whole_lists[slot] += (1 if mention.is_exact else -1) * bool(keys[1:])
                    for side in _sides(mention, text):
                        self.beside[slot][side] |= 1 << index
                        counted |= dict.fromkeys([(slot, side), (slot, side, keys[0])], 1 if mention.is_exact else 0.5)
            self.support.update(counted)
        self.reliable: set[tuple[Slot, str]] = set()  # with a neighbour beside which it has had several values
        self.defined = {slot: sum(own.values()) for slot, own in self.giving.items()}
        self.fits = {slot: own.bit_count() for slot, own in fitting.items()}
        for own in self.slots.values():
            own[:] = [
                slot
                for slot in own
                if slot in self.fits and whole_lists[slot] >= 0 and self._is_real(slot, fitting[slot], len(rows))
            ]

    def _keys(self, slot: Slot, tokens: values.Tokens, others: tuple[tuple[str, values.Tokens], ...]) -> list[Key]:
        """One for each item of a list. There are none if the slot cannot take the cell."""
        mark = self.speller.field(slot.field).decimal_mark_in_cells
        keys: list[Key] = []
        for item in values.items_as_list(tokens) if slot.join else [tokens]:
            if (value := self.speller.derived(slot, item, dict(others))) is None:
                return []
            is_bare = isinstance(value, Decimal) or numbers.NUMBER.fullmatch(value.lstrip("-−"))
            is_date = slot.functions[-1:] and slot.functions[-1].startswith("date")
            amount = value if isinstance(value, Decimal) else numbers.amount_of(value, mark) if is_bare else None
            forms = tuple(word.form for word in words_in(functions.as_text(value), self.language))
            keys.append(forms if amount is None or is_date else amount)
        return keys

    def _values(self, row: Row) -> Iterator[tuple[Slot, list[Key]]]:
        for name, tokens in row.items():
            for slot in self.slots.get(name, ()):
                others = tuple((each, row[each]) for each in slot.others if each in row) if slot.functions else ()
                if keys := self.keys(slot, tokens, others):
                    yield slot, keys

    def _mentions(self, slot: Slot, keys: list[Key], text: Indexed) -> Iterator[Mention]:
        if not slot.join:
            for start, stop, is_exact in text.spans(keys[0]):
                if is_exact or not slot.functions:
                    yield Mention(slot, start, stop, keys[0], is_exact)
            return
        spans = sorted((start, -stop, item) for item, key in enumerate(keys) for start, stop, _ in text.spans(key))
        runs: list[list[tuple[int, int, int]]] = []
        for start, stop, item in ((start, -stop, item) for start, stop, item in spans):
            last = runs[-1][-1][2] if runs else -1
            if start < last:
                continue
            is_new = runs and all(item != each[0] for each in runs[-1])
            if is_new and self._is_joint(text.forms[last:start], text.forms[: runs[-1][0][1]][-1:]):
                runs[-1].append((item, start, stop))
            else:
                runs.append([(item, start, stop)])
        for run in (run for run in runs if 2 * len(run) >= len(keys)):
            yield Mention(slot, run[0][1], run[-1][2], keys[0], len(run) == len(keys), tuple(run))

    def _is_joint(self, forms: tuple[str, ...], lead: tuple[str, ...]) -> bool:
        """The word before the first item may be repeated, as in `a lid and an oven`."""
        language = self.language
        is_repeated = forms[-1:] == lead and language.function_words.difference(language.agreeing).issuperset(lead)
        own = forms[: len(forms) - bool(is_repeated and forms)]
        has_words = any(is_word(form) and form not in language.conjunctions for form in own)
        return len(own) <= 2 + len(language.conjunction.strip()) // 4 and not has_words and STOPS.isdisjoint(own)

    def _with(self, key: Key) -> Rows:
        features = [key] if isinstance(key, Decimal) else _edges(key)[1]
        return functools.reduce(int.__and__, (self.having.get(each, 0) for each in features), -1)

    def _is_real(self, slot: Slot, fitting: Rows, count: int) -> bool:
        """Whether its values are in their own texts so much oftener than in others that this pays for naming it.

        A function's results may merely correlate with a number that no cell holds, so it must also be reliable.
        """
        giving = self.giving[slot]
        if sum(bool(rows & fitting) for rows in giving.values()) == 1 and any(
            rows.bit_count() > 1 and not rows & fitting for rows in giving.values()
        ):
            return False  # as `no` is in `no parking`, where `yes` has other words
        # A few texts may quote it, all beside one word, as in `only 3 left`.
        beside = {
            side: self._bits(slot, hits, chances, count) - FUNCTION_BITS / 2
            for side, hits in self.beside[slot].items()
            if hits.bit_count() > 1 and is_mostly(hits, chances := self.having[side] & self.defined[slot])
        }
        is_usual = is_mostly(fitting, self.defined[slot])
        overall = self._bits(slot, fitting, self.defined[slot], count, True) if is_usual or not slot.functions else 0
        varied = (x for x, hits in self.beside[slot].items() if sum(bool(own & hits) for own in giving.values()) > 1)
        self.reliable.update(
            (slot, side) for side in varied if overall > cost_of(slot) or beside.get(side, 0) > cost_of(slot)
        )
        return max([overall, *beside.values()]) > cost_of(slot)

    def _bits(self, slot: Slot, hits: Rows, chances: Rows, count: int, is_anywhere: bool = False) -> float:
        """Saved by knowing the slot. A function is shown by its distinct results, however often each recurs."""
        rate = (hits.bit_count() + 0.5) / ((chances | hits).bit_count() + 1)
        bits = 0.0
        for key, rows in (each for each in self.giving[slot].items() if each[1] & chances):
            chance = rows.bit_count() / count
            if is_anywhere:  # a short value may be in any text, though no other here has it
                least = 5.0 ** -len(numbers.plain(key)) if isinstance(key, Decimal) else 4.0 ** -len("".join(key)[:12])
                chance = (self._with(key) & ~rows & (1 << count) - 1).bit_count() / (
                    count - rows.bit_count() + 1
                ) + least
            own, misses, chance = (rows & hits).bit_count(), (rows & chances & ~hits).bit_count(), min(chance, 0.99)
            times = 1 + math.log2(own) if own and slot.functions else own
            bits += times * math.log2(rate / chance) + misses * math.log2((1 - rate) / (1 - chance))
        return bits

    @functools.lru_cache(1 << 16)  # noqa: B019
    def _weight(self, slot: Slot, key: Key, sides: tuple[str, str], ends: tuple[str, str]) -> float:
        """Nothing if these words stand here for other values oftener than other values do, as a shop's name does."""
        others = ~self.giving[slot].get(key, 0) & self._with(key)
        lead = 0.0
        for side, end in zip(sides, ends, strict=True):
            constant = (self.having.get((side, end), 0) & others).bit_count()
            varying = self.support[slot, side] - self.support[slot, side, key]
            lead += (constant - varying) / (self.having.get(side, 0).bit_count() + 1)
        is_labelled = any(side.strip("<>")[:4] in (word[:4] for word in name_words(slot.field)) for side in sides)
        is_unproven = cost_of(slot) >= FUNCTION_BITS and all((slot, side) not in self.reliable for side in sides)
        if is_unproven or (lead > 0 and not is_labelled):
            return 0
        support = math.prod(self.support[slot, side] + 1 for side in sides)
        return support * (1 + is_labelled / 2) * MOSTLY ** (len(slot.functions) + len(slot.others))

    def candidates(self, row: Row, text: Indexed) -> list[Mention]:
        """The best first: the longest, then that with the most usual neighbours, and then the simplest."""
        weighed = []
        for mention in [each for slot, keys in self._values(row) for each in self._mentions(slot, keys, text)]:
            ends = text.forms[mention.start], text.forms[mention.stop - 1]
            if weight := self._weight(mention.slot, mention.key, _sides(mention, text), ends):
                order = mention.start - mention.stop, -weight, -self.fits[mention.slot], cost_of(mention.slot)
                weighed.append((order, mention))
        return [mention for _, mention in sorted(weighed, key=lambda pair: pair[0])]


@functools.lru_cache(1 << 12)
def cost_of(slot: Slot) -> float:
    """A date's pattern is long enough to prove itself."""
    named = [each for each in slot.functions if not each.startswith(("date", "read"))]
    return FUNCTION_BITS * (len(named) + len(slot.others)) + bool(slot.join) / 2 + len(slot.functions) / 4


def chosen(candidates: Sequence[Mention]) -> list[Mention]:
    """Each that overlaps no better one, in the text's order."""
    taken: set[int] = set()
    found = []
    for mention in candidates:
        if taken.isdisjoint(places := range(mention.start, mention.stop)):
            taken.update(places)
            found.append(mention)
    return sorted(found, key=lambda mention: mention.start)


def symbols_of(text: Indexed, mentions: Sequence[Mention], slots: Sequence[Slot]) -> Symbols:
    """`slots` are the mentions' own, as they are spelled. Of those of one field, the fullest and first says it."""
    spaces = [before.stop < word.start for before, word in itertools.pairwise(text.words)]
    symbols: list[Symbol | None] = [
        Symbol(text.text[word.start : word.stop], word.form, space)
        for word, space in zip(text.words, [True, *spaces], strict=False)
    ]
    said: set[str] = set()
    for mention, slot in sorted(zip(mentions, slots, strict=True), key=lambda pair: cost_of(pair[0].slot) // 1):
        form = notation_of(mention.slot._replace(join="", form=slot.form))
        says = () if slot.field in said else (slot.field,)
        said.add(slot.field)
        written = text.between(mention.start, mention.stop)
        symbol = Symbol(slot, form, [True, *spaces][mention.start], written, says)
        symbols[mention.start : mention.stop] = [symbol, *[None] * (mention.stop - mention.start - 1)]
    return tuple(filter(None, symbols))
