"""Finding the choices in lines that say the same facts, so that 3 departments and 6 colours are 9 things to learn.

The lines are cut where they agree. Each stretch in which they differ is then one of three things:

- a choice that guards decide, which becomes a place with a kind of its own;
- a gap, where nearly every text has words that nothing explains. It becomes a place that no phrase fills;
- a paraphrase, which stays in its lines, so that only whole wordings that a text has are ever written.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from t2t.phrasebook.guards import Guard
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import ALWAYS, LONGEST_CODE, MARGIN, MOST_TEMPLATES
from t2t.phrasebook.learning.cuts import Groups, alternatives_of, cuts_of, rejoined
from t2t.phrasebook.learning.features import Candidate, length_of, plural_of, rank_of
from t2t.phrasebook.learning.guarding import Explanation, GuardLearner
from t2t.phrasebook.learning.symbols import (
    Rows,
    Symbol,
    Symbols,
    Use,
    forms_of,
    is_few,
    is_mostly,
    marker,
    place_of,
    rows_of,
    said_in,
    wording_of,
)
from t2t.phrasebook.logic import negated
from t2t.phrasebook.notation import Place, Slot


class Alternative(NamedTuple):
    indices: list[int]  # of its uses
    explanation: Explanation | None  # with no rivals, if it is used wherever its slots can be filled

    @property
    def rivals(self) -> list[Candidate]:
        return self.explanation.rivals if self.explanation else []


@dataclass
class Chooser:
    """What `factored` finds besides the lines gathers in the last four fields."""

    learner: GuardLearner
    language: Language
    said: list[set[str]]  # by each text
    unexplained: int  # distinct words in all the texts. Free prose has many, and some guard will fit each by chance.
    of_words: Mapping[str, Explanation]  # the guards that decide single words, in all the texts
    silences: Sequence[Candidate] = ()  # guards that hold where none of a list's phrases applies
    kinds: dict[str, list[Use]] = field(default_factory=dict)
    gaps: dict[str, list[str]] = field(default_factory=dict)  # with examples
    facts: set[str] = field(default_factory=set)  # that choices say
    left_out: list[Use] = field(default_factory=list)

    _likely: set[Slot] = field(default_factory=set)
    _least_gain: float = 0  # bits, since the more wordings there are, the more guards fit one by chance

    def __call__(self, uses: Sequence[Use]) -> list[Symbols]:
        """Wording is likeliest to follow the line's own cells: their plural classes, and their being blank."""
        rows = rows_of(use.row for use in uses)
        slots = {each.slot for use in uses for each in use.symbols if each.slot}
        self._least_gain = MARGIN + math.log2(len({forms_of(use.symbols) for use in uses}) * (1 + self.unexplained))
        self._likely = {*map(plural_of, slots), *map(length_of, slots)} & self.learner.features.keys()
        self._likely |= {Slot(x.field) for x in slots if rows & ~self.learner.features[Slot(x.field)].filled}
        for use in uses:
            pairs = itertools.pairwise(use.symbols)
            self._likely |= {rank_of(a.slot) for a, b in pairs if a.slot and b.is_word and not b.space}
        return self._said_by_choices(uses, self.factored(uses, self._is_regular(uses, rows)))

    def _is_regular(self, uses: Sequence[Use], rows: Rows) -> bool:
        """Whether all the texts that say these facts do so in these lines, or a guard tells which do."""
        facts = set.intersection(*(set(said_in(use.symbols)) for use in uses))
        saying = rows_of(row for row, own in enumerate(self.said) if own >= facts) if facts else rows
        if rows.bit_count() == 1:
            return self.learner.everything == 1
        return is_mostly(rows, saying) or self.learner.explain(rows, saying).is_sure

    def _said_by_choices(self, uses: Sequence[Use], lines: list[Symbols]) -> list[Symbols]:
        """In `can stay` and `can not stay` it is the choice that says the cell, even where it is empty."""
        shared = set.intersection(*({x.form for x in use.symbols if x.is_word} for use in uses))
        places = dict.fromkeys(x.piece for symbols in lines for x in symbols if isinstance(x.piece, Place))
        for place in (place for place in places if place.kind in self.kinds):
            phrases, moved = self.kinds[place.kind], {}
            chosen = {test.slot.field for use in phrases for test in use.symbols[0].tests}
            for index, symbols in enumerate(lines):
                stating = [x for x in symbols if x.form in shared and chosen.intersection(x.says)]
                if stating and any(x.piece == place for x in symbols):
                    moved[uses[index].row] = tuple(name for name in said_in(stating) if name in chosen)
                    lines[index] = tuple(x._replace(says=(), guards=()) if x in stating else x for x in symbols)
            phrases[:] = (Use(row, (x._replace(says=moved.get(row, x.says)), *rest)) for row, (x, *rest) in phrases)
        return lines

    def factored(self, uses: Sequence[Use], is_regular: bool) -> list[Symbols]:
        """`is_regular` if a guard decides which texts have these uses. What they all share is then no hidden fact."""
        shapes = _grouped([forms_of(use.symbols) for use in uses])
        if len(shapes) == 1:
            return self._constant(uses) if is_regular else [use.symbols for use in uses]
        is_table = not any(each.slot or isinstance(each.piece, Place) for use in uses for each in use.symbols)
        has_frame = any(len({use.symbols[end].form if use.symbols else "" for use in uses}) == 1 for end in (0, -1))
        if is_table and not has_frame and (found := self._decided(uses, shapes)):
            return found
        if cuts := cuts_of(uses, self.language):
            stretches = [
                [Use(use.row, use.symbols[own[at] : own[at + 1]]) for use, own in zip(uses, cuts, strict=True)]
                for at in range(3)
            ]
            return rejoined(uses, [self.factored(each, is_regular) for each in stretches], stretches)
        groups = alternatives_of(uses, self.language) or shapes
        return self._decided(uses, groups) or self._undecided(uses, groups, is_regular)

    def _constant(self, uses: Sequence[Use]) -> list[Symbols]:
        """One text cannot show that a name or a number is the same for all."""
        if len({use.row for use in uses}) > 1:
            return _with_common_guards(uses)
        found: list[Symbol] = []
        symbols = (marker(), *uses[0].symbols)
        is_unknown = [
            each.is_hidden
            and (each.form[:1].isdigit() or str(each.piece)[:1].isupper())
            and at > 0
            and each.is_word
            and not (self.language.capital_nouns and each.form.isalpha())
            for at, each in enumerate(symbols)
        ]
        for is_gap, run in itertools.groupby(zip(is_unknown, symbols, strict=True), lambda pair: pair[0]):
            own = tuple(each for _, each in run)
            found += [self._gap([own])] if is_gap else (each._replace(is_hidden=False) for each in own)
        return [tuple(found[1:])] * len(uses)

    def _gap(self, stretches: Sequence[Symbols]) -> Symbol:
        name = f"gap {len(self.gaps) + 1}"
        wordings = Counter(
            " ".join(x.written or str(x.piece) for x in each) if len(each) < 2 else wording_of(each, self.language)
            for each in stretches
            if each
        )
        self.gaps[name] = [wording for wording, _ in wordings.most_common(3)]
        return place_of(name, next(each[0].space for each in stretches if each))

    def _alternative(self, uses: Sequence[Use], indices: list[int], population: Rows, likely: set[Slot]) -> Alternative:
        own = rows_of(uses[index].row for index in indices)
        possible = population & self.learner.filling(uses[index].symbols for index in indices)
        unused = (possible & ~own).bit_count() if possible != population else len(uses)
        words = set.intersection(*({x.form for x in uses[index].symbols if x.is_word} for index in indices))
        extra = [*self.silences, *self.learner.having(sorted(words - self.language.function_words))]
        for known in (self.of_words[word] for word in sorted(words & self.of_words.keys())):
            extra += (each._replace(bits=0) for each in known.rivals if (known.uses & ~population).bit_count() > 1)
        if unused and (found := self.learner.explain(own, possible, likely, extra)).is_sure:
            return Alternative(indices, found)
        return Alternative(indices, Explanation([], 0, own, possible) if is_few(unused, len(indices)) else None)

    def _explained(self, uses: Sequence[Use], groups: Groups) -> list[Alternative]:
        """The commonest first. There are none if a text has two of them, or if the commonest have no guard."""
        population = rows_of(use.row for use in uses)
        if population.bit_count() < sum(len({uses[index].row for index in group}) for group in groups):
            return []
        likely, found = set(self._likely), list[Alternative]()
        for group in sorted(groups, key=len, reverse=True):
            found.append(self._alternative(uses, group, population, likely))
            if found[2:] and not any(each.explanation for each in found):
                return []
            # The column that decides one alternative is likely to decide the others, though few texts show each.
            likely |= {test.slot for rival in found[-1].rivals[:1] for test in rival.sure}
        if likely != self._likely:
            found = [x if x.explanation else self._alternative(uses, x.indices, population, likely) for x in found]
        gains = [each.explanation.gain for each in found if each.explanation and each.rivals]
        if len(gains) == len(found) == 2 and abs(gains[0] - gains[1]) > MARGIN:
            # The one may be no more than the opposite of the other, as `A or B` is of `neither`.
            weaker = gains.index(min(gains))
            found[weaker] = found[weaker]._replace(explanation=None)
        return found

    def _decided(self, uses: Sequence[Use], groups: Groups) -> list[Symbols] | None:
        """Guards must explain all the alternatives but slips, and but one that is for the remaining rows."""
        is_reordering = len({tuple(sorted(forms_of(use.symbols))) for use in uses}) == 1
        found = [] if is_reordering else self._explained(uses, groups)
        kept, slips = [x for x in found if x.explanation], [x for x in found if not x.explanation]
        is_rare = is_few(sum(len(each.indices) for each in slips), len(uses))
        # The remaining rows are also those of the slips, so their wording must outweigh these too.
        is_usual = slips and is_few(sum(len(x.indices) for x in slips[1:]), sum(len(x.indices) for x in slips))
        if is_usual and (len(kept) < 2 or not is_rare) and (not kept or any(each.rivals for each in kept)):
            kept.append(slips.pop(0))
        slipped = [uses[index] for each in slips for index in each.indices]
        lone = sum(bool(each.rivals) and not each.indices[1:] for each in kept)
        has_facts = any(each.slot and each.says for use in slipped for each in use.symbols)
        if not kept or has_facts or not is_few(len(slipped), len(uses)) or 2 * lone > len(uses):
            return None
        if kept[1:] and sum(each.explanation.gain for each in kept if each.explanation) < self._least_gain:
            return None
        self.left_out += slipped
        if len(kept) == 1:
            own = self.factored([uses[index] for index in kept[0].indices], True)
            written = dict(zip(kept[0].indices, own, strict=True))
            return [written.get(index, own[0]) for index in range(len(uses))]
        remaining = negated(tuple(rival.possible for each in kept for rival in each.rivals))
        facts = list(dict.fromkeys(name for use in uses for name in said_in(use.symbols)))
        phrases: list[Use] = []
        for each in kept:
            rows = [uses[index].row for index in each.indices]
            own_uses = [Use(uses[at].row, without_guards(uses[at].symbols)) for at in each.indices]
            stated = self._stated(own_uses, each, facts)
            mark = marker(each.explanation.when if each.explanation else remaining, says=stated)
            # One text can show a code's word, but not that a sentence is true of other rows.
            hidden = sum(x.is_hidden for x in own_uses[0].symbols)
            is_shown = len(rows) > 1 or hidden <= LONGEST_CODE * bool(each.explanation)
            is_regular = is_shown and (bool(each.explanation) or 2 * len(rows) >= len(uses) or len(kept) == 2)
            phrases += (Use(row, (mark, *x)) for row, x in zip(rows, self.factored(own_uses, is_regular), strict=True))
        names = [name for each in kept for rival in each.rivals for name in rival.fields]
        self.facts.update(facts)
        return [(self._place([*names, *facts][0], phrases),)] * len(uses)

    def _stated(self, uses: list[Use], alternative: Alternative, facts: list[str]) -> tuple[str, ...]:
        """The cell that its guard names, if other alternatives say that and these texts do not, as in `It is free`."""
        names = [name for rival in alternative.rivals[:1] for name in rival.fields if name in facts]
        filled = [x for x in names if all(self.learner.features[Slot(x)].filled >> use.row & 1 for use in uses)]
        has_words = any(each.is_word for each in uses[0].symbols)
        stated = tuple(name for name in filled if has_words and not any(name in self.said[use.row] for use in uses))
        for use in uses:
            self.said[use.row].update(stated)
        return stated

    def _place(self, field: str, uses: list[Use]) -> Symbol:
        """The phrases keep their own spaces, unless they all begin alike."""
        names = (f"{field} {number}" if number > 1 else field for number in itertools.count(1))
        name = next(name for name in names if name not in self.kinds)
        spaces = {next((each.space for each in use.symbols if each.form), None) for use in uses}
        if spaces == {True}:
            uses = [Use(row, _without_space(symbols)) for row, symbols in uses]
        self.kinds[name] = uses
        return place_of(name, spaces == {True})

    def _undecided(self, uses: Sequence[Use], groups: Groups, is_regular: bool) -> list[Symbols]:
        factless = [use.symbols for use in uses if not said_in(use.symbols)]
        hidden = [each for each in factless if any(symbol.is_hidden for symbol in each)]
        is_usual = 2 * len(factless) > len(uses) and len(hidden) >= ALWAYS * len(factless)
        # A part of a cell that fits only some texts is a coincidence, if the others have other words in its place.
        is_part = {x.slot.is_part for use in uses for x in use.symbols if x.slot} == {True}
        is_contradicted = is_regular and is_part and () not in factless and not is_few(len(hidden), len(uses))
        if is_contradicted or (is_usual and (is_regular or is_few(1, len(uses)))):
            return [(self._gap(hidden),)] * len(uses)
        written: dict[int, Symbols] = {}
        for group in groups:
            own = [uses[index] for index in group]
            found = self.factored(own, False) if len(groups) <= MOST_TEMPLATES else [use.symbols for use in own]
            written |= zip(group, found, strict=True)
        for index, symbols in written.items() if is_regular and () in factless else ():
            if symbols in hidden:
                self.left_out.append(uses[index])
                written[index] = ()
        return [written[index] for index in range(len(uses))]


