"""Checking the sentences of a text that parse as the phrasebook's lines."""

import functools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from t2t.phrasebook.checking.columns import Column
from t2t.phrasebook.checking.evidence import Judge, quotes_in
from t2t.phrasebook.checking.mending import Mender, Request
from t2t.phrasebook.checking.parser import BOILERPLATE, NEW_VALUE, Forms, Parser, Phrase, Quote
from t2t.phrasebook.checking.text import Edit, Text, Unsure, contains
from t2t.phrasebook.guards import tests_in
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.planner import SIGN, Cells, Planner
from t2t.phrasebook.writing.realisation import Realiser, parting


class Reading(NamedTuple):
    text: Text
    cells: Cells
    judge: Judge
    sentences: list[Phrase]
    misquoted: list[Quote]  # the slots that hold another value than the row's
    stale: list[str]  # fields
    lacking: list[str]  # facts and topics
    doubt: str = ""  # why it must not be mended

    @property
    def unread(self) -> list[tuple[int, int]]:
        stops, starts = [0, *(x.stop for x in self.sentences)], [*(x.start for x in self.sentences), len(self.text)]
        return [(start, stop) for start, stop in zip(stops, starts, strict=True) if start < stop]


class SentenceChecker:
    def __init__(self, grammar: Grammar, is_html: bool, rows: Sequence[Row], fields: Collection[str]) -> None:
        """`rows` are the sheet's, and `fields` its columns. Nothing is concluded from a column that it lacks."""
        self.grammar = grammar
        self.book = grammar.book
        self.fields = set(fields)
        self.parser = Parser(grammar)
        self.planner = Planner(grammar)
        self.mender = Mender(self.parser, Realiser(grammar, is_html))
        self.column = functools.cache(functools.partial(Column, rows=rows, parser=self.parser))

    def _planned(self, row: Row) -> tuple[Cells, Judge]:
        cells, plan = self.planner(row.items())  # type: ignore[arg-type]
        return cells, Judge(self.parser, row, plan)

    def _value(self, slot: Slot, row: Row) -> Forms:
        return self.parser.forms(self.grammar.speller.joined(slot, row) or "")

    def _is_opening(self, sentence: Phrase) -> bool:
        part = None if sentence.rule == BOILERPLATE else self.grammar.rules[sentence.rule].part
        return part is not None and self.book.parts[part].lines is self.book.openings

    def _said(self, sentences: Sequence[Phrase]) -> frozenset[str]:
        return self.mender.said([rule for sentence in sentences for rule in sentence.rules])

    def read(self, text: Text, row: Row) -> Reading:
        """By its row alone."""
        cells, judge = self._planned(row)

        @functools.cache
        def others(slot: Slot, own: Forms, start: int) -> list[Quote]:
            return list(self.column(slot).quotes(slot, own, text, start))

        sentences = self.parser.parse(text.forms, row, judge.plan)
        sentences = sentences or self.parser.parse(text.forms, row, judge.plan, text.breaks(), others)
        sentences = [each for each in sentences if not each.cost or self._is_credible(each, sentences, text, row)]
        quotes = [quote for quote in quotes_in(sentences) if quote.slot.field in self.fields]
        misquoted = [quote for quote in quotes if quote.cost and self.fields.issuperset(quote.slot.others)]
        stale = [quote.slot.field for quote in misquoted if not quote.slot.others]
        for slot in (quote.slot for quote in misquoted if quote.slot.others):
            stale += [slot.field] * {slot.field, *slot.others}.isdisjoint(stale)
        # A cell that the text quotes rightly has not changed, so a guard that fails on it is at fault itself.
        right = {quote.slot.field for quote in quotes if not quote.slot.functions}.difference(stale)
        reading = self._judged(Reading(text, cells, judge, sentences, misquoted, stale, []), self.fields - right)
        if not reading.unread and any(map(self._is_opening, sentences)):
            reading = self._with_lacking(reading, judge.lacking(self._said(sentences)), self.fields - right)
        return reading._replace(doubt=next(self._doubts(reading), ""))

    def _is_credible(self, sentence: Phrase, sentences: list[Phrase], text: Text, row: Row) -> bool:
        """Words that no cell has are taken for a value only where all else fits, and the true value is nowhere else."""
        quotes = quotes_in([sentence])
        new = [quote for quote in quotes if quote.cost >= NEW_VALUE]
        fitting = sum(form[0].isalnum() for form in text.forms[sentence.start : sentence.stop])
        fitting -= sum(form[0].isalnum() for x in quotes if x.cost for form in text.forms[x.start : x.stop])
        rest = (*text.forms[: sentence.start], "", *text.forms[sentence.stop :])
        is_elsewhere = any(contains(rest, self._value(quote.slot, row)) for quote in new)
        is_second_opening = self._is_opening(sentence) and sentence is not next(filter(self._is_opening, sentences))
        return fitting > 0 and not (new[1:] or is_elsewhere or is_second_opening)

    def read_since(self, text: Text, row: Row, old: Row, changed: Collection[str]) -> Reading:
        """By the row that it was written for."""
        (cells, judge), (_, before) = self._planned(row), self._planned(old)
        sentences = self.parser.parse(text.forms, old, before.plan)
        sentences = sentences or self.parser.parse(text.forms, old, before.plan, text.breaks())
        misquoted, stale = [], []
        for quote in quotes_in(sentences):
            own = [name for name in (quote.slot.field, *quote.slot.others) if name in changed]
            if own and self._value(quote.slot, row) != text.forms[quote.start : quote.stop]:
                misquoted.append(quote)
                stale += own
        reading = Reading(text, cells, judge, sentences, misquoted, stale, [])
        if judge.plan != before.plan:
            reading = self._judged(reading, changed)
            if any(map(self._is_opening, sentences)):
                lacking = judge.lacking({*self._said(sentences), *before.lacking(())})
                reading = self._with_lacking(reading, lacking, changed)
        return reading

    def _judged(self, reading: Reading, suspects: Collection[str]) -> Reading:
        """With the fields on which one of its lines is now false."""
        stale = list(reading.stale)
        for rule in (rule for sentence in reading.sentences for rule in sentence.rules):
            for fields, is_false in reading.judge.failures(rule):
                if is_false and self.fields.issuperset(fields) and set(stale).isdisjoint(fields):
                    stale += (name for name in fields if name in suspects)
        return reading._replace(stale=stale)

    def _with_lacking(self, reading: Reading, lacking: list[str], suspects: Collection[str]) -> Reading:
        stale, judge, kept = list(reading.stale), reading.judge, []
        for fact in filter(judge.can_say, lacking):
            fields = judge.fields_of(fact)
            if self.fields.issuperset(fields) and (own := [x for x in fields if x in suspects or x in stale]):
                kept.append(fact)
                stale += own * set(stale).isdisjoint(own)
        return reading._replace(stale=stale, lacking=kept)

    def _doubts(self, reading: Reading) -> Iterator[str]:
        """Those that the old row would settle."""
        text, row = reading.text, reading.judge.row
        right = {quote.slot for quote in quotes_in(reading.sentences) if not quote.cost}
        for quote in reading.misquoted:
            words = text.spelled(quote.start, quote.stop)
            if not self.column(quote.slot).is_surely_a_value(quote, self._value(quote.slot, row), text):
                yield f"no row has {words!r}, so that may be more than an old value"
            if quote.slot in right:
                yield f"it gives {quote.slot.field} twice, and once rightly"
            if any(contains(text.forms[a:b], text.forms[quote.start : quote.stop]) for a, b in reading.unread):
                yield f"it has {words!r} in another sentence too"

    def edits(self, reading: Reading) -> list[Edit]:
        """Raises Unsure."""
        text, stale = reading.text, set(reading.stale)
        if reading.doubt:
            raise Unsure(reading.doubt)
        if reading.unread and reading.lacking:
            raise Unsure("it may need more words, or have them in a sentence that could not be read")
        if reading.unread and self.grammar.language.agreeing and not stale.isdisjoint(self._governing):
            raise Unsure("words in a sentence that could not be read may agree with the old value")
        old = [each for each in reading.sentences if each.rule != BOILERPLATE]
        if len(quotes_in([x for x in old if x.quotes or x.places])) < len(quotes_in(reading.sentences)):
            constant = quotes_in([each for each in reading.sentences if each.rule == BOILERPLATE])
            if not set(constant).isdisjoint(reading.misquoted):
                raise Unsure("the old value is in a sentence that every text has")
        new = self._derived(reading, old)
        edits = []
        for sentence, phrase in zip(old, new, strict=False):
            if phrase is None:
                edits.append(text.removed(sentence.start, min(sentence.stop, len(text))))
            elif phrase is not sentence:
                edits += self._reworded(sentence, phrase, reading)
        kept = [sentence for sentence, phrase in zip(old, new, strict=False) if phrase]
        added = sorted(filter(None, new[len(old) :]), key=lambda each: each.rule)
        return edits + [self._added(phrase, kept, reading) for phrase in added]

    @functools.cached_property
    def _governing(self) -> set[str]:
        """The fields whose value chooses among words that do not say it, as a noun does among articles."""
        lines = [line for line in self.book.lines() if not line.topic]
        tested = (
            (line, x.slot.field)
            for line in lines
            for x in tests_in(line.guard)
            if x.relation == "=" and not x.slot.functions
        )
        return {
            name for line, name in (*tested, *((x, name) for x in lines for name in x.suited)) if name not in line.says
        }

    def _derived(self, reading: Reading, old: list[Phrase]) -> list[Phrase | None]:
        """For each sentence itself, its new derivation, or None if it must go. Any further ones are to be added."""
        judge, stale, mender = reading.judge, set(reading.stale), self.mender
        lacking = frozenset(reading.lacking)
        requests: list[Request] = []
        new: list[Phrase | None] = []
        for sentence in old:
            rules = sentence.rules
            unsuited = {rule for rule in rules if rule not in judge.suiting}
            failing = {rule for rule in unsuited if any(stale.intersection(x.fields) for x in judge.failures(rule))}
            requests.append(Request(judge.suiting | (unsuited - failing) if unsuited else judge.suiting, rules))
            if not failing and not any(sentence.start <= x.start < sentence.stop for x in reading.misquoted):
                new.append(sentence)
                continue
            said = mender.said(rules)
            gone = {fact for fact in said if judge.is_passed_over(fact) and stale.intersection(judge.fields_of(fact))}
            blank = [x.slot.field for x in quotes_in([sentence]) if x.slot.field not in judge.row]
            if blank and not any(map(judge.has_rival, failing)):
                raise Unsure(f"{blank[0]} is now blank")
            found = mender.sentence(requests[-1], said - gone, lacking) if said - gone or not gone else None
            if not found and (said - gone or not gone or self._is_opening(sentence)):
                raise Unsure("the phrasebook has no wording for the new value")
            new.append(found and found.phrase)
            lacking -= found.facts if found else frozenset()
        for fact in (fact for fact in reading.lacking if fact not in self._said(list(filter(None, new)))):
            ways = [
                (found.novelty, at, found.phrase)
                for at, (request, own) in enumerate(
                    zip([*requests, Request(judge.suiting, ())], [*new, None], strict=True)
                )
                if (own or at == len(new))
                and (found := mender.sentence(request, self._said([own] if own else []) | {fact}, frozenset()))
            ]
            if not ways:
                raise Unsure(f"the phrasebook has no place for {fact.removeprefix(SIGN)!r} in this text")
            _, at, phrase = min(ways)
            new[at : at + 1] = [phrase]
            requests[at : at + 1] = [Request(judge.suiting, phrase.rules) if at >= len(old) else requests[at]]
        for fact in judge.lacking(self._said(list(filter(None, new)))):
            if stale.intersection(judge.fields_of(fact)) and (
                fact in stale or not (reading.unread and judge.can_say(fact))
            ):
                raise Unsure("the phrasebook would hold this row back")
        return new

    def _written(self, phrase: Phrase, reading: Reading) -> str:
        return self.mender.realiser.fill(self.mender.form(phrase), reading.cells)[0]

    def _reworded(self, sentence: Phrase, phrase: Phrase, reading: Reading) -> list[Edit]:
        text = reading.text
        new = Text(self._written(phrase, reading), text.language, text.is_html)
        stop = min(sentence.stop, len(text))
        stop -= not self.book.final_stop and text.forms[stop - 1] == "." and new.forms[-1:] != (".",)
        return text.reworded(sentence.start, stop, new)

    def _added(self, phrase: Phrase, kept: list[Phrase], reading: Reading) -> Edit:
        """After the last sentence of its own part or an earlier one."""
        rules, parts = self.grammar.rules, self.book.parts
        index = rules[phrase.rule].part or 0
        earlier = [each for each in kept if (rules[each.rule].part or 0) <= index]
        if not earlier or not self.book.final_stop:
            raise Unsure("it needs another sentence, whose place is not certain")
        previous, part = parts[rules[earlier[-1].rule].part or 0], parts[index]
        if previous.within != part.within:
            raise Unsure("it needs another sentence, in an element of its own")
        between = parting(part.within, part.between if previous is part else part.before, part.within)
        return reading.text.added(earlier[-1].stop, between + self._written(phrase, reading))
