"""What a finished text states of each field, whoever wrote it.

A value is known by the sheet's own columns, and its field by how much of a line of the phrasebook stands around it.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.tokens import detokenize, is_word
from t2t.planning import values
from t2t.planning.facts import SEPARATORS, ending_between
from t2t.planning.grammar import Grammar
from t2t.planning.phrasebook import Field, Slot
from t2t.planning.templates import STOPS
from t2t.planning.words import Stretch, Words, stretches_of

Forms = tuple[str, ...]

# Evidence is counted in content words of a line. A function word is half of one.
AGREES = 1.0  # for a reading that agrees with the row, which most texts do
LONGER = 0.6  # for each further word of a value, so that a name outweighs a word in it
NEAR = 6  # words between a cue and what it bears on
LONGEST = 8  # words in a value that no cell has


class Mention(NamedTuple):
    field: str
    start: int
    stop: int
    agrees: bool
    evidence: float
    items: frozenset[Forms] = frozenset()
    says: Stretch | None = None  # if a line's own words state the value, and the text has just those
    is_sure: bool = True  # the words are a value, and all of it

    @property
    def strength(self) -> float:
        return self.evidence + LONGER * (self.stop - self.start)


def _pattern(forms: Iterable[str]) -> Forms:
    return tuple("#" if form[:1].isdigit() else form for form in forms)


class Parser:
    def __init__(self, grammar: Grammar, tables: Iterable[list[Record]]) -> None:
        self.book, self.language = grammar.book, grammar.language
        groups = [group.lines for group in self.book.groups]
        self.stretches = [
            each
            for group, lines in enumerate(groups)
            for line in lines
            for each in stretches_of(line, group, self.language)
        ]
        self.slots: dict[str, list[tuple[Stretch, int]]] = defaultdict(list)
        self.owners: dict[str, set[str]] = defaultdict(set)  # of each content word, the fields whose lines have it
        self.always_with: dict[str, set[str]] = {}  # and those that every such line says
        for stretch in self.stretches:
            for index, symbol in enumerate(stretch.symbols):
                if isinstance(symbol, Slot):
                    self.slots[symbol.field].append((stretch, index))
                elif self._weight(symbol) == 1 and symbol not in self.language.negations:
                    own = set(stretch.line.says) or set(stretch.line.fields)
                    self.owners[symbol] |= own if len(own) == 1 or stretch.line.says else set()
                    self.always_with.setdefault(symbol, set(stretch.line.fields)).intersection_update(
                        stretch.line.fields
                    )
        self.spellings = functools.cache(self._spellings)
        self.lexicon: dict[str, dict[Forms, set[str]]] = defaultdict(lambda: defaultdict(set))  # by first form
        for name, tokens in (record for table in tables for record in table if record[0] in self.slots):
            for forms in itertools.chain(*self.spellings(name, tuple(tokens))):
                self.lexicon[_pattern(forms)[0]][_pattern(forms)].add(name)

    def field(self, name: str) -> Field:
        return self.book.fields.get(name) or Field()

    def _spellings(self, name: str, tokens: values.Tokens) -> list[set[Forms]]:
        """For each of a cell's items, the ways in which texts write it."""
        field, slots = self.field(name), {stretch.symbols[index] for stretch, index in self.slots[name]}
        found = []
        for item in values.items_in(tokens, field):
            written = (values.spelled(item, slot, field) or () for slot in slots if isinstance(slot, Slot))
            texts = {detokenize(list(item)), *itertools.chain(*written)}
            found.append({forms for text in texts if (forms := tuple(Words(text, self.language).forms))})
        return found

    def is_wording(self, form: str) -> bool:
        return form in self.always_with or self._weight(form) < 1

    def _weight(self, form: str) -> float:
        return 0.5 if form in self.language.function_words or form in STOPS | SEPARATORS | {"an", "-"} else 1

    def mentions(self, words: Words, cells: Mapping[str, values.Tokens]) -> list[Mention]:
        found = list(self._quotes(words, cells))
        chosen: list[Mention] = []
        taken: set[int] = set()
        weighed = [each._replace(evidence=self._evidence(each, words, found)) for each in found]
        # A text says a value once, so only its likeliest place gains by agreeing with the row.
        likeliest = {each.field: each for each in sorted(weighed, key=lambda each: each.strength) if each.agrees}
        weighed = [
            each._replace(evidence=each.evidence + AGREES * (each is likeliest.get(each.field))) for each in weighed
        ]
        for mention in sorted(weighed, key=lambda each: (-each.strength, not each.agrees)):
            if taken.isdisjoint(range(mention.start, mention.stop)) and self._is_credible(mention, words, cells):
                chosen.append(mention)
                taken.update(range(mention.start, mention.stop))
        chosen += list(self._wordings(words, cells, chosen, taken))
        missing = [name for name in cells if self.field(name).required and all(x.field != name for x in chosen)]
        for gap in [gap for name in missing for gap in itertools.islice(self._gaps(name, words, chosen), 1)]:
            whole = Words(detokenize(list(cells[gap.field])), self.language).forms  # a text may shorten a name
            chosen.append(gap._replace(agrees=set(whole).issuperset(words.forms[gap.start : gap.stop])))
        return chosen

    def stale(self, words: Words, cells: Mapping[str, values.Tokens]) -> tuple[list[str], list[Mention]]:
        """The fields that the text states with another value than the row's, and all its mentions."""
        mentions = self.mentions(words, cells)
        stale = []
        for name in dict.fromkeys(each.field for each in sorted(mentions, key=lambda each: each.start)):
            own = [each for each in mentions if each.field == name]
            agrees = max(own, key=lambda each: (each.strength, each.agrees)).agrees
            if agrees and self.field(name).is_list and self.field(name).required and name in cells:
                listed = frozenset().union(*(each.items for each in own))
                agrees = not listed or all(ways & listed for ways in self.spellings(name, cells[name]))
            stale += [name] * (not agrees)
        return stale, mentions

    def _quotes(self, words: Words, cells: Mapping[str, values.Tokens]) -> Iterator[Mention]:
        """Every run of words that some cell could be. A list's items are joined."""
        forms, pattern = words.forms, _pattern(words.forms)
        runs: dict[tuple[str, int], Mention] = {}  # by field and stop
        joints = SEPARATORS | self.language.conjunctions | {"/"}
        for start, first in enumerate(pattern):
            for known, names in self.lexicon.get(first, {}).items():
                stop = start + len(known)
                if pattern[start : stop - 1] != known[:-1] or stop > len(forms):
                    continue
                if pattern[stop - 1] != known[-1] and ending_between(known[-1], forms[stop - 1]) is None:
                    continue
                value = (*forms[start : stop - 1], forms[stop - 1] if known[-1] == "#" else known[-1])
                for name in sorted(names):
                    agrees = name in cells and any(value in ways for ways in self.spellings(name, cells[name]))
                    mention = Mention(name, start, stop, agrees, 0, frozenset([value]))
                    ends = (end for end in (start - 1, start - 2, start) if joints.issuperset(forms[end:start]))
                    before = next(filter(None, (runs.get((name, end)) for end in ends)), None)
                    if before and self.field(name).is_list and (before.stop < start or start in words.breaks):
                        items = before.items | mention.items
                        mention = Mention(name, before.start, stop, agrees and before.agrees, 0, items)
                    runs[name, stop] = mention
                    yield mention

    def matched(
        self, stretch: Stretch, index: int, at: int, step: int, words: Words, quotes: list[Mention]
    ) -> list[int]:
        """The word boundaries that are passed, from `at`, while the symbols from `index` match in that direction."""
        passed = [at]
        for symbol in stretch.symbols[index:] if step > 0 else reversed(stretch.symbols[:index]):
            if isinstance(symbol, Slot):
                spans = ((each.start, each.stop)[::step] for each in quotes if each.field == symbol.field)
                ends = [far for near, far in spans if near == passed[-1]]
            else:
                place = passed[-1] - (step < 0)
                is_last_stop = symbol in STOPS and (place == len(words.forms) or place in words.breaks)
                is_there = 0 <= place < len(words.forms) and words.forms[place] == symbol
                ends = [passed[-1] + step] if is_there else [passed[-1]] * (is_last_stop and step > 0)
            if not ends:
                break
            passed.append(max(ends, key=lambda end: step * end))
        return passed

    def around(self, mention: Mention, words: Words, quotes: list[Mention]) -> Iterator[tuple[Stretch, int, list[int]]]:
        """Each stretch that has the field's slot, its first symbol that matches, and the matching ones' boundaries."""
        for stretch, index in self.slots[mention.field]:
            left = self.matched(stretch, index, mention.start, -1, words, quotes)
            right = self.matched(stretch, index + 1, mention.stop, 1, words, quotes)
            yield stretch, index + 1 - len(left), [*reversed(left), *right]

    def weight_of(self, symbols: Iterable[str | Slot]) -> float:
        return sum(0.5 if isinstance(symbol, Slot) else self._weight(symbol) for symbol in symbols)

    def _evidence(self, mention: Mention, words: Words, quotes: list[Mention]) -> float:
        matches = self.around(mention, words, quotes)
        context = (
            max(self.weight_of(each.symbols[first : first + len(ends) - 1]) for each, first, ends in matches) - 0.5
        )
        cues = (
            1 - 0.1 * max(mention.start - place, place + 1 - mention.stop)
            for place in range(max(mention.start - NEAR, 0), min(mention.stop + NEAR, len(words.forms)))
            if self.owners.get(words.forms[place]) == {mention.field} and not mention.start <= place < mention.stop
        )
        return max(context, max(cues, default=0))

    def _is_credible(self, mention: Mention, words: Words, cells: Mapping[str, values.Tokens]) -> bool:
        """A value that the row lacks needs a line's words around it, unless it is surely of a field that is filled."""
        if mention.agrees or mention.field not in cells:
            return mention.agrees or mention.evidence >= 1 + (not self.field(mention.field).shapes) / 2
        pattern = _pattern(words.forms[mention.start : mention.stop])
        is_wordy = any(form != "#" and self._weight(form) == 1 for form in pattern)
        return mention.evidence >= 1 or (is_wordy and self.field(mention.field).required)

    def _is_negated(self, forms: Iterable[object]) -> bool:
        """Given the words before a cue, nearest first."""
        ends = STOPS | SEPARATORS | self.language.conjunctions | self.language.relatives
        clause = itertools.takewhile(lambda form: form not in ends, itertools.islice(forms, NEAR))
        return any(form in self.language.negations for form in clause)

    def _wordings(
        self, words: Words, cells: Mapping[str, values.Tokens], quotes: list[Mention], taken: set[int]
    ) -> Iterator[Mention]:
        """Values that a line states in its own words, wherever the text has one of that line's cues."""
        for stretch in self.stretches:
            for name, value in stretch.line.says.items():
                agrees = name in cells and values.compared(values.value_of(cells[name])) == values.compared(value)
                cues = {each for each in stretch.symbols if isinstance(each, str) and name in self.owners.get(each, ())}
                for place in (place for place, form in enumerate(words.forms) if form in cues and place not in taken):
                    index = stretch.symbols.index(words.forms[place])
                    before = reversed(words.forms[:place]), reversed(stretch.symbols[:index])
                    is_alike = self._is_negated(before[0]) == self._is_negated(before[1])
                    left, right = (self.matched(stretch, index, place, step, words, quotes) for step in (-1, 1))
                    own = {cue for cue in cues if name in self.always_with[cue]}
                    share = len(own.intersection(words.forms[max(place - NEAR, 0) : place + NEAR])) / (len(own) or 1)
                    is_cue = words.forms[place] in own and self.owners[words.forms[place]] == {name}
                    is_telling = is_cue and name not in self.slots and share >= 0.5
                    if is_alike and len(left) + len(right) - 2 == len(stretch.symbols):
                        yield Mention(
                            name, left[-1], right[-1], agrees, 1 + self.weight_of(stretch.symbols), says=stretch
                        )
                    elif is_telling and name in cells:  # with the other negation, it states another value
                        yield Mention(name, place, place + 1, agrees == is_alike, share / (2 - is_alike), is_sure=False)

    def _gaps(self, name: str, words: Words, quotes: list[Mention]) -> Iterator[Mention]:
        """Words that no cell has, where all the rest of a stretch is around them, as an old name is."""
        taken = {place for each in quotes for place in range(each.start, each.stop)}
        is_subject = name == self.book.subject
        for stretch, index in sorted(self.slots[name], key=lambda pair: -len(pair[0].symbols)):
            after = len(stretch.symbols) - index - 1
            for start in range(len(words.forms)) if is_subject or (index and after) else ():
                if len(self.matched(stretch, index, start, -1, words, quotes)) <= index or (start and not index):
                    continue
                for stop in range(start + 1, min(start + LONGEST, len(words.forms)) + 1):
                    if (
                        stop - 1 in taken
                        or (stop - 1 > start and stop - 1 in words.breaks)
                        or not is_word(words.forms[start])
                    ):
                        break
                    if after and len(self.matched(stretch, index + 1, stop, 1, words, quotes)) > after:
                        is_attribute = index > 0 and stretch.symbols[index - 1] in (*self.language.indefinite, "an")
                        yield Mention(name, start, stop, False, 1, is_sure=not is_attribute)
                        break
                    if words.forms[stop - 1] in STOPS:
                        break
