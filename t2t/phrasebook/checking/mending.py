"""The edits that make a text's stale sentences what the phrasebook would write. It raises Unsure if none can."""

import functools
from collections.abc import Iterator, Sequence

from t2t.phrasebook.checking.parser import BOILERPLATE, Parser, Phrase
from t2t.phrasebook.checking.reading import Reading, quotes_in
from t2t.phrasebook.checking.repair import Repairer, outline
from t2t.phrasebook.checking.text import Edit, Text, Unsure
from t2t.phrasebook.guards import tests_in
from t2t.phrasebook.notation import Piece, Place
from t2t.phrasebook.values import joints_for
from t2t.phrasebook.writing.planner import SIGN
from t2t.phrasebook.writing.realisation import Realiser, parting


class Mender:
    def __init__(self, parser: Parser, is_html: bool, is_upheld: bool) -> None:
        self.parser = parser
        self.grammar = parser.grammar
        self.book = parser.grammar.book
        self.is_upheld = is_upheld
        self.realiser = Realiser(parser.grammar, is_html)
        self.repairer = Repairer(parser)
        self._form = functools.lru_cache(1 << 12)(lambda sentence: self.realiser.form_of(self._pieces(sentence)))

    def edits(self, reading: Reading) -> list[Edit]:
        text = reading.text
        if doubt := reading.doubt or next(self._doubts(reading), ""):
            raise Unsure(doubt)
        old = [each for each in reading.sentences if each.rule != BOILERPLATE]
        new = [self._repaired(each, reading) for each in old]
        added: list[Phrase] = []
        for fact in reading.lacking:
            new, added = self._saying(fact, new, added, reading)
        self._check_complete([*filter(None, new), *added], reading)
        edits = []
        for sentence, phrase in zip(old, new, strict=True):
            if phrase is None:
                edits.append(text.removed(sentence.start, min(sentence.stop, len(text))))
            elif phrase is not sentence:
                edits += self._reworded(sentence, phrase, reading)
        kept = [sentence for sentence, phrase in zip(old, new, strict=True) if phrase]
        return edits + [self._added(phrase, kept, reading) for phrase in sorted(added)]

    def _doubts(self, reading: Reading) -> Iterator[str]:
        if reading.unread and reading.lacking:
            yield "it may need more words, or have them in a sentence that could not be read"
        if self.grammar.language.agreeing and reading.unread and not self._governing.isdisjoint(reading.stale):
            yield "words in a sentence that could not be read may agree with the old value"
        if not set(reading.misquoted).isdisjoint(quotes_in([x for x in reading.sentences if x.rule == BOILERPLATE])):
            yield "the old value is in a sentence that every text has"

    @functools.cached_property
    def _governing(self) -> set[str]:
        """The fields whose value chooses among words that do not say it, as a noun does among articles."""
        fields = set()
        for line in (line for line in self.book.lines() if not line.topic):
            tested = (x.slot.field for x in tests_in(line.guard) if x.relation == "=" and not x.slot.functions)
            fields |= {*tested, *line.suited}.difference(line.says)
        return fields

    def _usable(self, sentence: Phrase, reading: Reading) -> frozenset[int]:
        """The rules that suit the row, and those of the sentence that fail on nothing stale, since it had them."""
        judge, stale = reading.judge, set(reading.stale)
        unsuited = (rule for rule in sentence.rules if rule not in judge.suiting)
        kept = [rule for rule in unsuited if all(stale.isdisjoint(each.fields) for each in judge.failures(rule))]
        return judge.suiting.union(kept) if kept else judge.suiting

    def _repaired(self, sentence: Phrase, reading: Reading) -> Phrase | None:
        """Itself if it is right, and None if it has nothing left to say."""
        judge, usable = reading.judge, self._usable(sentence, reading)
        misquoted = [quote.slot.field for quote in reading.misquoted if sentence.start <= quote.start < sentence.stop]
        if usable.issuperset(rules := sentence.rules):
            return outline(sentence) if misquoted else sentence
        if not self.is_upheld:
            raise Unsure("the texts are too varied to be sure which other words must change")
        said = self.parser.said(rules)
        gone = {x for x in said if judge.is_passed_over(x) and not set(reading.stale).isdisjoint(judge.fields_of(x))}
        blank = [name for name in misquoted if name not in judge.row]
        if gone and gone == said and not (blank or self.parser.is_opening(sentence)):
            return None
        found = self.repairer.sentence(outline(sentence), usable, said - gone, frozenset(reading.lacking))
        # A cell may be blank by oversight, so a quote of it only gives way to wording for just that case.
        if blank and not (found and found.novelty):
            raise Unsure(f"{blank[0]} is blank")
        if not found:
            raise Unsure("the phrasebook has no wording for the new value")
        return found.phrase

    def _saying(
        self, fact: str, sentences: list[Phrase | None], added: list[Phrase], reading: Reading
    ) -> tuple[list[Phrase | None], list[Phrase]]:
        """With the fact in the sentence that takes it with the fewest new lines, or else in a further one."""
        present = [*sentences, *added]
        if any(fact in self.parser.said(each.rules) for each in present if each):
            return sentences, added
        ways = []
        for at, old in enumerate([*present, None]):
            if old or at == len(present):
                usable = self._usable(old, reading) if old else reading.judge.suiting
                facts = self.parser.said(old.rules if old else ()) | {fact}
                if found := self.repairer.sentence(old and outline(old), usable, facts, frozenset()):
                    ways.append((found.novelty, at, found.phrase))
        if not ways:
            raise Unsure(f"the phrasebook has no place for {fact.removeprefix(SIGN)!r} in this text")
        _, at, phrase = min(ways)
        present[at : at + 1] = [phrase]
        return present[: len(sentences)], list(filter(None, present[len(sentences) :]))

    def _check_complete(self, sentences: Sequence[Phrase], reading: Reading) -> None:
        judge = reading.judge
        for fact in judge.lacking(self.parser.said(rule for each in sentences for rule in each.rules)):
            may_be_unread = reading.unread and judge.can_say(fact) and fact not in reading.stale
            if not may_be_unread and not set(reading.stale).isdisjoint(judge.fields_of(fact)):
                raise Unsure("the phrasebook would hold this row back")

    def _pieces(self, phrase: Phrase) -> Iterator[Piece]:
        places = iter(phrase.places)
        for piece in self.grammar.rules[phrase.rule].pieces:
            if not isinstance(piece, Place):
                yield piece
                continue
            first, *later = next(places)
            yield from self._pieces(first)
            joints = joints_for(len(later) + 1, self.book.phrases[piece.kind].join) if later else []
            for joint, each in zip(joints, later, strict=True):
                yield joint
                yield from self._pieces(each)

    def _reworded(self, old: Phrase, new: Phrase, reading: Reading) -> list[Edit]:
        text, row = reading.text, reading.judge.row
        typed, spans = self.realiser.fill(self._form(new), reading.cells)
        # A value that is right keeps the writer's own format and order, as `204.00` does for 204.
        right = {x.slot: x for x in quotes_in([old]) if x not in reading.misquoted}
        for gap, span in reversed(list(zip(self._form(new).gaps, spans, strict=True))):
            if (quote := right.get(gap.slot)) and text.forms[quote.start : quote.stop] != self.parser.value(
                gap.slot, row
            ):
                typed = typed[: span.start] + text.as_typed(text.spelled(quote.start, quote.stop)) + typed[span.end :]
        written = Text(typed, text.language, text.is_html)
        stop = min(old.stop, len(text))
        if not self.book.final_stop and text.forms[stop - 1] == "." and written.forms[-1:] != (".",):
            stop -= 1
        return text.reworded(old.start, stop, written)

    def _added(self, sentence: Phrase, kept: list[Phrase], reading: Reading) -> Edit:
        """After the last sentence of its own part or an earlier one."""
        rules, parts = self.grammar.rules, self.book.parts
        index = rules[sentence.rule].part or 0
        earlier = [each for each in kept if (rules[each.rule].part or 0) <= index]
        if not earlier or not self.book.final_stop:
            raise Unsure("it needs another sentence, whose place is not certain")
        previous, part = parts[rules[earlier[-1].rule].part or 0], parts[index]
        if previous.within != part.within:
            raise Unsure("it needs another sentence, in an element of its own")
        between = parting(part.within, part.between if previous is part else part.before, part.within)
        return reading.text.added(
            earlier[-1].stop, between + self.realiser.fill(self._form(sentence), reading.cells)[0]
        )
