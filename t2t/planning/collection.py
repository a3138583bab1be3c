"""Counting the frames and phrases of all the sentences, and choosing those that the phrasebook keeps."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from t2t.planning.agreement import Agreement
from t2t.planning.phrasebook import NOUNS, PREDICATES, Line, Place, text_of
from t2t.planning.structure import OPENING
from t2t.planning.support import COMMAS, Support
from t2t.planning.templates import Symbols, forms_of

MOST_PARAPHRASES = 12
RARE = 1 / 4000  # of the texts
MOST_ODD = 6  # runs, which is two words out of place. A line with more is one product's own prose.
LONGEST_OPTION = 8  # symbols


class Counted(NamedTuple):
    group: Hashable  # a part's key, or a kind
    symbols: Symbols
    seen: int


def _line_of(symbols: Symbols) -> Line:
    says = {cell.field: cell.value for symbol in symbols if not symbol.quoted for cell in symbol.says}
    stated = {cell.field for symbol in symbols for cell in symbol.says}
    again = [each.quoted.cell.field for each in symbols if each.quoted and each.quoted.cell.field not in stated]
    return Line(text_of(symbol.piece for symbol in symbols), says=says, again=list(dict.fromkeys(again)))


def _classes(symbols: Symbols) -> frozenset[str] | None:
    """The nouns that its words agree with. Lines that differ only in that have the same forms."""
    limits = [frozenset(symbol.needs[1]) for symbol in symbols if symbol.needs and symbol.needs[1]]
    return frozenset.intersection(*limits) if limits else None


def _trigrams(group: Hashable, symbols: Symbols) -> set[tuple[str, ...]]:
    """A phrase's ends count as its kind, since what may end a predicate need not end an object."""
    edge = group if isinstance(group, str) else ""
    forms = (edge, *forms_of(symbols), edge)
    return set(zip(forms, forms[1:], forms[2:], strict=False))


class Collection:
    def __init__(self, support: Support, agreement: Agreement) -> None:
        self.support = support
        self.agreement = agreement
        self.found: dict[tuple[Hashable, tuple[str, ...]], list[Symbols]] = defaultdict(list)
        self.texts: dict[tuple[Hashable, tuple[str, ...]], list[int]] = defaultdict(list)
        self.teachers: dict[str, list[int]] = {}  # of each line that was weighed, the texts that have it
        self.left_out: Counter[str] = Counter()
        self.manners: Counter[tuple[str, str, bool]] = Counter()  # a field, a value, and whether it is quoted
        self.trigrams: Counter[tuple[str, ...]] = Counter()

    def add(self, group: Hashable, symbols: Symbols, end: Symbols, text: int) -> None:
        self.manners.update((cell.field, cell.value, bool(each.quoted)) for each in symbols for cell in each.says)
        for is_wrong, run in itertools.groupby(symbols, lambda symbol: symbol.is_wrong and not symbol.quoted):
            self.left_out.update([text_of(symbol.piece for symbol in run)] if is_wrong else [])
        kept = self.support.repaired(symbols)
        if kept and any(
            symbol.says or isinstance(symbol.piece, Place) or (group == NOUNS and symbol.needs) for symbol in kept
        ):
            self.found[group, forms_of(kept + end)].append(kept + end)
            self.texts[group, forms_of(kept + end)].append(text)
            self.trigrams.update(_trigrams(group, kept + end))

    def _oddness(self, group: Hashable, symbols: Symbols) -> int:
        """How many runs of three words no other line has. Most slips of grammar are such runs."""
        return sum(self.trigrams[run] < 2 for run in _trigrams(group, symbols))

    def lines(self, texts: int, required: set[str]) -> dict[Hashable, list[Line]]:
        """By group. A line that is rare, odd or bare is kept only where no better one says its required facts."""
        counted = [each for (group, _), uses in self.found.items() for each in self._readings(group, uses)]
        # A list's later phrases may share the first one's article. They cannot stand alone.
        articles = self.support.language.indefinite
        whole = {
            (each.group, forms_of(each.symbols[1:])): each.seen for each in counted if each.symbols[0].form in articles
        }
        counted = [each for each in counted if each.seen > whole.get((each.group, forms_of(each.symbols)), 0)]
        conjunction = self.support.language.conjunction.strip()
        counted += _shortened([each for each in counted if each.seen >= RARE * texts], conjunction)
        counted.sort(key=lambda each: (-each.seen, self._oddness(each.group, each.symbols), len(each.symbols)))
        lines: dict[Hashable, list[Line]] = defaultdict(list)
        paraphrases: Counter[str] = Counter()
        doubtful = []
        for group, symbols, seen in counted:
            if (when := self.agreement.when(symbols)) is None:
                continue
            line = replace(_line_of(symbols), seen=seen, count=self.agreement.count(symbols), when=when)
            self.teachers.setdefault(line.text, []).extend(self.texts.get((group, forms_of(symbols)), ()))
            meaning = repr((group, sorted(line.fields), sorted(line.places), line.says, line.count, line.when))
            paraphrases[meaning] += 1
            oddness = self._oddness(group, symbols)
            is_bare = self.agreement.is_bare(self.found.get((group, forms_of(symbols)), [symbols]))
            if seen >= RARE * texts and not (oddness or is_bare) and paraphrases[meaning] <= MOST_PARAPHRASES:
                lines[group].append(line)
            elif oddness <= MOST_ODD:
                doubtful.append((len(line.fields) + 1.5 * len(line.places), is_bare, group, line))
        for *_, group, line in sorted(doubtful, key=lambda each: each[:2]):
            if required.issuperset(line.fields) and (line.fields or required) and _is_needed(group, line, lines):
                lines[group].append(line)
        return _usable(lines)

    def misread(self) -> Counter[tuple[str, str]]:
        """The fields and values that were read into words which usually do not state that field."""
        found = Counter[tuple[str, str]]()
        for uses in self.found.values():
            readings = [_line_of(symbols).says for symbols in uses]
            fields = Counter(field for says in readings for field in says)
            found.update(pair for says in readings for pair in says.items() if 2 * fields[pair[0]] <= len(uses))
        return found

    def _readings(self, group: Hashable, uses: list[Symbols]) -> Iterator[Counted]:
        """The same words cannot state different values. Nor are they needed for a value that is usually quoted."""
        lines = list(map(_line_of, uses))
        [(usual, count)] = Counter(frozenset(line.says.items()) for line in lines).most_common(1)
        against = sum(any(line.says.get(field, value) != value for field, value in usual) for line in lines)
        is_quotable = any(self.manners[*pair, True] > self.manners[*pair, False] for pair in usual)
        if 4 * against < count and 2 * count > len(uses) and not is_quotable:
            spellings = Counter(line.text for line in lines)
            pairs = sorted(zip(lines, uses, strict=True), key=lambda pair: spellings[pair[0].text])
            own = {(*line.again, _classes(use)): use for line, use in pairs if line.says == dict(usual)}
            classes = Counter(map(_classes, uses))
            yield from (Counted(group, use, min(count, classes[_classes(use)])) for use in own.values())


