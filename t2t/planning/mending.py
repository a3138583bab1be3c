"""Changing a stale value in a finished text, with the words that must agree with it and no others."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping

from t2t.planning import values
from t2t.planning.facts import SEPARATORS
from t2t.planning.grammar import conditions_of
from t2t.planning.parsing import Mention, Parser
from t2t.planning.phrasebook import Line, Piece, Slot
from t2t.planning.planner import Cell, Planner
from t2t.planning.realisation import Realiser
from t2t.planning.words import Stretch, Words

Cells = Mapping[str, Cell]
Edit = tuple[int, int, list[Piece]]  # the words to replace, and what stands in their place


class Mender:
    def __init__(self, parser: Parser, realiser: Realiser) -> None:
        self.parser = parser
        self.realiser = realiser
        self.grammar = realiser.grammar
        self.language = realiser.language
        self.planner = Planner(realiser.grammar, ())

    def mended(self, words: Words, row: Mapping[str, values.Tokens], name: str, mentions: list[Mention]) -> str | None:
        """The text with the field's first stale mention put right. None where that cannot be done surely."""
        own = [each for each in mentions if each.field == name]
        mention = max(own, key=lambda each: (not each.agrees, each.evidence))
        cells = {field: self.planner.cell(field, tokens) for field, tokens in row.items()}
        is_scattered = self.parser.field(name).is_list and len(own) > 1
        if name not in cells or not mention.is_sure or is_scattered or self._changes_class(mention, words, cells):
            return None
        if self._may_go_on(mention, words, mentions):
            return None
        edit = next(self._edits(mention, words, cells, mentions), None)
        if not (edit := edit and self._with_article(edit, words)):
            return None
        start, stop, pieces = edit
        old, (new, _) = words.between(start, stop), self.realiser.fill(self.realiser.form_of(pieces), cells)
        if (self.realiser.is_html and "<" in old) or not words.breaks.isdisjoint(range(start + 1, stop)):
            return None
        if pieces[0] and old[:1].isupper():
            new = new[:1].upper() + new[1:]
        return words.text[: words.starts[start]] + new + words.text[words.stops[stop - 1] :]

    def _changes_class(self, mention: Mention, words: Words, cells: Cells) -> bool:
        """Whether other sentences, or a word that the parser cannot tell from its twin, may have to change too."""
        name = mention.field
        old = values.compared(" ".join(words.forms[mention.start : mention.stop]))
        new = values.compared(values.value_of(cells[name].tokens))
        elided = Counter(each.rstrip("'") for each in self.language.before_vowels.values())
        is_doubtful = any(elided[form] > 1 for form in words.forms[max(mention.start - 1, 0) : mention.start])
        for line in self.grammar.book.lines():
            suited = set(map(values.compared, line.when.get(name, ())))
            is_quoted_elsewhere = name not in line.fields or is_doubtful
            if is_quoted_elsewhere and (old in suited) != (new in suited):
                return True
        return False

    def _may_go_on(self, mention: Mention, words: Words, mentions: list[Mention]) -> bool:
        """Whether the old value may have further items, which no cell has any more."""
        joints = SEPARATORS | self.language.conjunctions | {"/"}
        known = {place for each in mentions for place in range(each.start, each.stop)}
        for joint, item in ((mention.stop, mention.stop + 1), (mention.start - 1, mention.start - 2)):
            if self.parser.field(mention.field).is_list and 0 <= item < len(words.forms) and item not in known:
                is_apart = not words.breaks.isdisjoint(range(min(joint, item), max(joint, item) + 1))
                if words.forms[joint] in joints and not (is_apart or self.parser.is_wording(words.forms[item])):
                    return True
        return False

    def _suits(self, line: Line, cells: Cells, name: str | None = None) -> bool:
        """Whether the row meets the line's conditions on one field, or on all. A form also needs its noun's class."""
        for condition in conditions_of(line, self.language):
            step = cells[condition.field].step if condition.field in cells else None
            is_asked = name in (None, condition.field) or (condition.when and self.parser.field(name).forms)
            if is_asked and not (step and self.grammar.conditions[condition] in step.met):
                return False
        return True

    def _edits(self, mention: Mention, words: Words, cells: Cells, mentions: list[Mention]) -> Iterator[Edit]:
        """First by the longest stretch of a line that the text has whole, or by its twin for the new value."""
        name, parser = mention.field, self.parser
        if mention.says:
            yield from self._by_twin(
                mention.says, parser.matched(mention.says, 0, mention.start, 1, words, mentions), cells, name
            )
            return
        matches = sorted(parser.around(mention, words, mentions), key=lambda match: -len(match[2]))
        if words.forms[mention.stop - 1] not in {value[-1] for value in mention.items} and mention.items:
            return  # the text has given the value an ending of its own
        for stretch, first, ends in matches:
            slot = stretch.symbols[first + ends.index(mention.start)]
            if len(ends) > len(stretch.symbols) > 1 and isinstance(slot, Slot):
                if self._suits(stretch.line, cells, name):
                    yield mention.start, mention.stop, ["", slot]
                yield from self._by_twin(stretch, ends, cells, name)
        stretch, first, ends = matches[0]
        slot = stretch.symbols[first + ends.index(mention.start)]
        if isinstance(slot, Slot) and self._needs_no_agreement(mention, words, cells[name].tokens, slot):
            yield mention.start, mention.stop, ["", slot]

    def _needs_no_agreement(self, mention: Mention, words: Words, tokens: values.Tokens, slot: Slot) -> bool:
        field, language = self.parser.field(mention.field), self.language
        is_one = "1" in words.forms[mention.start : mention.stop], "1" in values.value_of(tokens).split()
        has_gender = language.agreeing and not values.is_number(tokens)
        is_limited = any(line.when.get(mention.field) for line in self.grammar.book.lines())
        is_plain = not (is_limited or field.is_list or field.forms or language.inflects or has_gender)
        return is_plain and is_one[0] == is_one[1] and values.spelled(tokens, slot, field) is not None

    def _by_twin(self, old: Stretch, ends: list[int], cells: Cells, name: str) -> Iterator[Edit]:
        """A twin says the same fields in the same place, and suits the row. Only the words that differ are changed."""

        def others(of: Stretch) -> list[object]:
            own = (each for each in self.parser.stretches if each.line is of.line and each.number != of.number)
            return [of.group, of.number, sorted(of.line.fields), of.line.places, *(each.symbols for each in own)]

        def shared(pairs: Iterator[tuple[object, object]]) -> int:
            is_kept = (a == b and not (isinstance(a, Slot) and a.field == name) for a, b in pairs)
            return sum(itertools.takewhile(bool, is_kept))

        edits = []
        for new in self.parser.stretches:
            if name in new.line.fields and others(new) == others(old) and self._suits(new.line, cells) and new.symbols:
                room = min(len(old.symbols), len(new.symbols)) - 1
                before = min(shared(zip(old.symbols, new.symbols, strict=False)), room)
                after = min(shared(zip(old.symbols[::-1], new.symbols[::-1], strict=False)), room - before)
                pieces = new.pieces(before, len(new.symbols) - after)
                edits.append((len(new.symbols) - 2 * (before + after), (ends[before], ends[-1 - after], pieces)))
        return (edit for _, edit in sorted(edits, key=lambda pair: pair[0]) if edit[0] < edit[1])

    def _with_article(self, edit: Edit, words: Words) -> Edit | None:
        """The word before, if it depends on the next one's sound. An elided `l'` may stand for either of two."""
        start, stop, pieces = edit
        written = words.between(start - 1, start).lower().replace("’", "'") if start else ""
        usual = [word for word, elided in self.language.before_vowels.items() if written in (word, elided)]
        if len(usual) != 1:
            return None if usual else edit
        return start - 1, stop, [f"{usual[0]} ", *filter(None, pieces)]
