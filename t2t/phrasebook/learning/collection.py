"""Counting the lines of all the texts, and choosing those that the phrasebook keeps."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from t2t.phrasebook.book import PREDICATES, Line
from t2t.phrasebook.guards import Guard, Test, guard_of, notation_of_guard
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import MANY_VALUES, MOST_ODD, MOST_PARAPHRASES, MOSTLY, RARE, SELDOM
from t2t.phrasebook.learning.guarding import GuardLearner
from t2t.phrasebook.learning.structure import OPENING
from t2t.phrasebook.learning.symbols import TOPIC, Symbols, Use, forms_of, notation_of_symbols, rows_of, said_in
from t2t.phrasebook.logic import conjoined
from t2t.phrasebook.notation import Place, Slot

Lines = dict[Hashable, list[Line]]  # by a part's key, or by kind


class Counted(NamedTuple):
    group: Hashable
    line: Line
    uses: list[Use]


def _trigrams(group: Hashable, symbols: Symbols) -> set[tuple[str, ...]]:
    """A phrase's ends count as its kind, since what may end a predicate need not end an object."""
    edge = group if isinstance(group, str) else ""
    forms = (edge, *forms_of(symbols), edge)
    return set(zip(forms, forms[1:], forms[2:], strict=False))


def _attested(name: str, uses: list[Use], learner: GuardLearner) -> Guard:
    """The values that a line was seen to state. One that it has far more seldom than another is a writer's slip."""
    feature, rows = learner.features[Slot(name)], rows_of(use.row for use in uses)
    rates = {key: (own & rows).bit_count() / own.bit_count() for key, own in feature.by_key.items() if own & rows}
    kept = [feature.typed[key] for key, rate in rates.items() if rate > SELDOM * max(rates.values())]
    is_ambiguous = len(kept) == len(feature.by_key) > 1
    return () if is_ambiguous or not kept else ((Test(Slot(name), "=", tuple(sorted(kept, key=str))),),)


def line_of(uses: list[Use], learner: GuardLearner, language: Language, keeps_space: bool) -> Line | None:
    """Of uses that have the same forms and facts. None if it suits no row."""
    spellings = Counter(notation_of_symbols(use.symbols, language) for use in uses)
    [(text, _)] = spellings.most_common(1)
    symbols = next(use.symbols for use in uses if notation_of_symbols(use.symbols, language) == text)
    slots = {each.slot.field for each in symbols if each.slot}
    facts = said_in(symbols)
    says = [name for name in facts if name not in slots and not name.startswith(TOPIC)]
    guards = [guard for each in symbols for guard in (*each.guards, (each.agrees,))]
    for name in says:
        is_decided = any(not each.form and each.guards for each in symbols)
        tests = (test for guard in guards for tests in guard for test in tests if test.slot.field == name)
        is_bounded = any(test.relation in ("<=", ">=") for test in tests)
        is_open = not learner.features[Slot(name)].recurs and len(uses) > 2
        guards += [] if is_decided or is_bounded or is_open else [_attested(name, uses, learner)]
    implied = {Test(Slot(name), "is filled") for name in (*slots, *says)}
    when = tuple(tuple(test for test in tests if test not in implied) for tests in conjoined(guards))
    if not when:
        return None
    return Line(
        text if keeps_space else text.strip(" "),
        seen=len(uses),
        says=says or {},
        again=sorted(slots.difference(facts)),
        when=notation_of_guard(when) if all(when) else {},
        topic=next((name.removeprefix(TOPIC) for name in facts if name.startswith(TOPIC)), ""),
    )


