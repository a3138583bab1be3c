"""A sentence derived again for its row, in as many of its own lines as still suit."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from t2t.phrasebook.checking.parser import Parser, Phrase
from t2t.phrasebook.writing.planner import SIGN

DEEPEST = 8  # places inside places, since a kind may hold itself

Facts = frozenset[str]


class Candidate(NamedTuple):
    phrase: Phrase
    facts: Facts
    novelty: float  # for each line that is new in its place, 1 and the share of its words that are new too
    cost: float


def outline(phrase: Phrase) -> Phrase:
    """Its lines alone, which many texts share."""
    return Phrase(phrase.rule, places=tuple([tuple(map(outline, place)) for place in phrase.places]))


class Repairer:
    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.grammar = grammar = parser.grammar
        self.words = [{form for each in own if type(each) is tuple for form in each} for own in parser.symbols]
        self.ranks = {name: rank for rank, name in enumerate(grammar.book.order or grammar.book.fields)}
        self.sentence = functools.lru_cache(1 << 14)(self._sentence)

    def _sentence(self, old: Phrase | None, usable: frozenset[int], facts: Facts, optional: Facts) -> Candidate | None:
        """One of `usable` rules that says these facts, and may say `optional` ones. It stays in its part."""
        rules = self.grammar.rules
        own = [
            rule
            for rule in self.parser.rules[None]
            if (rules[rule].part == rules[old.rule].part if old else not self.parser.is_opening(Phrase(rule)))
        ]
        found = _Search(self, usable, old).candidates(own, [old] if old else [], facts, facts | optional, 0)
        return min((x for x in found if x.facts >= facts), key=lambda each: (each.novelty, each.cost), default=None)

    def rank(self, facts: Facts) -> int:
        last = len(self.ranks)
        return min((self.ranks.get(name.removeprefix(SIGN), last) for name in facts), default=last)


class _Search:
    """Fills each place in turn, with the best phrases for the facts that are left."""

    def __init__(self, repairer: Repairer, usable: frozenset[int], old: Phrase | None) -> None:
        self.repairer = repairer
        self.parser = repairer.parser
        self.usable = usable
        self.old_words = {word for rule in (old.rules if old else ()) for word in repairer.words[rule]}

    def candidates(
        self, rules: list[int], olds: Sequence[Phrase], wanted: Facts, allowed: Facts, depth: int
    ) -> Iterator[Candidate]:
        """`olds` are the phrases that were in this place."""
        for rule in rules if depth < DEEPEST else ():
            is_possible = rule in self.usable and self.parser.facts[rule] <= allowed
            if is_possible and (found := self._filled(rule, olds, wanted, allowed, depth)):
                yield found

    def _filled(self, rule: int, olds: Sequence[Phrase], wanted: Facts, allowed: Facts, depth: int) -> Candidate | None:
        parser, words = self.parser, self.repairer.words[rule]
        kinds = [each for each in parser.symbols[rule] if isinstance(each, str)]
        same = next((each for each in olds if each.rule == rule), None)
        inner = [each for old in olds for place in old.places for phrase in place for each in phrase.walk()]
        before = same.places if same else [tuple(x for x in inner if parser.kinds[x.rule] == kind) for kind in kinds]
        facts, cost, places = parser.facts[rule], parser.grammar.rules[rule].cost, []
        novelty = 0.0 if same else 1 + len(words - self.old_words) / (len(words) or 1)
        for at, kind in enumerate(kinds):
            # A later phrase that still suits keeps its facts, so that nothing changes places.
            later = (x.rules for place in before[at + 1 :] for x in place if same and self.usable.issuperset(x.rules))
            taken = facts.union(*map(parser.said, later))
            if not (filling := self._filling(kind, before[at], wanted - taken, allowed - taken, depth + 1)):
                return None
            facts = facts.union(*(each.facts for each in filling))
            novelty += sum(each.novelty for each in filling)
            cost += sum(each.cost for each in filling)
            places.append(tuple(each.phrase for each in filling))
        return Candidate(Phrase(rule, places=tuple(places)), facts, novelty, cost)

    def _filling(self, kind: str, olds: Sequence[Phrase], wanted: Facts, allowed: Facts, depth: int) -> list[Candidate]:
        rules = self.parser.rules[kind]
        if kind not in self.parser.joints:
            found = self.candidates(rules, olds, wanted, allowed, depth)
            return sorted(found, key=lambda each: (len(wanted - each.facts), each.novelty, each.cost))[:1]
        items: list[Candidate] = []
        for at, old in enumerate(olds):
            facts = self.parser.said(old.rules)
            kept = self.parser.said(rule for later in olds[at + 1 :] for rule in later.rules)
            own = self.candidates(rules, [old], wanted & facts, allowed - kept, depth)
            own = (each for each in own if each.facts & facts or not each.novelty)
            items += sorted(own, key=lambda each: (len(wanted & facts - each.facts), each.novelty, each.cost))[:1]
            allowed = allowed.difference(*(each.facts for each in items))
        while further := [x for x in self.candidates(rules, [], wanted & allowed, allowed, depth) if x.facts & wanted]:
            new = min(further, key=lambda each: (each.novelty, each.cost))
            ranks = [self.repairer.rank(each.facts) for each in items] + [math.inf]
            items.insert(next(at for at, rank in enumerate(ranks) if rank > self.repairer.rank(new.facts)), new)
            allowed -= new.facts
        return items
