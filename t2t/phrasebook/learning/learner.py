"""From described rows to their phrasebook."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from t2t.phrasebook import values
from t2t.phrasebook.book import Field, Kind, Line, Phrasebook
from t2t.phrasebook.guards import Guard, Test, guard_of, notation_of_guard, tests_in
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning import collection, selection
from t2t.phrasebook.learning.choices import Chooser
from t2t.phrasebook.learning.coordination import NOUNS, Coordinations
from t2t.phrasebook.learning.features import Candidate
from t2t.phrasebook.learning.guarding import GuardLearner, conjoined
from t2t.phrasebook.learning.paraphrase import without_hidden
from t2t.phrasebook.learning.reading import Reader
from t2t.phrasebook.learning.spelling import join_of
from t2t.phrasebook.learning.structure import OPENING, Structure, boilerplate_of, whole, with_one_opening
from t2t.phrasebook.learning.symbols import (
    CLOSING_BRACKETS,
    COMMAS,
    MOSTLY,
    OPENING_BRACKETS,
    TOPIC,
    Symbols,
    Text,
    Use,
    forms_of,
    marker,
    rows_of,
    said_in,
    wording_of,
)
from t2t.phrasebook.learning.topics import Topic, topics_of
from t2t.phrasebook.notation import Place, Slot
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.grammar import counted_slots, governing_slots

Groups = dict[Hashable, list[Use]]  # by a part's key, or by kind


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
    """`others` are rows without a text, and `columns` all that may hold facts, as identifiers do not."""
    reader = Reader(rows, typed, others, columns, language)
    learner, subject = reader.learner, _subject(reader.texts)
    said = [{name for each in text for name in said_in(each.symbols)} for text in reader.texts]
    hidden = {x.form for text in reader.texts for each in text for x in each.symbols if x.is_hidden and said_in(each.symbols)}
    chooser = Chooser(learner, language, said, len(hidden))
    boilerplate = boilerplate_of(reader.texts, language)
    stating = [each.symbols for text in reader.texts for each in text if said_in(each.symbols)]
    coordinations = Coordinations(stating, reader.judge, subject)
    chooser.silences = list(_silences(set(coordinations.groups.values()), chooser.said, rows, learner))

    topics: dict[str, Topic] = {}

    def with_topics(uses: list[Use]) -> list[Symbols]:
        """Each begins with its topic, or is left out and becomes empty."""
        found = topics_of(uses, learner, chooser.silences, language)
        topics.update((topic.name, topic) for topic in found if topic)
        chooser.left_out += (use for use, topic in zip(uses, found, strict=True) if not topic)
        return [_with_topic(use.symbols, topic) if topic else () for use, topic in zip(uses, found, strict=True)]

    places = [
        (row, at)
        for row, text in enumerate(reader.texts)
        for at, each in enumerate(text)
        if not said_in(each.symbols) and whole(each, language) not in boilerplate
    ]
    texts = [list(text) for text in reader.texts]
    for (row, at), symbols in zip(
        places, with_topics([Use(row, texts[row][at].symbols) for row, at in places]), strict=True
    ):
        texts[row][at] = texts[row][at]._replace(symbols=symbols)
    texts = [with_one_opening([each for each in text if each.symbols], subject) for text in texts]
    structure = Structure(texts, boilerplate, language)

    groups: Groups = defaultdict(list)
    factless: list[tuple[str, Use]] = []
    for row, text in enumerate(texts):
        for key, sentence in (pair for pair in structure.keys(text) if said_in(pair[1].symbols)):
            has_markers = not all(each.form for each in sentence.symbols)
            for kind, symbols in [("", sentence.symbols)] if has_markers else coordinations.pieces(sentence.symbols):
                if kind in ("", NOUNS) or said_in(symbols) or any(isinstance(each.piece, Place) for each in symbols):
                    groups[kind or key].append(Use(row, symbols + (() if kind else sentence.end)))
                else:
                    factless.append((kind, Use(row, symbols)))
    for (kind, use), symbols in zip(factless, with_topics([use for _, use in factless]), strict=True):
        groups[kind] += [Use(use.row, symbols)] * bool(symbols)

    joints = coordinations.joints_by_kind()
    for key, uses in () if reader.is_open_ended else groups.items():
        rivals = _with_same_facts(uses) if key in joints else _with_shared_facts(uses)
        groups[key] = [Use(use.row, symbols) for own in rivals for use, symbols in zip(own, chooser(own), strict=True)]
    groups = {key: list(_repaired(uses, chooser)) for key, uses in (groups | chooser.kinds).items()}
    counted = collection.counted_lines(groups, chooser.kinds, learner, language)

    book = Phrasebook(language.code, subject=subject, final_stop=reader.final_stop)
    guards = _select(book, reader, chooser, rows)
    counted = [each._replace(line=_with_guards(each.line, guards, topics)) for each in counted]
    required = {name for name, field in book.fields.items() if field.required}
    lines = collection.kept_lines(counted, set(chooser.kinds), set(chooser.gaps), required, learner, language)
    if not all(line.fields for line in lines[NOUNS]):  # `a footballer` says no cell, so a list of them has no end
        joints.pop(NOUNS, None)
    lines = {
        key: list(map(_with_values_said, own)) for key, own in collection.usable(lines, chooser.gaps, joints).items()
    }
    for key, part in structure.parts.items():
        part.lines = lines.get(key, [])
    book.parts = [part for part in structure.parts.values() if OPENING in lines and (part.lines or part.boilerplate)]
    for kind in dict.fromkeys(place for own in lines.values() for line in own for place in line.places):
        listed = [each for each in joints.get(kind, ()) if language.conjunction.strip() in each[-1]]
        join = join_of(listed, language) or language.join if kind in joints else ""
        book.phrases[kind] = Kind(join, lines.get(kind, []), chooser.gaps.get(kind, []))
    mixed = (group.lines for group in book.groups if len({(x.topic, *x.fields) for x in group.lines}) > 1)
    if any(line.topic for own in mixed for line in own):
        facts = [[name.removeprefix(TOPIC) for each in text for name in said_in(each.symbols)] for text in texts]
        book.order = selection.in_order(facts)
    if not reader.is_open_ended:
        named = {name for line in book.lines() for slot in line.slots for name in slot.others}
        book.fields |= selection.unshown([x for x in columns if x not in {*book.fields, *named}], rows, learner)
        always = {name for name in required if not (book.fields[name].unsaid or book.fields[name].unless)}
        book.doubts = list(
            selection.doubts_of(
                chooser.left_out, chooser.said, [x for x in columns if x not in always], learner, language
            )
        )
    _complete(book, reader, rows)

    left_out, sources = defaultdict(list), defaultdict(list)
    for use in (use for use in chooser.left_out if use.symbols):
        left_out[wording_of(use.symbols, language)].append(use.row)
    for _, line, uses in counted:
        sources[line.text] += (use.row for use in uses)
    return Learned(book, reader, dict(left_out), dict(sources))


def _subject(texts: Sequence[Text]) -> str:
    """The field that most first sentences have, and of equals the earliest, if texts hardly ever do without it."""
    firsts: Counter[str] = Counter()
    anywhere: Counter[str] = Counter()
    for text in texts:
        quoted = [own for each in text if (own := [x.slot.field for x in each.symbols if x.slot and x.says])]
        firsts.update(quoted[0] if quoted else ())
        anywhere.update({field for own in quoted for field in own})
    return next((field for field, _ in firsts.most_common(1) if anywhere[field] >= MOSTLY * len(texts)), "")


def _silences(
    lists: Iterable[frozenset[str]], said: list[set[str]], rows: Sequence[Row], learner: GuardLearner
) -> Iterator[Candidate]:
    """For each set of fields that texts list together, the guard that none of them has a value that is said."""
    for fields in sorted(map(sorted, lists)):
        silent = rows_of(row for row, own in enumerate(said) if own.isdisjoint(fields))
        tests = []
        for feature in (learner.features[Slot(name)] for name in fields):
            stating = rows_of(row for row, own in enumerate(said) if feature.slot.field in own)
            stated = tuple(feature.typed[key] for key, own in feature.by_key.items() if own & stating)
            tests.append(
                Test(feature.slot, "!=", stated) if feature.filled & silent else Test(feature.slot, "is blank")
            )
        yield Candidate(learner.naming_bits, silent, tuple(tests), tuple(tests))


def _with_topic(symbols: Symbols, topic: Topic) -> Symbols:
    """The topic's guard has seen the whole wording, so it replaces its words' own."""
    return (marker(topic.when, says=(topic.name,)), *(each._replace(guards=()) for each in symbols))


def _with_same_facts(uses: list[Use]) -> list[list[Use]]:
    """A list's phrases come and go whole, so only those that say the same are rivals."""
    groups = defaultdict(list)
    for use in uses:
        places = (each.form for each in use.symbols if isinstance(each.piece, Place))
        groups[frozenset([*said_in(use.symbols), *places])].append(use)
    return list(groups.values())


