"""A sentence derived again for its row, in as many of its own lines as still suit."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from t2t.phrasebook.checking.parser import Parser, Phrase
from t2t.phrasebook.notation import Piece, Place
from t2t.phrasebook.values import joints_for
from t2t.phrasebook.writing.derivation import facts_of
from t2t.phrasebook.writing.realisation import Form, Realiser

DEEPEST = 8  # places inside places


class Request(NamedTuple):
    usable: frozenset[int]  # rules
    old: tuple[int, ...]  # those of the sentence as it is, in their order


class Candidate(NamedTuple):
    phrase: Phrase
    facts: frozenset[str]
    novelty: float  # for each line that the sentence did not have, 1 and the share of its words that are new too
    cost: float


class Mender:
    def __init__(self, parser: Parser, realiser: Realiser) -> None:
        self.parser = parser
        self.realiser = realiser
        self.grammar = grammar = parser.grammar
        self.facts = [frozenset(facts_of([rule], grammar)) for rule in range(len(grammar.rules))]
        self.words = [{form for each in own if type(each) is tuple for form in each} for own in parser.symbols]
        self.ranks = {name: rank for rank, name in enumerate(grammar.book.fields)}
        self.sentence = functools.lru_cache(1 << 14)(self._sentence)
        self.form = functools.lru_cache(1 << 12)(self._form)

    def said(self, rules: Sequence[int]) -> frozenset[str]:
        return frozenset().union(*map(self.facts.__getitem__, rules))

    def _sentence(self, request: Request, facts: frozenset[str], spare: frozenset[str]) -> Candidate | None:
        """One that says all these facts, and no others but for `spare` ones. It stays in its part of the text."""
        rules = self.grammar.rules
        own = [x for x in self.parser.rules[None] if not request.old or rules[x].part == rules[request.old[0]].part]
        own = [
            x
            for x in own
            if request.old or self.grammar.book.parts[rules[x].part or 0].lines is not self.grammar.book.openings
        ]
        found = (each for each in self._candidates(own, request, facts, facts | spare, 0) if each.facts >= facts)
        return min(found, key=lambda each: (each.novelty, each.cost), default=None)

    def _candidates(
        self, rules: list[int], request: Request, wanted: frozenset[str], allowed: frozenset[str], depth: int
    ) -> Iterator[Candidate]:
        old_words = set().union(*map(self.words.__getitem__, request.old))
        for rule in rules if depth < DEEPEST else ():
            if rule not in request.usable or not self.facts[rule] <= allowed:
                continue
            facts, cost, places = self.facts[rule], self.grammar.rules[rule].cost, []
            novelty = (
                0.0 if rule in request.old else 1 + len(self.words[rule] - old_words) / (len(self.words[rule]) or 1)
            )
            for kind in (piece.kind for piece in self.grammar.rules[rule].pieces if isinstance(piece, Place)):
                if not (filling := self._filling(kind, request, wanted - facts, allowed - facts, depth + 1)):
                    break
                facts = facts.union(*(each.facts for each in filling))
                novelty += sum(each.novelty for each in filling)
                cost += sum(each.cost for each in filling)
                places.append(tuple(each.phrase for each in filling))
            else:
                yield Candidate(Phrase(rule, places=tuple(places)), facts, novelty, cost)

    def _filling(
        self, kind: str, request: Request, wanted: frozenset[str], allowed: frozenset[str], depth: int
    ) -> list[Candidate]:
        found = list(self._candidates(self.parser.rules[kind], request, wanted, allowed, depth))
        if kind not in self.parser.joints:
            return sorted(found, key=lambda each: (len(wanted - each.facts), each.novelty, each.cost))[:1]
        kept: list[Candidate] = []
        for each in sorted(found, key=lambda each: (each.novelty, len(wanted - each.facts), each.cost)):
            if each.facts <= allowed and (each.facts & wanted or not (each.facts or each.novelty)):
                kept.append(each)
                allowed -= each.facts
        return self._in_order(kept, request.old)

    def _in_order(self, phrases: list[Candidate], old: tuple[int, ...]) -> list[Candidate]:
        """As they were. One that says a new fact goes where the phrasebook's order of fields puts it."""

        def former(each: Candidate) -> float:
            own = (at for at, rule in enumerate(old) if rule == each.phrase.rule or self.facts[rule] & each.facts)
            return min(own, default=math.inf)

        def rank(each: Candidate) -> int:
            return min((self.ranks.get(name, len(self.ranks)) for name in each.facts), default=len(self.ranks))

        ordered = sorted((each for each in phrases if former(each) < math.inf), key=former)
        for new in (each for each in phrases if former(each) == math.inf):
            ordered.insert(next((at for at, each in enumerate(ordered) if rank(each) > rank(new)), len(ordered)), new)
        return ordered

    def _form(self, sentence: Phrase) -> Form:
        return self.realiser.form_of(self._pieces(sentence))

    def _pieces(self, phrase: Phrase) -> Iterator[Piece]:
        places = iter(phrase.places)
        for piece in self.grammar.rules[phrase.rule].pieces:
            if not isinstance(piece, Place):
                yield piece
                continue
            first, *later = next(places)
            yield from self._pieces(first)
            joints = joints_for(len(later) + 1, self.grammar.book.phrases[piece.kind].join) if later else []
            for joint, each in zip(joints, later, strict=True):
                yield joint
                yield from self._pieces(each)
