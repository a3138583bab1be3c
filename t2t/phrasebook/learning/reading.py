"""The first half of learning: from described rows to their sentences, with slots, guards and hidden words marked."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal

from t2t.phrasebook.book import Field
from t2t.phrasebook.guards import Test
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.alignment import Aligner, Indexed, Mention, chosen, cost_of, symbols_of
from t2t.phrasebook.learning.constants import FIELDS_TO_A_ROW, MOST_TEXTS, MOSTLY
from t2t.phrasebook.learning.guarding import GuardLearner
from t2t.phrasebook.learning.paraphrase import Judge
from t2t.phrasebook.learning.sentences import sentences_of, with_final_stops
from t2t.phrasebook.learning.spelling import Quote, decimal_marks, learn_spelling
from t2t.phrasebook.learning.stated_cells import StatedCells
from t2t.phrasebook.learning.statements import Statements
from t2t.phrasebook.learning.symbols import Symbols, Text, said_in
from t2t.phrasebook.learning.word_classes import is_in_name
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row, Speller, items_as_list, text_of


class Reader:
    """`texts` are the described rows' own. `read` gives those of further rows, without guards."""

    def __init__(
        self,
        rows: Sequence[Row],
        typed: Sequence[str],
        others: Sequence[Row],
        columns: Collection[str],
        language: Language,
    ) -> None:
        self.language = language
        every_field = {name for row in rows for name in row}
        self.is_open_ended = len(every_field) * len(rows) > FIELDS_TO_A_ROW * sum(map(len, rows))
        self.has_capitals = 2 * sum(text != text.lower() for text in typed) > len(typed)
        marks = decimal_marks(rows, typed, others, language)
        speller = Speller({name: Field(decimal_mark_in_cells=mark) for name, mark in marks.items()}, language)
        indexed = [Indexed(text, language) for text in typed]
        self.aligner = Aligner(rows, indexed, speller, may_derive=not self.is_open_ended)
        candidates = list(map(self.aligner.candidates, rows, indexed))
        self.given_whole = _given_whole(map(chosen, candidates))
        mentions = list(map(self._mentions, candidates))
        quotes = [Quote(row, text, x) for row, text, own in zip(rows, indexed, mentions, strict=True) for x in own]
        slots, fields = learn_spelling(quotes, speller)
        self.speller = Speller(fields, language)
        spelled = iter(slots)
        symbols = [
            symbols_of(text, own, list(itertools.islice(spelled, len(own))))
            for text, own in zip(indexed, mentions, strict=True)
        ]
        texts, self.final_stop = with_final_stops([sentences_of(each, language, self.has_capitals) for each in symbols])
        self.learner = GuardLearner(
            rows, list(dict.fromkeys(each.mention.slot for each in quotes)), columns, self.speller
        )
        self.statements = Statements(texts, self.learner, language, self.is_open_ended)
        self.with_stated_cells = StatedCells(self.statements)
        texts = list(map(self.with_stated_cells, map(self.statements, texts, itertools.count()), rows))
        self.names = _names(texts)
        self.judge = Judge(texts, self.names, language)
        same, shown = _same_columns(candidates, mentions, indexed), _as_shown(quotes, slots, others)
        if self.is_open_ended:
            shown |= _without_remarks(quotes, slots, language)
        self.texts = [
            [self.judge(each._replace(symbols=_with_tests(each.symbols, same, shown))) for each in text]
            for text in texts
        ]

    def _mentions(self, candidates: list[Mention]) -> list[Mention]:
        """A part of a cell that the text also has whole gives way to any other reading of the same words."""
        whole = {each.slot.field for each in chosen(candidates) if not each.slot.is_part}
        kept = (
            x for x in candidates if not x.slot.is_part or x.slot.field in whole or x.slot.field not in self.given_whole
        )
        return chosen(sorted(kept, key=lambda x: (x.start - x.stop, x.slot.is_part and x.slot.field in whole)))

    def read(self, row: Row, typed: str) -> Text:
        text = Indexed(typed, self.language)
        mentions = self._mentions(self.aligner.candidates(row, text))
        symbols = symbols_of(text, mentions, [each.slot for each in mentions])
        return self.with_stated_cells(sentences_of(symbols, self.language, self.has_capitals), row)


