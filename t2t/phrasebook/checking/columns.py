"""Whether the words in a slot are another value of its column. The sheet's own cells show what its values are like."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from t2t.phrasebook.checking.parser import NEW_VALUE, OTHER_VALUE, Forms, Parser, Quote
from t2t.phrasebook.checking.text import Text, contains, is_the_same, masked
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row

MOST_VALUES = 5000  # of a column, which are enough to show what they are like
MOST_ITEMS = 20  # in a list
# If a smaller share of the rows has a value to itself, words that no row has are more likely prose than an old value.
OPEN = 0.05


def _shape(text: Text, start: int, stop: int) -> Forms:
    """`Bako X12` is two capitalised words and a number. A script without spaces has no length to its words."""
    firsts = (text.shown[word.start] for word in text.words[start:stop])
    shape = "".join(
        "#" if x.isdigit() else "A" if x.isupper() else "a" if x.islower() else "字" if x.isalpha() else x
        for x in firsts
    )
    return tuple(re.sub("字+", "字", shape))


class Column:
    """The values that one slot gives over a sheet. Those of a list are its items."""

    def __init__(self, slot: Slot, rows: Sequence[Row], parser: Parser) -> None:
        speller, self.language = parser.grammar.speller, parser.grammar.language
        field = speller.field(slot.field)
        names = (slot.field, *slot.others)
        cells = Counter(tuple(map(row.get, names)) for row in rows if slot.field in row)
        own = [
            {name: cell for name, cell in zip(names, each, strict=True) if cell}
            for each, _ in cells.most_common(MOST_VALUES)
        ]
        own += ({slot.field: tuple(value.split())} for value in field.known)
        items = {item for row in own for item in speller.spelled(slot, row) or ()}
        texts = [text for item in items if (text := Text(item, self.language))]
        self.is_list = bool(slot.join or (field.is_list and not slot.functions))
        self.is_subject = slot.field == parser.grammar.book.subject
        self.is_open = sum(count == 1 for count in cells.values()) >= OPEN * cells.total()
        self.values = {text.forms for text in texts}
        self.words = {form for text in texts for form in masked(text.forms)}
        self.shapes = {_shape(text, 0, len(text)) for text in texts}
        if not texts and (field.shapes or field.whole or field.decimals or slot.functions):
            self.words, self.shapes = {"#"}, {("#",)}
        self.kinds = {kind for shape in self.shapes for kind in shape}
        self.has_words = any(map(str.isalpha, self.kinds))
        self.joints = {
            *parser.forms(re.sub("[ABC]", " ", slot.join or self.language.join)),
            *self.language.conjunctions,
        }
        self.longest = (max(map(len, self.values), default=1) + 1) * (MOST_ITEMS if self.is_list else 1)

    def quotes(self, slot: Slot, own: Forms, text: Text, start: int) -> Iterator[Quote]:
        for stop in range(start + 1, min(start + self.longest, len(text)) + 1):
            form = text.forms[stop - 1]
            if not (self._may_have(form) or form in own) or (stop > start + 1 and "\n" in text.gap(stop - 1)):
                return
            if text.forms[start:stop] != own and (cost := self._cost(own, text, start, stop)) is not None:
                yield Quote(slot, start, stop, cost)

    def _may_have(self, form: str) -> bool:
        if masked([form])[0] in self.words or (self.is_list and form in self.joints):
            return True
        return self.has_words and form[0].isalnum() and form not in self.language.function_words

    def _items(self, forms: Forms) -> list[tuple[int, int]]:
        cuts = [-1, *(at for at, form in enumerate(forms) if self.is_list and form in self.joints), len(forms)]
        return [(cut + 1, following) for cut, following in itertools.pairwise(cuts) if cut + 1 < following]

    def _cost(self, own: Forms, text: Text, start: int, stop: int) -> int | None:
        """Nothing for the row's own value in another format or order, and None for words that are no value."""
        forms = text.forms[start:stop]
        spans = self._items(forms)
        if not spans or spans[0][0] or spans[-1][1] < len(forms):
            return None
        items, own_items = (sorted(each[a:b] for a, b in self._items(each)) for each in (forms, own))
        if items == own_items or (len(forms) == len(own) and all(map(is_the_same, forms, own))):
            return 0
        if self.values.issuperset(items):
            return OTHER_VALUE
        if self.is_subject and contains(own, forms):
            return 0 if any(form.isalpha() for form in forms) else None  # a name may be shortened
        shapes = [_shape(text, start + a, start + b) for a, b in spans]
        is_nested = not self.is_list and (contains(forms, own) or contains(own, forms))
        if self.shapes.issuperset(shapes) and not is_nested and all(self.words.issuperset(masked(x)) for x in items):
            return OTHER_VALUE
        is_alike = all(self.kinds.issuperset(shape) for shape in shapes) and any(form.isalpha() for form in forms)
        # A word before a number, as in `about 3 kg`, makes no other value of it.
        is_longer = is_nested and own[:1] and not own[0][0].isdigit()
        return NEW_VALUE if self.has_words and (is_longer or (is_alike and not is_nested)) else None

    def is_surely_a_value(self, quote: Quote, own: Forms, text: Text) -> bool:
        """`faux leather` may be a better text than `leather`, and `recycled fibres` no value at all."""
        forms = text.forms[quote.start : quote.stop]
        shapes = (_shape(text, quote.start + a, quote.start + b) for a, b in self._items(forms))
        is_nested = contains(forms, own) or contains(own, forms)
        return quote.cost < NEW_VALUE or (self.is_open and not is_nested and self.shapes.issuperset(shapes))