def _with_common_guards(uses: Sequence[Use]) -> list[Symbols]:
    """Of uses that have the same forms. A guard that only some have was that of a neighbour."""
    columns = list(zip(*([each for each in use.symbols if each.form] for use in uses), strict=True))
    guards = [set(own[0].guards).intersection(*(each.guards for each in own)) for own in columns]

    def cleared(symbols: Symbols) -> Iterator[Symbol]:
        common = iter(guards)
        for each in symbols:
            own = next(common) if each.form else each.guards
            yield each._replace(is_hidden=False, guards=tuple(guard for guard in each.guards if guard in own))

    return [tuple(cleared(use.symbols)) for use in uses]


def _without_space(symbols: Symbols) -> Symbols:
    first = next(index for index, each in enumerate(symbols) if each.form)
    return (*symbols[:first], symbols[first]._replace(space=False), *symbols[first + 1 :])


def without_guards(symbols: Symbols) -> Symbols:
    """A choice's or a topic's guard has seen more than its words'. A word from a cell must still be in that cell."""

    def kept(symbol: Symbol) -> tuple[Guard, ...]:
        return tuple(((test,),) for test in symbol.tests if test.relation == "has" and test.operands == (symbol.form,))

    return tuple(each._replace(guards=kept(each)) if each.guards and each.form else each for each in symbols)


def _grouped(keys: Sequence[object]) -> Groups:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return list(groups.values())