def _given_whole(texts: Iterable[list[Mention]]) -> set[str]:
    """The fields that more texts quote whole than only in part. A text with only a part has left the rest out."""
    lead: Counter[str] = Counter()
    for mentions in texts:
        whole = {each.slot.field for each in mentions if not each.slot.is_part}
        lead.update(whole)
        lead.subtract({each.slot.field for each in mentions} - whole)
    return set(+lead)


def _same_columns(
    candidates: list[list[Mention]], mentions: list[list[Mention]], texts: list[Indexed]
) -> dict[str, tuple[Test, ...]]:
    """A slot may be either of two columns that were always equal, so it suits only rows in which they still are."""
    rivals: dict[Slot, set[Slot]] = {}
    for every, own, text in zip(candidates, mentions, texts, strict=True):
        by_span = defaultdict(set)
        for each in (each for each in every if each.is_exact and not cost_of(each.slot)):
            by_span[each.start, each.stop].add(each.slot)
        for slot, start, stop, *_ in (each for each in own if not cost_of(each.slot)):
            is_labelled = any(is_in_name(form, slot.field) for form in text.forms[max(start - 2, 0) : stop + 1])
            found = set() if is_labelled else by_span[start, stop] - {slot}
            rivals[slot] = rivals.get(slot, found) & found
    return {slot.field: tuple(Test(slot, "=", (each,)) for each in sorted(own)) for slot, own in rivals.items() if own}


def _as_shown(quotes: Sequence[Quote], slots: Sequence[Slot], others: Sequence[Row]) -> dict[Slot, tuple[Test, ...]]:
    """A result of nought, and a list in a column that often has them, tend to get words of their own."""
    by_slot: dict[Slot, list[Quote]] = defaultdict(list)
    for quote, slot in zip(quotes, slots, strict=True):
        by_slot[slot].append(quote)

    @functools.cache
    def lists_are_unshown(name: str) -> bool:
        shown = (items_as_list(x.row[name])[1:] for x in quotes if x.mention.slot.field == name)
        are_lists = [bool(items_as_list(row[name])[1:]) for row in others[:MOST_TEXTS] if name in row]
        return sum(are_lists) > (1 - MOSTLY) * len(are_lists) and not any(shown)

    tests: dict[Slot, tuple[Test, ...]] = {}
    for slot, own in by_slot.items():
        plain = own[0].mention.slot
        if any(x.startswith(("minus", "from", "discount")) for x in plain.functions) and all(
            x.mention.key for x in own
        ):
            tests[slot] = (Test(plain, "!=", (Decimal(0),)),)
        elif not slot.functions and lists_are_unshown(slot.field):
            tests[slot] = (Test(Slot(slot.field, ("count",)), "=", (Decimal(1),)),)
    return tests


def _without_remarks(
    quotes: Sequence[Quote], slots: Sequence[Slot], language: Language
) -> dict[Slot, tuple[Test, ...]]:
    """A remark in brackets may take back what its cell says, as `(manager)` does of a player's club."""
    bracket = "-lrb-" if language.pretokenized else "("
    shown = {each.mention.slot.field for each in quotes if bracket in text_of(each.row[each.mention.slot.field])}
    return {x: (Test(Slot(x.field, (f"after:{bracket}",)), "is blank"),) for x in slots if x.field not in shown}


def _with_tests(symbols: Symbols, same: dict[str, tuple[Test, ...]], shown: dict[Slot, tuple[Test, ...]]) -> Symbols:
    return tuple(
        x._replace(agrees=(*x.agrees, *same.get(x.slot.field, ()), *shown.get(x.slot, ()))) if x.slot else x
        for x in symbols
    )


def _names(texts: Sequence[Text]) -> list[str]:
    """The fields by which texts refer to a row: the words that most first sentences quote."""
    counts: Counter[str] = Counter()
    for text in texts:
        first = next((each.symbols for each in text if said_in(each.symbols)), ())
        counts.update({x.slot.field for x in first if x.slot and not x.slot.join and x.written[:1].isalpha()})
    return [name for name, count in counts.items() if count >= MOSTLY * len(texts)]
