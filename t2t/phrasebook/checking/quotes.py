"""Finding a cell's old value in any prose, and putting the new one in its place."""

import itertools
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

from t2t.phrasebook import numbers, values
from t2t.phrasebook.checking.habits import Habits, is_inside
from t2t.phrasebook.checking.text import STOPS, Edit, Span, Text, Unsure, contains, masked
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row, text_of

JOINTS = frozenset(",;/&、")


class Mention(NamedTuple):
    """A stretch of a text that has a changed cell's old value."""

    field: str
    slot: Slot  # with a join, if it is a list or one of its items
    span: Span


class QuoteChecker:
    """Of one text, and the row as it is and as it was."""

    def __init__(self, habits: Habits, text: Text, row: Row, old: Row) -> None:
        self.habits = habits
        self.speller = habits.speller
        self.language = habits.language
        self.text = text
        self.row = row
        self.old = old

    def mentions(self, changed: Collection[str]) -> list[Mention]:
        """But for those inside a longer one, or inside the new value."""
        found = [each for field in changed if field in self.old for each in self._mentions(field)]
        return [each for each in found if not any(is_inside(each.span, other.span) for other in found)]

    def _mentions(self, field: str) -> Iterator[Mention]:
        habits, text = self.habits, self.text
        current = self._runs(field, self.row) + text.find(habits.value(Slot(field), self.row))
        found: list[tuple[Slot, Span]] = []
        for slot in habits.slots(field, self.old, text):
            if spans := text.find(habits.value(slot, self.old)):
                new = text.find(habits.value(slot, self.row))
                found += ((slot, span) for span in spans if span not in new)
        items, new_items = (self._items(field, each) for each in (self.old, self.row))
        if items[1:] and set(items) != set(new_items):
            gone = (span for item in items if item not in new_items for span in text.find(item))
            whole = {span for _, span in found}
            found += (
                (Slot(field, join=self.language.join), x)
                for x in (*self._runs(field, self.old), *gone)
                if x not in whole
            )
        elif items[1:]:
            return  # only their order has changed
        for slot, span in found:
            if not any(is_inside(span, other) or span == other for other in current):
                yield Mention(field, slot, span)

    def _items(self, field: str, row: Row) -> list[tuple[str, ...]]:
        items = values.items_as_list(row[field]) if field in row else []
        return [forms for item in items if (forms := self.habits.forms(text_of(item)))]

    def _runs(self, field: str, row: Row) -> list[Span]:
        """Where the text has all of a list's items, in any order, with only joints between them."""
        items = self._items(field, row)
        spans = sorted(span for item in items for span in self.text.find(item)) if items[1:] else []
        runs: list[list[Span]] = []
        for span in (span for span in spans if not any(is_inside(span, other) for other in spans)):
            joint = self.text.forms[runs[-1][-1][1] : span[0]] if runs else ()
            if joint and all(form in JOINTS or form in self.language.conjunctions for form in joint):
                runs[-1].append(span)
            else:
                runs.append([span])
        return [(run[0][0], run[-1][1]) for run in runs if len(run) == len(items)]

    def is_explained(self, mention: Mention) -> bool:
        """Whether the words are surely something else: a part of another cell, its quote, or wording of many texts."""
        habits, text, span = self.habits, self.text, mention.span
        covered = [(name, other) for name, other in habits.covered(self.row, text) if name != mention.field]
        if any(is_inside(span, other) for _, other in covered):
            return True
        if self._is_quoted_there(mention):
            return False
        is_anothers = any(other == span and habits.is_quoted_there(Slot(name), text, span) for name, other in covered)
        return is_anothers or habits.is_constant(mention.slot._replace(join=""), text, span)

    def _is_quoted_there(self, mention: Mention) -> bool:
        return not mention.slot.join and self.habits.is_quoted_there(mention.slot, self.text, mention.span)

    def edits(self, mentions: list[Mention]) -> list[Edit]:
        """Raises Unsure."""
        edits: list[Edit] = []
        for span, group in itertools.groupby(sorted(mentions, key=lambda each: each.span), lambda each: each.span):
            rivals = list(group)
            sure = list(filter(self._is_quoted_there, rivals))
            if not sure and len({each.field for each in rivals}) == 1:
                sure = [each for each in rivals if self._is_distinct(each, mentions)]
            words = self.text.spelled(*span)
            if not sure:
                raise Unsure(f"the old texts do not show that {words!r} there is {rivals[0].field}")
            if other := self._rival_cell(sure[0], self._is_quoted_there(sure[0])):
                raise Unsure(f"{words!r} may be {other}, which still has it")
            first, *others = (self._reworded(each) for each in sure)
            if any(each != first for each in others):
                raise Unsure(f"{words!r} can be put right in several ways")
            edits += first
        if left := next(self._leftovers(mentions), None):
            raise Unsure(f"it has {left!r} in another place too")
        return edits

    def _is_distinct(self, mention: Mention, mentions: list[Mention]) -> bool:
        """A list, a name or a date is known for what it is among any words.

        One word may have other senses, as in `fits any budget`. So it must stand once, after a word that leads other
        quotes too, and give way to one word.
        """
        habits, slot = self.habits, mention.slot
        if slot.join:
            return mention.span in self._runs(mention.field, self.old)
        words = self.text.forms[mention.span[0] : mention.span[1]]
        is_exclusive, is_quoted = habits.is_exclusive(slot, words), habits.is_quoted_anywhere(slot)
        if sum(form[0].isalnum() for form in words) > 1:
            return is_exclusive or is_quoted
        is_alone = all(each.span == mention.span for each in mentions if each.field == mention.field)
        is_alike = len(habits.value(slot, self.row)) <= len(words)
        is_alike = is_alike and habits.has_usual_lead(slot, self.text, mention.span)
        return masked(words) != ("#",) and is_alone and is_alike and is_exclusive and is_quoted

    def _rival_cell(self, mention: Mention, has_context: bool) -> str | None:
        """A cell that has the same words, and that the context does not rule out."""
        habits, text, (start, stop) = self.habits, self.text, mention.span
        words = tuple(form for form in text.forms[start:stop] if form[0].isalnum())
        before = [form for form in text.forms[max(start - 2, 0) : start] if form[0].isalnum()][-1:]
        after = [form for form in text.forms[stop : stop + 2] if form[0].isalnum()][:1]
        longer = [(*before, *words)] * bool(before) + [(*words, *after)] * bool(after)
        is_derived = mention.slot.is_part or bool(mention.slot.form)
        source = tuple(form for form in habits.value(mention.slot._replace(form=""), self.old) if form[0].isalnum())
        compounds = [text.compound(at) for at in (start, stop - 1)]
        cut = [text.forms[a:b] for a, b in compounds if a < start or stop < b]  # as `R4` is from `R4-100`
        for name in self.row.keys() - {mention.slot.field, *mention.slot.others}:
            cell = habits.value(Slot(name), self.row)
            plain = tuple(form for form in cell if form[0].isalnum())
            has_part = is_derived and (contains(plain, words) or contains(plain, source))
            has_part = has_part and self.row[name] == self.old.get(name)
            has_phrase = " " in text_of(self.row[name]) and any(contains(plain, each) for each in longer)  # no address
            if mention.span in text.find(cell):
                if not has_context or habits.is_quoted_there(Slot(name), text, mention.span):
                    return name
            elif has_part or has_phrase or any(contains(cell, each) for each in cut):
                return name
        return None

    def _leftovers(self, mentions: list[Mention]) -> Iterator[str]:
        """As `Pell` is of `Pell stool`."""
        forms = self.text.forms
        taken = {at for each in mentions for at in range(*each.span)}
        taken.update(at for _, span in self.habits.covered(self.row, self.text) for at in range(*span))
        for field in {each.field for each in mentions}:
            old, new = (self.habits.value(Slot(field), each) for each in (self.old, self.row))
            gone = {form for form in set(old).difference(new) if form[0].isalpha() and form[2:]}
            gone -= self.language.function_words
            found = (at for at, form in enumerate(forms) if at not in taken and form.startswith(tuple(gone)))
            yield from (self.text.spelled(at, at + 1) for at in found)

    def _reworded(self, mention: Mention) -> list[Edit]:
        field, slot, (start, stop) = mention
        text, habits = self.text, self.habits
        if field not in self.row:
            raise Unsure(f"{field} is now blank")
        if bool(self._items(field, self.old)[1:]) != bool(self._items(field, self.row)[1:]) and not slot.functions:
            raise Unsure("the words around a list may have to change with its length")
        old, new = (habits.value(slot._replace(join=""), each) for each in (self.old, self.row))
        cell, limits = self.row[field], self.speller.field(field)
        is_signed = text_of(cell).startswith(("-", "−")) != text_of(self.old[field]).startswith(("-", "−"))
        is_listed = values.compared(text_of(cell)) in map(values.compared, (*limits.unquoted, *limits.unsaid))
        if not new or is_signed or is_listed or not values.is_in_bounds(cell, limits):
            raise Unsure(f"no text shows how to say {field} = {text_of(cell)}")
        if slot.join:
            edits = [text.replaced(start, stop, self._listed(mention))]
        elif masked(old) == masked(new):
            pairs = zip(range(start, stop), old, new, strict=True)
            edits = [
                text.replaced(at, at + 1, self._number(at, was, now, field)) for at, was, now in pairs if was != now
            ]
        elif _is_another_kind(masked(old), masked(new)):
            raise Unsure(f"{field} = {text_of(cell)} is another kind of value")
        else:
            self._check_agreement(mention, old, new)
            edits = [text.replaced(start, stop, self._written(slot, self._case(slot, mention.span)))]
        is_first_changed = edits and edits[0].start == text.replaced(start, start + 1, "").start
        return self._article(start, edits[0].typed) + edits if is_first_changed else edits

    def _written(self, slot: Slot, case: str, row: Row | None = None) -> str:
        speller = self.speller if slot.functions or slot.form else self.habits.plain
        return speller.joined(slot._replace(case=case), row or self.row) or ""

    def _case(self, slot: Slot, span: Span, row: Row | None = None) -> str:
        """The one that gave the old words."""
        words = "".join(self.text.spelled(*span).split()).replace("’", "'")
        begins = not span[0] or self.text.forms[span[0] - 1] in STOPS or "\n" in self.text.gap(span[0])
        for case in ("capital", "sentence") * begins + ("", "lower", "title", "upper", "capital", "sentence"):
            if "".join(self._written(slot, case, row or self.old).split()).replace("’", "'") == words:
                return case
        raise Unsure(f"it spells {self.text.spelled(*span)!r} in a way of its own")

    def _listed(self, mention: Mention) -> str:
        """With the text's own joints and case."""
        text, (start, stop), field = self.text, mention.span, mention.field
        tokens = {self.habits.forms(text_of(each)): each for each in values.items_as_list(self.old[field])}
        spans = sorted((span, item) for item in tokens for span in text.find(item) if start <= span[0] < stop)
        spans = [each for each in spans if not any(is_inside(each[0], other) for other, _ in spans)]
        cases = [self._case(Slot(field), span, {field: tokens[item]}) for span, item in spans]
        joints = [
            text.shown[text.words[a[1] - 1].stop : text.words[b[0]].start]
            for (a, _), (b, _) in itertools.pairwise(spans)
        ]
        has_conjunction = any(map(str.isalpha, joints[-1]))
        middle = joints[0] if joints[1:] or not has_conjunction else self.language.comma
        items = values.items_as_list(self.row[field])
        written = [self._written(Slot(field), cases[-bool(at)], {field: item}) for at, item in enumerate(items)]
        between = values.joints_for(len(items), f"A{middle}B{joints[-1]}C")
        return "".join(item + joint for item, joint in zip(written, [*between, ""], strict=True))

    def _number(self, at: int, was: str, now: str, field: str) -> str:
        """In the format of the text's own, and only where no word around it has to change."""
        text, language = self.text, self.language
        typed, mark = text.forms[at], self.speller.field(field).decimal_mark_in_cells or "."
        old, new = numbers.amount_of(was, mark), numbers.amount_of(now, mark)
        neighbours = (text.forms[other] for other in (at - 1, at + 1) if 0 <= other < len(text))
        if old is None or new is None or (was.startswith("0") and was[1:2].isdigit()):
            return now
        if not new:
            raise Unsure(f"no text shows how to say {field} = 0")
        if any(
            form[0].isdigit() and len(each) == 3 for form in neighbours for each in (form, typed)
        ) and was == text_of(self.old[field]):
            raise Unsure(f"{typed} may be a part of a longer number")
        is_price = at and text.forms[at - 1] in "$£€¥"
        is_counted = not is_price and at + 1 < len(text) and text.forms[at + 1].isalpha() and text.forms[at + 1][2:]
        if is_counted and len({language.plural_class(numbers.plain(each)) for each in (old, new)}) > 1:
            raise Unsure(f"{text.spelled(at + 1, at + 2)!r} may have to agree with the new number")
        return _like(typed, old, new, now, self.habits.marks(field))

    def _check_agreement(self, mention: Mention, old: tuple[str, ...], new: tuple[str, ...]) -> None:
        language, (start, stop) = self.language, mention.span
        near = {*self.text.forms[max(start - 2, 0) : start], *self.text.forms[stop : stop + 1]}
        is_common = self.text.spelled(start, stop).islower()
        is_number_changed = is_common and bool(language.uncounted.fullmatch(old[-1])) != bool(
            language.uncounted.fullmatch(new[-1])
        )
        is_headed = not near.isdisjoint(language.indefinite | language.verbs) or old[-1].endswith("s") != new[
            -1
        ].endswith("s")
        has_gender = language.agreeing and (is_common or not near.isdisjoint(language.agreeing | language.articles))
        if not mention.slot.functions and (language.inflects or has_gender or (is_number_changed and is_headed)):
            raise Unsure(f"other words may have to agree with {self._written(mention.slot, '')!r}")

    def _article(self, start: int, words: str) -> list[Edit]:
        """`an` for `a`, or the reverse."""
        text, language = self.text, self.language
        usual = text.forms[start - 1] if start else ""
        if (
            usual.endswith("'")
            or language.before_vowels.get(usual, "").endswith("'")
            or usual in language.before_sounds
        ):
            if language.begins_with_vowel(words) is not language.begins_with_vowel(text.spelled(start, start + 1)):
                raise Unsure(f"{text.spelled(start - 1, start)!r} may have to change before {words!r}")
        elif usual in language.before_vowels and text.gap(start):
            if (is_vowel := language.begins_with_vowel(words)) is None:
                raise Unsure(f"its spelling does not tell whether {words!r} begins with a vowel sound")
            typed, article = text.spelled(start - 1, start), language.before_vowels[usual] if is_vowel else usual
            if typed.casefold() != article:
                return [text.replaced(start - 1, start, article.capitalize() if typed[0].isupper() else article)]
        return []


