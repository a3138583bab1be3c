"""From described rows to their phrasebook."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from t2t.phrasebook import values
from t2t.phrasebook.book import Field, Kind, Line, Phrasebook
from t2t.phrasebook.guards import Guard, Test, guard_of, notation_of_guard, tests_in
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning import collection, selection
from t2t.phrasebook.learning.choices import Chooser
from t2t.phrasebook.learning.constants import MOST_TEXTS
from t2t.phrasebook.learning.coordination import NOUNS
from t2t.phrasebook.learning.families import families_of, joined
from t2t.phrasebook.learning.grouping import Grouping
from t2t.phrasebook.learning.reading import Reader
from t2t.phrasebook.learning.replay import Verdict, replay
from t2t.phrasebook.learning.sentences import without_cut_ends
from t2t.phrasebook.learning.spelling import join_of
from t2t.phrasebook.learning.structure import OPENING
from t2t.phrasebook.learning.symbols import TOPIC, is_few, marker, rows_of, said_in, wording_of
from t2t.phrasebook.logic import conjoined
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.grammar import counted_slots, governing_slots


class Learned(NamedTuple):
    book: Phrasebook
    reader: Reader
    left_out: dict[str, list[int]]  # wording that no column explains, with the described rows that have it
    sources: dict[str, list[int]]  # the same for each line's text


def learn(
    rows: Sequence[Row],
    typed: Sequence[str],
    language: Language,
    others: Sequence[Row] = (),
    columns: Collection[str] = (),
) -> Learned:
    """`others` are rows without a text, and `columns` all that may hold facts, as identifiers do not.

    Families are learned apart only if that replays more texts, since together each choice has more rows to show it.
    A family whose own texts contradict its phrasebook gets none.
    """

    def replayed(book: Phrasebook, indices: Sequence[int] = range(len(rows))) -> Counter[Verdict]:
        given = indices[:MOST_TEXTS]
        return Counter(replay(book, [rows[at] for at in given], [typed[at] for at in given], language.pretokenized))

    def score(book: Phrasebook) -> int:
        verdicts = replayed(book)
        return verdicts["same"] + verdicts["paraphrase"] - verdicts["differs"]

    typed = without_cut_ends(typed)
    whole = _learn_style(rows, typed, language, others, columns)
    families = [] if whole.reader.is_open_ended else families_of(whole.reader.texts, whole.reader.learner)
    count = min(len(rows), MOST_TEXTS)
    if not families or is_few(count - (together := score(whole.book)), count):
        return whole
    books, left_out, sources = [], defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for indices, when in families:
        own = _learn_style([rows[at] for at in indices], [typed[at] for at in indices], language, others, columns)
        is_upheld = own.book.openings and is_few(replayed(own.book, indices)["differs"], len(indices))
        books += [(own.book, when)] if is_upheld else []
        for found, of_family in ((left_out, own.left_out), (sources, own.sources)):
            for text, places in of_family.items():
                found[text] += (indices[at] for at in places)
    if not books or is_few(score(apart := joined(books, whole.book)) - together, count):
        return whole
    return Learned(apart, whole.reader, dict(left_out), dict(sources))


def _learn_style(
    rows: Sequence[Row], typed: Sequence[str], language: Language, others: Sequence[Row], columns: Collection[str]
) -> Learned:
    reader = Reader(rows, typed, others, columns, language)
    grouping = Grouping(reader)
    chooser = grouping.chooser
    book = Phrasebook(language.code, subject=grouping.subject, final_stop=reader.final_stop)
    guards = _select(book, reader, chooser, rows)
    counted = collection.counted_lines(grouping.groups, chooser.kinds, reader.learner, language)
    counted = [each._replace(line=_with_guards(each.line, guards, grouping)) for each in counted]
    _add_lines(book, counted, grouping)
    _guard_empty_sentences(book)
    facts = (len({*own, *said}) for own, said in zip(grouping.facts, chooser.said, strict=True))
    book.fewest_facts = min(statistics.median_low(facts), book.fewest_facts) or 1
    if not reader.is_open_ended:
        _add_doubts(book, chooser, rows, columns)
    _complete(book, reader, rows)

    left_out, sources = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for use in (use for use in chooser.left_out if use.symbols):
        left_out[wording_of(use.symbols, language)].append(use.row)
    for _, line, uses in counted:
        sources[line.text] += (use.row for use in uses)
    return Learned(book, reader, dict(left_out), dict(sources))


def _add_lines(book: Phrasebook, counted: list[collection.Counted], grouping: Grouping) -> None:
    chooser, language, joints = grouping.chooser, grouping.language, dict(grouping.joints)
    required = {name for name, field in book.fields.items() if field.required}
    lines = collection.kept_lines(counted, set(chooser.kinds), set(chooser.gaps), required, chooser.learner, language)
    if not all(line.fields for line in lines[NOUNS]):  # `a footballer` says no cell, so a list of them has no end
        joints.pop(NOUNS, None)
    lines = {
        key: list(map(_with_values_said, own)) for key, own in collection.usable(lines, chooser.gaps, joints).items()
    }
    for key, part in grouping.structure.parts.items():
        part.lines = lines.get(key, [])
        book.parts += [part] if OPENING in lines and (part.lines or part.boilerplate) else []
    for kind in dict.fromkeys(place for own in lines.values() for line in own for place in line.places):
        listed = [each for each in joints.get(kind, ()) if language.conjunction.strip() in each[-1]]
        join = join_of(listed, language) or language.join if kind in joints else ""
        book.phrases[kind] = Kind(join, lines.get(kind, []), chooser.gaps.get(kind, []))
    mixed = (group.lines for group in book.groups if len({(x.topic, *x.fields) for x in group.lines}) > 1)
    if any(line.topic for own in mixed for line in own):
        book.order = selection.in_order(grouping.facts)


def _guard_empty_sentences(book: Phrasebook) -> None:
    """A later sentence whose choices may all be empty, as in `It has[lid][strap].`, needs one of their cells."""
    kinds: dict[Hashable, list[Line]] = {name: kind.lines for name, kind in book.phrases.items()}
    with_facts = book.kinds_with_facts()

    def guarded(line: Line) -> Line:
        inner = (each for kind in collection.reached_from(kinds, line.places) for each in kinds[kind])
        names = sorted({name for each in inner for name in each.fields})
        if line.fields or line.topic or with_facts.intersection(line.places) or not names:
            return line
        any_cell = tuple((Test(Slot(name), "is filled"),) for name in names)
        return replace(line, when=notation_of_guard(conjoined([guard_of(line.guard), any_cell])))

    for part in (part for part in book.parts if part.lines is not book.openings):
        part.lines = list(map(guarded, part.lines))


def _add_doubts(book: Phrasebook, chooser: Chooser, rows: Sequence[Row], columns: Collection[str]) -> None:
    """What holds back the rows that the texts have not shown enough of."""
    always = {name for name, field in book.fields.items() if field.required and not (field.unsaid or field.unless)}
    named = {*book.fields, *(name for line in book.lines() for slot in line.slots for name in slot.others)}
    book.fields |= selection.unshown([name for name in columns if name not in named], rows, chooser.learner)
    book.doubts = list(selection.doubts_of(chooser, [name for name in columns if name not in always], book.lines()))
    named.update(name for line in book.lines() for test in tests_in(line.guard) for name in test.fields)
    constant = [x.boilerplate for x in book.parts] + [x.text for x in book.lines() if not (x.slots or x.guard)]
    book.doubts += selection.doubts_of_named(constant, [x for x in columns if x not in named], chooser.learner)


def _select(book: Phrasebook, reader: Reader, chooser: Chooser, rows: Sequence[Row]) -> dict[str, Guard]:
    """Gives the book its fields. For each, it returns the guard of the rows whose texts say it."""
    facts = [[name for each in text for name in said_in(each.symbols)] for text in reader.texts]
    doubtful = rows_of(use.row for use in chooser.left_out) * (not reader.is_open_ended)
    guards = {}
    for name in dict.fromkeys([*selection.in_order(facts), *sorted(set().union(*chooser.said))]):
        said = rows_of(row for row, own in enumerate(chooser.said) if name in own)
        field, guards[name] = selection.selected(name, reader.speller.field(name), said, doubtful, rows, reader.learner)
        if reader.is_open_ended:
            field, guards[name] = replace(field, unless="", unsaid=[]), ((),)
        quoted = rows_of(
            row
            for row, text in enumerate(reader.texts)
            for each in text
            for x in each.symbols
            if x.slot and x.slot.field == name
        )
        field.unquoted = (
            selection.unquoted(name, quoted, said, rows, reader.learner) if quoted and not field.is_list else []
        )
        if name in chooser.facts and (field.unless or not field.required):  # the choice's guards tell when it is said
            field, guards[name] = replace(field, required=False, unless="", percent=100), ((),)
        field.required = name == book.subject or (field.required and not reader.is_open_ended)
        book.fields[name] = field
    return guards


def _with_guards(line: Line, of_fields: dict[str, Guard], grouping: Grouping) -> Line:
    when = conjoined([guard_of(line.guard), *(of_fields[name] for name in line.fields)]) or guard_of(line.guard)
    every_row = ((Test(Slot(grouping.subject), "is filled"),),) * bool(grouping.subject and all(when))
    maybe = grouping.topics[TOPIC + line.topic].maybe or every_row if line.topic else ()
    return replace(line, when=notation_of_guard(when) or {}, maybe=notation_of_guard(maybe) * (maybe != when))


def _with_values_said(line: Line) -> Line:
    """A single value that a line states goes in its `says`, which is easier to read."""
    tests, *others = guard_of(line.guard)
    equal = (x for x in tests if x.relation == "=" and x.slot == Slot(x.slot.field) and not x.operands[1:])
    single = {x.slot.field: x for x in equal if isinstance(x.operands[0], str) and x.slot.field in line.says}
    if others or not single or len(single) < len(line.says):
        return line
    when = notation_of_guard((tuple(test for test in tests if test not in single.values()),))
    return replace(line, says={name: str(single[name].operands[0]) for name in line.says}, when=when or {})


def _complete(book: Phrasebook, reader: Reader, rows: Sequence[Row]) -> None:
    """With what filling the slots must know, and the values that a network is told."""
    language = reader.language
    sounds: dict[str, Counter[bool]] = defaultdict(Counter)
    apostrophes = Counter("'")
    countable = set()
    for symbols in (sentence.symbols for text in reader.texts for sentence in text):
        pieces = [" " + each.form if isinstance(each.piece, str) else each.piece for each in symbols]
        counted, governing = set(counted_slots(pieces, language)), set(governing_slots(pieces, language))
        for before, symbol in ((a, b) for a, b in zip((marker(), *symbols), symbols, strict=False) if b.slot):
            first, *_, last = symbol.written.casefold().split() * 2
            if before.form in language.before_vowels or before.form.endswith("'"):
                apostrophes.update(mark for mark in str(before.piece) if mark in "'’")
                if language.begins_with_vowel(symbol.written) is None:
                    sounds[first][str(before.piece).lower() not in language.before_vowels] += 1
            looks_plural = last.endswith("s") and symbol.written.split()[-1].islower()
            if language.uncounted.fullmatch(last) and (
                symbol.slot in counted or (symbol.slot in governing and looks_plural)
            ):
                countable.add(last)
    book.countable = sorted(countable)
    book.vowel_sounds = {first: counts[True] > counts[False] for first, counts in sounds.items()}
    book.apostrophe = "’" if apostrophes["’"] >= apostrophes["'"] else "'"
    tests = (test for line in book.lines() for test in tests_in(line.guard) if test.relation == "=")
    for name in {
        *(x for line in book.lines() for x in line.says),
        *(test.slot.field for test in tests if not test.slot.functions),
    } & book.fields.keys():
        feature = reader.learner.features[Slot(name)]
        recurring = (own for own in feature.by_key.values() if own.bit_count() > 1 and feature.recurs)
        book.fields[name].known = sorted(values.value_of(rows[own.bit_length() - 1][name]) for own in recurring)
    for name, field in reader.speller.fields.items():
        is_named = any(name in test.fields for line in book.lines() for test in tests_in(line.guard))
        if name not in book.fields and is_named and field.decimal_mark_in_cells == ",":
            book.fields[name] = Field(percent=0, decimal_mark_in_cells=",")
