"""Where the texts of an earlier export quote their cells, and among which words. It takes no phrasebook."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from t2t.phrasebook import dates, numbers
from t2t.phrasebook.checking.parser import Forms
from t2t.phrasebook.checking.text import Span, Text, masked
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row, Speller, text_of

WIDEST = 3  # words of context on one side
RELIABLE = 0.9  # of the values in a context are the row's own. The rest are taken for the writer's slips.
FEWEST = 3  # texts with a context. One is the text in question, and one other may be chance.
SEEN = 0.05  # of the texts have a derived value, or else it is there by chance
FEW = 100  # texts, which rule out most of the hundreds of sums that some text has by chance

Proposer = Callable[[Sequence[Row], Sequence[str], Speller], list[Slot]]  # the slots that some texts seem to have
Context = tuple[Forms, Forms]  # the words before a value and after it

_OF_A_NUMBER = ("number:1", "spell", "ordinal", "format:# ##0", "format:#'##0")


class Tally(NamedTuple):
    """Of the values of one slot's column that old texts have in one context."""

    own: Counter[Forms]
    others: Counter[Forms]

    @property
    def is_reliable(self) -> bool:
        return self.own.total() >= RELIABLE * (self.own.total() + self.others.total())


class Habits:
    def __init__(
        self, examples: Sequence[tuple[Row, Text]], speller: Speller, propose: Proposer, known: Iterable[Slot] = ()
    ) -> None:
        """`known` are slots that need no evidence, such as a phrasebook's."""
        self.examples = examples
        self.speller = speller
        self.propose = propose
        self.language = speller.language
        self.plain = Speller({}, self.language)  # which gives a cell as it is typed
        self.marks = functools.cache(self._marks)
        self.known = list(dict.fromkeys(Slot(x.field, x.functions, form=x.form) for x in known if not x.join))
        self.forms = functools.lru_cache(1 << 14)(lambda words: Text(words, self.language).forms)
        self.is_seen = functools.cache(self._is_seen)
        self._tallies = functools.cache(self._tallies_of)
        self._covered = functools.cache(lambda example: self.covered(*self.examples[example]))

    def value(self, slot: Slot, row: Row) -> Forms:
        if not (slot.functions or slot.form):
            return self.forms(text_of(row.get(slot.field, ())))
        return self.forms(self.speller.joined(slot, row) or "")

    def covered(self, row: Row, text: Text) -> list[tuple[str, Span]]:
        """Where the text has each cell whole."""
        return [(name, span) for name in row for span in text.find(self.value(Slot(name), row))]

    def slots(self, field: str, row: Row, text: Text) -> list[Slot]:
        """The forms in which this text may quote the cell."""
        cell = text_of(row[field])
        own = [Slot(field, (each,)) for each in _OF_A_NUMBER] if len(numbers.NUMBER.findall(cell)) == 1 else []
        own = own if len(re.findall(r"[^\W\d]+", cell)) < 2 and not cell[0].isalpha() else []
        if any(dates.moment_of(cell, order) for order in ("", *dates.ORDERS)):
            own += self.propose([{field: row[field]}], [text.shown], self.speller)
        known = (slot for slot in self.known if field in (slot.field, *slot.others))
        present = (slot for slot in self._proposed.get(field, ()) if text.find(self.value(slot, row)))
        return list(
            dict.fromkeys([Slot(field), *(x for x in own if not x.join), *known, *filter(self.is_seen, present)])
        )

    @functools.cached_property
    def _proposed(self) -> dict[str, list[Slot]]:
        """The derived values that some old texts seem to have, under each column that they take."""
        rows, texts = [row for row, _ in self.examples], [text.shown for _, text in self.examples]
        proposed = defaultdict(list)
        for slot in self.propose(rows, texts, self.speller):
            for name in (slot.field, *slot.others) if slot.functions else ():
                proposed[name].append(slot)
        return proposed

    def _is_seen(self, slot: Slot) -> bool:
        """Whether enough old texts have its values among the same words."""
        few = [(row, text) for row, text in self.examples[:: len(self.examples) // FEW + 1] if slot.field in row]
        if sum(bool(text.find(self.value(slot, row))) for row, text in few) <= SEEN * len(few):
            return False
        tallies = self._tallies(slot).items()
        counts = (x.own.total() for context, x in tallies if any(context) and x.is_reliable and len(x.own) > 1)
        return max(counts, default=0) > SEEN * sum(slot.field in row for row, _ in self.examples)

    def _tallies_of(self, slot: Slot) -> dict[Context, Tally]:
        own_values = [self.value(slot, row) for row, _ in self.examples]
        values = {masked(value) for value in own_values if value}
        lengths: dict[str, set[int]] = defaultdict(set)
        for value in values:
            lengths[value[0]].add(len(value))
        tallies: dict[Context, Tally] = defaultdict(lambda: Tally(Counter(), Counter()))
        for example, ((_, text), own) in enumerate(zip(self.examples, own_values, strict=True)):
            if not (spans := text.find(own)) and not own:
                continue
            covered, forms = self._covered(example), text.masked
            found = {
                (at, at + n)
                for at, form in enumerate(forms)
                for n in lengths.get(form, ())
                if forms[at : at + n] in values
            }
            for span in found.union(spans):
                is_own = span in spans
                # A part of a name or of a longer value is no quote of this one.
                if any(is_inside(span, other) for other in (*spans, *(each for _, each in covered))):
                    continue
                is_anothers = any(other == span and name != slot.field for name, other in covered)
                if is_own and slot.functions and any(other == span for _, other in covered):
                    continue
                for context in {
                    *[_lead(text, span)] * bool(span[0]),
                    *self._contexts(text, span, 0),
                    *self._contexts(text, span, 1),
                    *[((), ())] * (not is_anothers),
                }:
                    tallies[context][not is_own][own if is_own else text.forms[span[0] : span[1]]] += 1
        return dict(tallies)

    def _marks(self, field: str) -> tuple[str, str]:
        """The decimal and the thousands mark of the texts that quote the field, or else those of the language."""
        from babel.numbers import get_decimal_symbol

        points, groups = Counter([get_decimal_symbol(self.language.locale)]), Counter([""])
        for row, text in self.examples:
            amount = self.speller.amount(Slot(field), row)
            for start, _ in text.find((numbers.plain(amount),)) if amount else ():
                typed = re.findall("[.,]", text.forms[start])
                has_point = bool(typed) and not re.search(r"[.,]\d{3}$", text.forms[start])
                points.update(typed[-1:] * 2 * has_point)
                groups.update(["".join(typed[: len(typed) - has_point][:1])] * 2 * bool(amount and amount >= 1000))
        (point, _), (group, _) = points.most_common(1)[0], groups.most_common(1)[0]
        return point, group * (group != point)

    def _is_content(self, form: str) -> bool:
        return form not in self.language.function_words and form not in ".,;:!?()-–。，、"

    def _contexts(self, text: Text, span: Span, side: int) -> Iterator[Context]:
        """Widest first. Marks and function words alone stand beside any value."""
        for width in range(WIDEST, 0, -1):
            words = text.masked[span[1] : span[1] + width] if side else text.masked[max(span[0] - width, 0) : span[0]]
            if len(words) == width and any(map(self._is_content, words)):
                yield ((), words) if side else (words, ())

    def is_quoted_there(self, slot: Slot, text: Text, span: Span) -> bool:
        """Whether old texts have their own value among these words, and hardly ever another. It must vary."""
        tallies = self._tallies(slot)
        for side in (0, 1):
            for tally in filter(None, map(tallies.get, self._contexts(text, span, side))):
                if not tally.is_reliable:
                    break
                if len(tally.own) > 1 and tally.own.total() >= FEWEST:
                    return True
        return False

    def is_quoted_anywhere(self, slot: Slot) -> bool:
        tally = self._tallies(slot).get(((), ()))
        return bool(tally and tally.is_reliable and len(tally.own) > 1)

    def is_exclusive(self, slot: Slot, words: Forms) -> bool:
        """Whether old texts quote the column, and have these words only where their cell does."""
        tally = self._tallies(slot).get(((), ()))
        return bool(tally and len(tally.own) >= FEWEST and not tally.others[words])

    def has_usual_lead(self, slot: Slot, text: Text, span: Span) -> bool:
        """Whether other old texts quote the column after the same word, be it only `in` or `a`."""
        tally = self._tallies(slot).get(_lead(text, span))
        return bool(tally and len(tally.own) > 1)

    def is_constant(self, slot: Slot, text: Text, span: Span) -> bool:
        """Whether the texts of rows with other values have these very words, as they may `Shipping costs $5`."""
        tallies, words = self._tallies(slot), text.forms[span[0] : span[1]]
        widest = (next(self._contexts(text, span, side), ((), ())) for side in (0, 1))
        found = [tallies[each] for each in widest if any(each) and each in tallies]
        return any(tally.others[words] > 1 and not tally.is_reliable for tally in found)


def _lead(text: Text, span: Span) -> Context:
    return text.masked[max(span[0] - 1, 0) : span[0]], ()


def is_inside(span: Span, other: Span) -> bool:
    return other[0] <= span[0] and span[1] <= other[1] and span != other