def _with_shared_facts(uses: list[Use]) -> list[list[Use]]:
    """Lines can be rivals only if they share a fact or a place, directly or through others."""
    groups: list[tuple[set[str], list[Use]]] = []
    for use in uses:
        facts = {*said_in(use.symbols), *(each.form for each in use.symbols if isinstance(each.piece, Place))} or {""}
        first, *later = [each for each in groups if each[0] & facts] or [(facts, [])]
        groups += [first] * (not first[1])
        for other in later:
            first[0].update(other[0])
            first[1].extend(other[1])
            groups.remove(other)
        first[0].update(facts)
        first[1].append(use)
    return [own for _, own in groups]


def _repaired(uses: list[Use], chooser: Chooser) -> Iterator[Use]:
    """Without their hidden words, where a line can do without them."""
    for row, symbols in uses:
        pairs = itertools.pairwise(forms_of(symbols))
        is_damaged = any(
            a in OPENING_BRACKETS and b in CLOSING_BRACKETS | COMMAS | {";"} for a, b in pairs
        )  # what it held was removed
        if not (is_damaged or any(each.is_hidden for each in symbols)):
            yield Use(row, symbols)
            continue
        chooser.left_out.append(Use(row, tuple(each for each in symbols if each.is_hidden)))
        length = next(
            (
                at
                for at in range(len(symbols), 0, -1)
                if symbols[at - 1].is_word or symbols[at - 1].form[1:] or symbols[at - 1].form in ")"
            ),
            0,
        )
        if kept := without_hidden(symbols[:length], chooser.language):
            yield Use(row, kept + symbols[length:])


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
    book.fewest_facts = min(statistics.median_low(map(len, chooser.said)), 2) or 1
    return guards


def _with_guards(line: Line, of_fields: dict[str, Guard], topics: dict[str, Topic]) -> Line:
    when = conjoined([guard_of(line.guard), *(of_fields[name] for name in line.fields)]) or guard_of(line.guard)
    maybe = topics[TOPIC + line.topic].maybe if line.topic else ()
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