def _is_another_kind(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """As a range is than a number, which may follow `around`, and as words are than either."""
    is_bare = ("#" in old and not any(map(str.isalpha, old))) or new == ("#",)
    return is_bare or (old[0] == "#") != (new[0] == "#") or (old[0] == "#" and old.count("#") != new.count("#"))


def _like(typed: str, old: Decimal, new: Decimal, cell: str, marks: tuple[str, str]) -> str:
    """The new amount as the text wrote the old. `marks` are the decimal and thousands marks of the other texts."""
    mark = next(mark for mark, amount in numbers.readings_of(typed).items() if amount == old)
    whole, fraction = numbers.digits_of(typed, mark) or ("", "")
    other = ",."[mark == ","]
    point = mark if fraction or other in typed else marks[0]
    grouping = other if other in typed else "" if whole[3:] else marks[1]
    own = len((numbers.digits_of(cell, ".") or numbers.digits_of(cell, ",") or ("", ""))[1])
    is_padded = fraction.endswith("0") or len(fraction) == 2 == own
    decimals = len(fraction) if is_padded else min(own, 2) if new % 1 and not fraction else 0
    pattern = (f"#{grouping}##0" if grouping else "0") + point + "0" * decimals + "#"
    return numbers.formatted(new, pattern) or cell
