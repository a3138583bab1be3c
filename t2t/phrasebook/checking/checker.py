"""The two kinds of evidence that a text is stale: a sentence that parses with another value, and the old row."""

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from t2t.phrasebook.checking.habits import Habits, Proposer
from t2t.phrasebook.checking.mending import Mender
from t2t.phrasebook.checking.parser import Parser
from t2t.phrasebook.checking.quotes import Mention, QuoteChecker
from t2t.phrasebook.checking.reading import Reader, Reading, quotes_in
from t2t.phrasebook.checking.support import Support
from t2t.phrasebook.checking.text import Change, Edit, Text, Unsure
from t2t.phrasebook.values import Row, text_of, value_of
from t2t.phrasebook.writing.grammar import Grammar


@dataclass(frozen=True)
class Finding:
    stale: list[str] = field(default_factory=list)  # the fields that the text states with another value than its row's
    fixed: str | None = None  # the text with only those words changed, if that could be done surely
    name: str = ""  # the row's subject, if it is stale
    text: str = ""  # as the sheet has it, if it is stale
    changes: list[Change] = field(default_factory=list)  # each stretch that `fixed` changes, before and after
    unsure: str = ""  # why a stale text is not fixed
    unchecked: bool = False  # some of it is not in the phrasebook's wording, or the earlier export lacks its row


class Checker:
    def __init__(
        self,
        grammar: Grammar,
        fields: Collection[str],
        propose: Proposer,
        rows: Sequence[Row] = (),
        described: Sequence[tuple[Row, str]] = (),
        old: Sequence[tuple[Row, str]] = (),
        is_html: bool = False,
        escapes_breaks: bool = False,
        is_upheld: bool = True,
    ) -> None:
        """`fields` and `rows` are the sheet's, `described` some of its rows with their texts, and `old` some of an
        earlier export. `is_upheld` is whether replay upheld the phrasebook.
        """
        self.grammar = grammar
        self.fields = fields
        self.described = described
        self.old = old
        self.is_upheld = is_upheld
        self.propose = propose
        self.text = functools.partial(Text, language=grammar.language, is_html=is_html, escapes_breaks=escapes_breaks)
        parser = Parser(grammar)
        self.reader = Reader(parser, rows, fields, is_upheld)
        self.mender = Mender(parser, is_html, is_upheld)

    @functools.cached_property
    def habits(self) -> Habits:
        slots = (slot for line in self.grammar.book.lines() for slot in line.slots)
        return Habits([(row, self.text(typed)) for row, typed in self.old], self.grammar.speller, self.propose, slots)

    @functools.cached_property
    def support(self) -> Support:
        return Support(self.reader.read(self.text(typed), row) for row, typed in self.described)

    def check(self, typed: str, row: Row) -> Finding:
        reading = self.reader.read(self.text(typed), row, None if self.is_upheld else self.support.upholds)
        return self._finding(reading, reading.stale, lambda: self._mended(reading), bool(reading.unread))

    def check_since(self, typed: str, row: Row, old: Row) -> Finding:
        changed = [
            name
            for name in self.fields
            if row.get(name) != old.get(name) and value_of(row.get(name, ())) != value_of(old.get(name, ()))
        ]
        if not changed:
            return Finding()
        reading = self.reader.read_since(self.text(typed), row, old, changed)
        if not reading.unread and set(reading.stale).issuperset(changed):
            return self._finding(reading, reading.stale, lambda: self._mended(reading))
        quoting = QuoteChecker(self.habits, reading.text, row, old)
        mentions = [each for each in quoting.mentions(changed) if not _is_settled(each, reading)]
        doubtful = [each for each in mentions if not quoting.is_explained(each)]
        # Words that something else explains are still listed, unless the text says the cell in another place.
        said = {*reading.stale, *(each.field for each in doubtful)}
        said.update(name for name, _ in self.habits.covered(row, reading.text) if name in changed)
        listed = [each for each in mentions if each.field not in said]

        def edits() -> list[Edit]:
            for name, _, span in listed:
                raise Unsure(f"{reading.text.spelled(*span)!r} was {name}, but seems to be something else there")
            return (self._mended(reading) if reading.stale else []) + quoting.edits(doubtful)

        return self._finding(reading, [*reading.stale, *(each.field for each in (*doubtful, *listed))], edits)

    def _mended(self, reading: Reading) -> list[Edit]:
        edits = self.mender.edits(reading)
        if doubt := next(self.support.doubts(reading, self.is_upheld), ""):
            raise Unsure(doubt)
        return edits

    def _finding(
        self, reading: Reading, stale: list[str], edits: Callable[[], list[Edit]], unchecked: bool = False
    ) -> Finding:
        if not stale:
            return Finding(unchecked=unchecked)
        text, name = reading.text, text_of(reading.judge.row.get(self.grammar.book.subject, ()))
        try:
            fixed, changes = text.edited(edits())
        except Unsure as doubt:
            return Finding(list(dict.fromkeys(stale)), None, name, text.typed, [], str(doubt), unchecked)
        return Finding(list(dict.fromkeys(stale)), fixed, name, text.typed, changes, "", unchecked)


def _is_settled(mention: Mention, reading: Reading) -> bool:
    """Whether it is in a sentence that the phrasebook will mend, or in a slot that holds the field as it now is."""
    start, stop = mention.span
    if mention.field in reading.stale:
        return any(each.start <= start and stop <= each.stop for each in reading.sentences)
    return any(
        x.start <= start and stop <= x.stop
        for x in quotes_in(reading.sentences)
        if x.slot.field == mention.field or x in reading.misquoted
    )