def counted_lines(
    groups: Mapping[Hashable, Sequence[Use]], choices: Container[Hashable], learner: GuardLearner, language: Language
) -> list[Counted]:
    """The same words cannot state different facts, so the commonest reading wins."""
    found = []
    for group, uses in groups.items():
        readings: dict[object, dict[frozenset[str], list[Use]]] = defaultdict(lambda: defaultdict(list))
        for use in uses:
            spelling = tuple(
                each.piece for each in use.symbols if each.slot and (each.slot.form or each.slot.functions)
            )
            marks = tuple(each.guards for each in use.symbols if not each.form and each.guards)
            readings[forms_of(use.symbols), spelling, marks][frozenset(said_in(use.symbols))].append(use)
        for own in readings.values():
            usual = max(own.values(), key=len)
            quoted = {each.slot.field for each in usual[0].symbols if each.slot}
            for each in (
                each for facts, each in own.items() if facts - quoted == set(said_in(usual[0].symbols)) - quoted
            ):
                if line := line_of(each, learner, language, group in choices):
                    found.append(Counted(group, line, each))
    return found


def _is_bare(counted: Counted, learner: GuardLearner, language: Language) -> bool:
    """Whether a line needs its value to be a certain part of speech, as `a {design}` does, and few have been."""
    empty = language.articles | language.pronouns | language.copulas | language.having
    line, symbols = counted.line, counted.uses[0].symbols
    if line.places or len(line.slots) != 1 or not empty.issuperset(each.form for each in symbols if each.is_word):
        return False
    rows = rows_of(use.row for use in counted.uses)
    feature = learner.features[Slot(line.slots[0].field)]
    own = [each.bit_count() for each in feature.by_key.values() if each & rows]
    return len(own) < MANY_VALUES and sum(own) < MOSTLY * len(feature.keys)


def _run_ons(symbols: Symbols, language: Language) -> int:
    """Sentences that begin with no stop before them, as in `has a lid It is red`. Copied texts share such slips."""
    starts = () if language.capital_nouns else language.pronouns | language.referring  # German capitalises `Sie`
    shown = [each for each in symbols if each.form]
    return sum(
        bool(before.is_word or before.slot)
        and symbol.form in starts
        and str(symbol.piece).istitle()
        and not (after.is_word and str(after.piece)[0].isupper())
        for before, symbol, after in zip(shown, shown[1:], shown[2:], strict=False)
    )


def kept_lines(
    counted: list[Counted],
    choices: set[str],
    gaps: set[str],
    required: set[str],
    learner: GuardLearner,
    language: Language,
) -> Lines:
    """A line that is rare, odd or bare, or has a gap, is kept only where no better one says its required facts."""
    trigrams: Counter[tuple[str, ...]] = Counter()
    for group, line, uses in counted:
        trigrams.update(dict.fromkeys(_trigrams(group, uses[0].symbols), line.seen))

    def oddness(each: Counted) -> int:
        symbols = each.uses[0].symbols
        return sum(trigrams[run] < 2 for run in _trigrams(each.group, symbols)) + _run_ons(symbols, language)

    # A list's later phrases may share the first one's article. They cannot stand alone.
    forms = [forms_of(each.uses[0].symbols) for each in counted]
    whole = {
        (x.group, own[1:]): x.line.seen
        for x, own in zip(counted, forms, strict=True)
        if language.indefinite.intersection(own[:1])
    }
    counted = [
        x
        for x, own in zip(counted, forms, strict=True)
        if x.group in choices or x.line.seen > whole.get((x.group, own), 0)
    ]
    whole_lines = {name for each in counted if gaps.isdisjoint(each.line.places) for name in each.line.fields}
    lines: Lines = defaultdict(list)
    paraphrases: Counter[str] = Counter()
    doubtful = []
    ranked = sorted(counted, key=lambda each: (-each.line.seen, oddness(each), len(each.line.text)))
    for each in sorted(ranked, key=lambda each: _is_bare(each, learner, language)):
        group, line, _ = each
        meaning = repr((group, sorted(line.fields), sorted(line.places), line.when, line.topic))
        paraphrases[meaning] += 1
        is_bare, is_first = _is_bare(each, learner, language), paraphrases[meaning] == 1
        has_gap = not gaps.isdisjoint(line.places)
        is_good = not has_gap and line.seen >= RARE * learner.everything.bit_length() and not (oddness(each) or is_bare)
        if (is_good and paraphrases[meaning] <= MOST_PARAPHRASES) or (is_first and (group in choices or line.topic)):
            lines[group].append(line)
        elif group not in choices and not (
            has_gap and line.fields and whole_lines.issuperset(line.fields) and group != OPENING
        ):
            size = len(line.fields) + 1.5 * len(line.places)
            doubtful.append((has_gap, oddness(each) > MOST_ODD, size, is_bare, group, line))
    for _, is_prose, *_, group, line in sorted(doubtful, key=lambda each: each[:4]):
        is_only = sum(each.group == group for each in counted) == 1 if is_prose else True
        if (
            is_only
            and required.issuperset(line.fields)
            and (line.fields or required)
            and _is_needed(group, line, lines)
        ):
            lines[group].append(line)
    return lines