def _is_needed(group: Hashable, line: Line, lines: dict[Hashable, list[Line]]) -> bool:
    """Whether it suits some row that the kept lines do not."""

    def covers(other: Line) -> bool:
        is_wider = all(
            set(own.get(field, [""])) <= set(allowed)
            for own, others in ((line.count, other.count), (line.when, other.when))
            for field, allowed in others.items()
        )
        return is_wider and other.says.items() <= line.says.items() and set(other.fields) <= set(line.fields)

    reached = _reached(lines, [key for key in lines if not isinstance(key, str)] + [OPENING])
    later = [other for key in reached - {OPENING} for other in lines[key]]
    said = {field for other in later if covers(other) for field in other.fields}
    meanings = {(field, other.says.get(field)) for other in later for field in other.fields}
    inner = (other for key in _reached(lines, line.places) - reached for other in lines[key])
    if any((field, other.says.get(field)) not in meanings for other in inner for field in other.fields):
        return True
    if group != OPENING:
        return not said >= set(line.fields)
    openings = (
        other
        for other in lines[OPENING]
        if covers(other) and (line.places or other.fields != line.fields or not other.places)
    )
    return not any(said >= set(line.fields) - set(other.fields) for other in openings)


def _reached(lines: dict[Hashable, list[Line]], groups: Iterable[Hashable]) -> set[Hashable]:
    """These groups, and the kinds that their lines lead to."""
    reached = list(groups)
    for group in reached:
        reached += {place for line in lines[group] for place in line.places}.difference(reached)
    return set(reached)


def _shortened(counted: list[Counted], conjunction: str) -> list[Counted]:
    """If two lines differ by one fact's words, as by `from {brand}`, other lines can do without those too."""
    known = {forms_of(each.symbols) for each in counted}
    options = {option for each in counted for option, rest in _without_a_fact(each.symbols) if forms_of(rest) in known}
    present = {(each.group, forms_of(each.symbols), _classes(each.symbols)) for each in counted}
    added: list[Counted] = []
    for group, symbols, _ in itertools.chain(counted, added):
        for option, rest in _without_a_fact(symbols):
            if option not in options:
                continue
            key = group, forms_of(rest), _classes(rest)
            ends_a_list = conjunction in option[1:-1] and not COMMAS.isdisjoint(forms_of(rest))  # `A, B` is no list
            if not ends_a_list and key not in present and _line_of(rest).fields:
                present.add(key)
                added.append(Counted(group, rest, 0))
    return added


def _without_a_fact(symbols: Symbols) -> Iterator[tuple[tuple[str, ...], Symbols]]:
    """Each stretch with one slot or place, as its forms and its neighbours', and what is left without it."""
    forms = (*forms_of(symbols), "")
    for start in range(1, len(symbols)):
        for stop in range(start + 1, min(start + LONGEST_OPTION, len(symbols)) + 1):
            facts = [each for each in symbols[start:stop] if each.says or isinstance(each.piece, Place)]
            if len(facts) == 1 and not isinstance(facts[0].piece, str):
                yield forms[start - 1 : stop + 1], symbols[:start] + symbols[stop:]


def _usable(lines: dict[Hashable, list[Line]]) -> dict[Hashable, list[Line]]:
    """Without lines whose places no phrase can fill, and kinds that no line has a place for."""
    kept: dict[Hashable, list[Line]] = {}
    for _ in range(len(lines)):
        usable = {group: [line for line in own if kept.keys() >= set(line.places)] for group, own in lines.items()}
        kept = {group: own for group, own in usable.items() if own}
    kinds = {place for own in kept.values() for line in own for place in line.places}
    for kind in kinds - {NOUNS}:  # only a predicate may be all lead, or a kind could hold itself with no fact said
        is_predicate = kind.startswith(PREDICATES)
        kept[kind] = [
            line for line in kept[kind] if line.fields or (is_predicate and PREDICATES not in "".join(line.places))
        ]
    return {group: sorted(own, key=lambda line: -line.seen) for group, own in kept.items()}
