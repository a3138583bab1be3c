"""The sentences of a text that parse as the phrasebook's lines, and the fields on which they are stale."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from t2t.phrasebook.checking.columns import Column
from t2t.phrasebook.checking.judge import Judge
from t2t.phrasebook.checking.parser import NEW_VALUE, Forms, Parser, Phrase, Quote
from t2t.phrasebook.checking.text import Span, Text, contains
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.planner import Cells, Planner


@dataclass(frozen=True)
class Reading:
    text: Text
    cells: Cells
    judge: Judge
    sentences: list[Phrase]
    misquoted: list[Quote]  # the slots that hold another value than the row's
    stale: list[str]  # fields
    lacking: Sequence[str] = ()  # facts and topics
    doubt: str = ""  # why it must not be mended

    @property
    def unread(self) -> list[Span]:
        stops, starts = [0, *(x.stop for x in self.sentences)], [*(x.start for x in self.sentences), len(self.text)]
        return [(start, stop) for start, stop in zip(stops, starts, strict=True) if start < stop]


def quotes_in(sentences: Sequence[Phrase]) -> list[Quote]:
    return [quote for sentence in sentences for phrase in sentence.walk() for quote in phrase.quotes]


class Reader:
    def __init__(self, parser: Parser, rows: Sequence[Row], fields: Collection[str], is_upheld: bool) -> None:
        """`rows` are the sheet's, and `fields` its columns. Nothing is concluded from a column that it lacks."""
        self.parser = parser
        self.fields = set(fields)
        self.is_upheld = is_upheld
        self.planner = Planner(parser.grammar)
        self.column = functools.cache(functools.partial(Column, rows=rows, parser=parser))

    def _planned(self, row: Row) -> tuple[Cells, Judge]:
        cells, plan = self.planner(row.items())  # type: ignore[arg-type]
        return cells, Judge(self.parser, row, plan)

    def read(self, text: Text, row: Row, upholds: Callable[[Phrase, Judge], bool] | None = None) -> Reading:
        """By its row alone. A sentence that differs from the row stays unread if `upholds` refuses it."""
        cells, judge = self._planned(row)

        @functools.cache
        def others(slot: Slot, own: Forms, start: int) -> list[Quote]:
            return list(self.column(slot).quotes(slot, own, text, start))

        sentences = self.parser.parse(text.forms, row, judge.plan)
        sentences = sentences or self.parser.parse(text.forms, row, judge.plan, text.breaks(), others)
        sentences = [each for each in sentences if not each.cost or self._is_credible(each, sentences, text, row)]
        sentences = [each for each in sentences if not (each.cost and upholds) or upholds(each, judge)]
        misquoted = [
            x for x in quotes_in(sentences) if x.cost and self.fields.issuperset([x.slot.field, *x.slot.others])
        ]
        stale = [quote.slot.field for quote in misquoted if not quote.slot.others]
        for slot in (quote.slot for quote in misquoted if quote.slot.others):
            stale += [slot.field] * {slot.field, *slot.others}.isdisjoint(stale)
        reading = self._with_false_lines(Reading(text, cells, judge, sentences, misquoted, stale), self.fields)
        if not reading.unread:
            reading = self._with_lacking(reading, (), self.fields)
        return replace(reading, doubt=next(self._doubts(reading), reading.doubt)) if misquoted else reading

    def _is_credible(self, sentence: Phrase, sentences: list[Phrase], text: Text, row: Row) -> bool:
        """Words that no cell has are taken for a value only where all else fits, and the true value is nowhere else."""
        quotes, is_opening = quotes_in([sentence]), self.parser.is_opening
        new = [quote for quote in quotes if quote.cost >= NEW_VALUE]
        differing = {at for quote in quotes if quote.cost for at in range(quote.start, quote.stop)}
        fits = any(
            x[0].isalnum()
            for at, x in enumerate(text.forms)
            if sentence.start <= at < sentence.stop and at not in differing
        )
        rest = (*text.forms[: sentence.start], "", *text.forms[sentence.stop :])
        is_elsewhere = any(contains(rest, self.parser.value(quote.slot, row) or ()) for quote in new)
        is_second_opening = is_opening(sentence) and sentence is not next(filter(is_opening, sentences))
        return fits and not (new[1:] or is_elsewhere or is_second_opening)

    def _doubts(self, reading: Reading) -> Iterator[str]:
        """Those that the old row would settle."""
        text, row = reading.text, reading.judge.row
        right = {quote.slot for quote in quotes_in(reading.sentences) if not quote.cost}
        for quote in reading.misquoted:
            words, own = text.spelled(quote.start, quote.stop), self.parser.value(quote.slot, row) or ()
            if quote.slot.field not in row:
                yield f"{quote.slot.field} is blank"
            if not self.column(quote.slot).is_surely_a_value(quote, own, text):
                yield f"no row has {words!r}, so that may be more than an old value"
            if quote.slot in right:
                yield f"it gives {quote.slot.field} twice, and once rightly"
            if any(a <= at < b for at, _ in text.find(text.forms[quote.start : quote.stop]) for a, b in reading.unread):
                yield f"it has {words!r} in another sentence too"
            if any(a <= at < b for at, _ in text.find(own) for a, b in reading.unread):
                yield f"another sentence has {quote.slot.field} rightly"

    def read_since(self, text: Text, row: Row, old: Row, changed: Collection[str]) -> Reading:
        """By the row that it was written for."""
        (cells, judge), (_, before) = self._planned(row), self._planned(old)
        sentences = self.parser.parse(text.forms, old, before.plan)
        sentences = sentences or self.parser.parse(text.forms, old, before.plan, text.breaks())
        misquoted = [
            quote
            for quote in quotes_in(sentences)
            if any(name in changed for name in self.parser.named[quote.slot])
            and self.parser.value(quote.slot, row) != text.forms[quote.start : quote.stop]
        ]
        if not self.is_upheld:  # its slots may be chance, so those sentences are left to be judged as any prose is
            sentences, misquoted = [x for x in sentences if set(misquoted).isdisjoint(quotes_in([x]))], []
        stale = [name for quote in misquoted for name in self.parser.named[quote.slot] if name in changed]
        reading = Reading(text, cells, judge, sentences, misquoted, stale)
        if judge.plan == before.plan:
            return reading
        return self._with_lacking(self._with_false_lines(reading, changed), before.lacking(()), changed)

    def _with_false_lines(self, reading: Reading, suspects: Collection[str]) -> Reading:
        stale, judge, doubt = list(reading.stale), reading.judge, ""
        for rule in (rule for sentence in reading.sentences for rule in sentence.rules if rule not in judge.suiting):
            line = judge.line(rule)
            is_trusted = self.is_upheld or not line.seen
            for fields, is_false in judge.failures(rule):
                own = [name for name in fields if name in suspects and (is_trusted or name in line.stated)]
                if is_false and own and self.fields.issuperset(fields) and set(stale).isdisjoint(fields):
                    stale += own
                    doubt = doubt if is_trusted else f"the texts are too varied to be sure what says {own[0]}"
        return replace(reading, stale=stale, doubt=doubt) if stale != reading.stale else reading

    def _with_lacking(self, reading: Reading, excused: Collection[str], suspects: Collection[str]) -> Reading:
        """With what the phrasebook now requires, and the text does not say."""
        if not (self.is_upheld and any(map(self.parser.is_opening, reading.sentences))):
            return reading
        stale, judge, lacking = list(reading.stale), reading.judge, []
        said = self.parser.said(rule for sentence in reading.sentences for rule in sentence.rules)
        for fact in filter(judge.can_say, judge.lacking(said.union(excused))):
            fields = judge.fields_of(fact)
            if self.fields.issuperset(fields) and (own := [name for name in fields if name in suspects]):
                lacking.append(fact)
                stale += own * set(stale).isdisjoint(own)
        return replace(reading, stale=stale, lacking=lacking) if lacking else reading