def _is_needed(group: Hashable, line: Line, lines: Lines) -> bool:
    """Whether it suits some row that the kept lines do not."""

    fields, guard = set(line.fields), line.guard

    def covers(other: Line) -> bool:
        return fields.issuperset(other.fields) and (not other.guard or _implies(guard, other.guard))

    # A phrase is of no help if it only occurs inside a line that needs other cells.
    suiting = {key: [x for x in own if key == OPENING or covers(x)] for key, own in lines.items()}
    reached = reached_from(suiting, [key for key in lines if not isinstance(key, str)] + [OPENING])
    later = reached - {OPENING}
    said = {field for key in later for other in suiting.get(key, ()) for field in other.fields}

    def meanings(keys: Iterable[Hashable]) -> set[tuple[str, str]]:
        return {(field, x.guard * (field in x.says)) for key in keys for x in lines[key] for field in x.fields}

    if (inner := meanings(reached_from(lines, line.places) - reached)) and not inner <= meanings(later):
        return True
    if group != OPENING:
        return not said >= fields
    openings = (x for x in lines[OPENING] if covers(x) and (line.places or x.fields != line.fields or not x.places))
    return not any(said >= fields - set(other.fields) for other in openings)


@functools.lru_cache(1 << 16)
def _implies(first: str, second: str) -> bool:
    guard, other = guard_of(first), guard_of(second)
    return {frozenset(each) for each in conjoined([guard, other])} == set(map(frozenset, guard))


def reached_from(lines: Mapping[Hashable, list[Line]], groups: Iterable[Hashable]) -> set[Hashable]:
    """These groups, and the kinds that their lines lead to."""
    reached = list(groups)
    for group in reached:
        reached += {place for line in lines.get(group, ()) for place in line.places}.difference(reached)
    return set(reached)


def _leading(line: Line) -> list[str]:
    pieces = itertools.takewhile(lambda piece: isinstance(piece, Place) or piece == " ", line.pieces)
    return [piece.kind for piece in pieces if isinstance(piece, Place)]


def usable(lines: Lines, gaps: Iterable[str], lists: Iterable[str]) -> Lines:
    """Without lines whose places no phrase can fill, and kinds that no line has a place for."""
    kept: Lines = {}
    for kind in lists:  # only a predicate may be all lead, or a kind could hold itself with no fact said
        leads = (line for line in lines[kind] if not (line.fields or line.topic))
        looping = [
            x
            for x in leads
            if not x.places or any(y in lists and (PREDICATES in y or PREDICATES not in kind) for y in x.places)
        ]
        lines[kind] = [line for line in lines[kind] if line not in looping]
    for kind in (kind for kind in lines if isinstance(kind, str)):  # nor may a kind begin with itself
        lines[kind] = [line for line in lines[kind] if kind not in reached_from(lines, _leading(line))]
    for _ in range(len(lines)):
        known = {*kept, *gaps}
        kept = {
            group: found for group, own in lines.items() if (found := [x for x in own if known.issuperset(x.places)])
        }
    reached = reached_from(kept, [key for key in kept if key == OPENING or not isinstance(key, str)])
    return {group: sorted(own, key=lambda line: -line.seen) for group, own in kept.items() if group in reached}
