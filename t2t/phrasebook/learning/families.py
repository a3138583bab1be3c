"""Catalogues with a style for each family of products. A guard tells the family, and each style is learned apart."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from t2t.phrasebook.book import Doubt, Field, Line, Part, Phrasebook
from t2t.phrasebook.guards import Guard, Test, guard_of, notation_of_guard
from t2t.phrasebook.learning.constants import MOST_TEXTS
from t2t.phrasebook.learning.guarding import GuardLearner
from t2t.phrasebook.learning.symbols import Text, forms_of, rows_of
from t2t.phrasebook.logic import conjoined
from t2t.phrasebook.notation import Place, Slot, notation_of


class Family(NamedTuple):
    rows: list[int]
    when: Guard


def families_of(texts: Sequence[Text], learner: GuardLearner) -> list[Family]:
    """The largest first. Texts that no guard tells from the others are in none."""
    clusters = _clusters(texts)
    found = [(rows, learner.explain(rows_of(rows))) for rows in clusters if rows[1:]]
    if rest := sorted(set(range(len(texts))).difference(*(rows for rows, each in found if each.is_sure))):
        found.append((rest, learner.explain(rows_of(rest))))
    families = [Family(rows, each.when) for rows, each in found if each.is_sure and rows[1:]]
    return sorted(families, key=lambda family: -len(family.rows))


def _clusters(texts: Sequence[Text]) -> list[list[int]]:
    """Two texts are alike if they share half their pairs of words. Free prose has too many clusters, and gets none."""
    leaders: list[tuple[set[tuple[str, str]], list[int]]] = []
    for index, text in enumerate(texts):
        pairs = {pair for each in text for pair in itertools.pairwise(("", *forms_of(each.symbols), ""))}
        alike = [rows for own, rows in leaders if 4 * len(own & pairs) >= len(own) + len(pairs)]
        for other in {id(rows): rows for rows in alike if rows is not alike[0]}.values():
            alike[0] += other
            leaders = [(own, alike[0] if rows is other else rows) for own, rows in leaders]
        rows = alike[0] if alike else []
        rows.append(index)
        if not alike or len(leaders) < MOST_TEXTS:
            leaders.append((pairs, rows))
        if len(leaders) > 2 * MOST_TEXTS:
            return []
    return [sorted(rows) for rows in {id(rows): rows for _, rows in leaders}.values()]


def joined(books: Sequence[tuple[Phrasebook, Guard]], whole: Phrasebook) -> Phrasebook:
    """One that writes each family's rows as its own does. They share the first one's markup up to its opening.

    A column that no family says is judged by the `whole` catalogue, which has more values of it.
    """
    first, _ = books[0]
    books = [(book, when) for book, when in books if _head(book) == _head(first)]
    book = replace(first, parts=_head(first), phrases={}, doubts=[], order=[], vowel_sounds={}, countable=[])
    opening = book.parts[-1]
    for number, (own, when) in enumerate(books, 1):
        own_opening, *later = own.parts[len(_head(own)) - 1 :]
        opening.lines += _lines(own_opening.lines, when, number)
        for part in later:
            lines = _lines(part.lines or [_boilerplate(part)], when, number)
            book.parts.append(replace(part, lines=lines, boilerplate="", heads=[]))
        for name, kind in own.phrases.items():
            lines = [x for line in kind.lines for x in _lines([line], when if line.topic else ((),), number)]
            book.phrases[_named(name, number)] = replace(kind, lines=lines)
        book.doubts += (Doubt(each.text, both) for each in own.doubts if (both := _both(each.when, when)))
        topics = {line.topic for line in own.lines()}
        book.order += (_named(x, number) if x in topics else x for x in own.order if x not in book.order)
        book.vowel_sounds |= own.vowel_sounds
        book.countable = sorted({*book.countable, *own.countable})
        book.subject *= own.subject == book.subject
        book.fewest_facts = min(book.fewest_facts, own.fewest_facts)
    names = dict.fromkeys(name for own, _ in books for name, field in own.fields.items() if field.percent)
    book.fields = {name: _field(name, books) for name in names}
    book.fields |= {name: field for name, field in whole.fields.items() if not (field.percent or name in names)}
    return book


def _head(book: Phrasebook) -> list[Part]:
    """The parts up to its opening, which is without its lines."""
    count = next(index for index, part in enumerate(book.parts) if part.lines)
    return [*book.parts[:count], replace(book.parts[count], lines=[])]


def _named(name: str, number: int) -> str:
    return f"{name} in family {number}"


def _both(guard: str, when: Guard) -> str:
    return notation_of_guard(conjoined([when, guard_of(guard)]))


def _boilerplate(part: Part) -> Line:
    headed = notation_of_guard(tuple((Test(Slot(name), "is filled"),) for name in part.heads))
    return Line(part.boilerplate, seen=2, when=headed, topic=" ".join(part.boilerplate.split()[:4]))


def _lines(lines: Iterable[Line], when: Guard, number: int) -> list[Line]:
    def own(line: Line) -> Line:
        pieces = (Place(_named(each.kind, number)) if isinstance(each, Place) else each for each in line.pieces)
        return replace(
            line,
            text="".join(map(notation_of, pieces)),
            when=_both(line.guard, when) or {},
            maybe=line.maybe and _both(line.maybe, when),
            topic=line.topic and _named(line.topic, number),
        )

    return [own(line) for line in lines if conjoined([when, guard_of(line.guard)])]


def _field(name: str, books: Sequence[tuple[Phrasebook, Guard]]) -> Field:
    """If one family requires it, the rows of those that do not pass it over."""
    own = [book.fields[name] for book, _ in books if name in book.fields]
    is_required = any(each.required for each in own)
    silent: list[Guard] = []
    for book, when in books:
        field = book.fields.get(name, Field())
        if is_required and not field.required:
            silent.append(when)
        else:
            unsaid = ((Test(Slot(name), "=", tuple(field.unsaid)),),) * bool(field.unsaid)
            silent.append(conjoined([when, unsaid + guard_of(field.unless) * bool(field.unless)]))

    def union(lists: Iterable[list[str]]) -> list[str]:
        return sorted(set().union(*lists))

    tables = dict.fromkeys(table for each in own for table in each.forms)
    return replace(
        max(own, key=lambda each: each.percent),
        required=is_required,
        unsaid=[],
        unless=notation_of_guard(tuple(itertools.chain(*silent))),
        unquoted=union(each.unquoted for each in own),
        known=union(each.known for each in own),
        keep_case=union(each.keep_case for each in own),
        shapes=union(each.shapes for each in own) * all(each.shapes for each in own if each.percent),
        forms={table: {k: v for each in own for k, v in each.forms.get(table, {}).items()} for table in tables},
    )
