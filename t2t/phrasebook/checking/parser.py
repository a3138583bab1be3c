"""The exact parser: how a text derives from the phrasebook and its row, if it does."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from t2t.data.markup import TAGS
from t2t.phrasebook.notation import Piece, Place, Slot, pieces_of
from t2t.phrasebook.words import words_in
from t2t.phrasebook.writing.derivation import facts_of
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.planner import Cells, Plan, row_of

Forms = tuple[str, ...]


class Parse(NamedTuple):
    stop: int  # among the text's forms
    rules: tuple[int, ...]  # the leftmost derivation


class Parser:
    """Letter case, spaces, tags, and `a` against `an` make no difference to it."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.forms = functools.lru_cache(1 << 14)(self._forms)
        self.rules: dict[str, list[int]] = defaultdict(list)  # by nonterminal
        for index, rule in enumerate(grammar.rules):
            self.rules[rule.head].append(index)
        self.sentences = [index for index, rule in enumerate(grammar.rules) if rule.part is not None]
        self.boilerplate = [pieces_of(part.boilerplate) for part in grammar.book.parts if part.boilerplate]
        self.needs = [{grammar.conditions[each] for each in own} for own in grammar.needs]

    def _forms(self, text: str) -> Forms:
        forms = (word.form for word in words_in(text, self.grammar.language))
        return tuple(form for form in forms if form not in TAGS and form != "\n")

    def derives(self, text: str, cells: Cells, plan: Plan) -> bool:
        """Whether it is sentences that suit the row, and says every fact that is required."""
        forms, row = self.forms(text) + ((".",) if not self.grammar.book.final_stop else ()), row_of(cells)
        met = {index for step in plan for index in step.met}

        def through(pieces: list[Piece], start: int) -> list[Parse]:
            parses = [Parse(start, ())]
            for piece in pieces:
                found = {
                    later.stop: Parse(later.stop, parse.rules + later.rules)
                    for parse in parses
                    for later in matches(piece, parse.stop)
                }
                if not (parses := list(found.values())):
                    break
            return parses

        @functools.cache
        def matches(piece: Piece, start: int) -> list[Parse]:
            if isinstance(piece, Place):
                return list(by_rules(self.rules[piece.kind], start))
            words = self.grammar.speller.joined(piece, row) if isinstance(piece, Slot) else piece
            own = self.forms(words or "")
            return [Parse(start + len(own), ())] * (words is not None and forms[start : start + len(own)] == own)

        def by_rules(rules: list[int], start: int) -> Iterator[Parse]:
            for rule in (rule for rule in rules if self.needs[rule] <= met):
                found = through(self.grammar.rules[rule].pieces, start)
                yield from (Parse(stop, (rule, *inner)) for stop, inner in found)

        reached: dict[int, tuple[int, ...]] = {0: ()}
        for start in (start for start in range(len(forms)) if start in reached):
            constant = (parse for pieces in self.boilerplate for parse in through(pieces, start))
            for stop, rules in (*by_rules(self.sentences, start), *constant):
                reached.setdefault(stop, reached[start] + rules)
        said = set(facts_of(reached.get(len(forms), ()), self.grammar))
        return len(forms) in reached and all(step.field in said for step in plan if step.is_required)
