"""The derivations of a plan, and the choice among them by counts."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from t2t import _runtime
from t2t.data.corpus import Record
from t2t.phrasebook.notation import Place
from t2t.phrasebook.writing.grammar import Grammar, RowCondition, phrase_of, ragged
from t2t.phrasebook.writing.planner import SIGN, Plan
from t2t.phrasebook.writing.realisation import Form, Realiser

MOST_FACTS = 64  # in a text, which the runtime keeps as the bits of one word
REPETITION = 2.0  # in the units of a log-probability
BEAM = 24  # of the search by counts, whose steps cost far less than a network's


class Draft(NamedTuple):
    form: Callable[[], Form]  # made when it is first needed, which most never are
    said: list[str]  # fields and topics, in the derivation's order
    rules: Sequence[int]
    score: float
    read: Sequence[Record] = ()  # by a network
    ids: Sequence[int] = ()  # that it wrote


def usable(plan: Plan) -> Plan:
    """As in training, a network reads a required fact only if the text will say it."""
    steps = [step for step in plan if not step.obstacle]
    kept = set(sorted(steps, key=lambda step: step.rank)[:MOST_FACTS])
    return tuple(step for step in steps if step in kept)


def arrays_of(plans: Sequence[Plan]) -> dict[str, Any]:
    """Of usable plans. A network reads two tokens for each step that has a hint."""
    met, wanted = [], []
    for plan in plans:
        bits = {step: bit for bit, step in enumerate(sorted(plan, key=lambda step: step.rank))}
        cells = [2 * place * bool(step.hint) for place, step in enumerate(plan)]
        met.append([(each, bits[step], cell) for step, cell in zip(plan, cells, strict=True) for each in step.met])
        wanted.append(sum(1 << bits[step] for step in plan if step.is_wanted))
    return ragged(met, "plan_offsets", "met", "met_facts", "met_cells") | {"required": np.array(wanted, np.uint64)}


def facts_of(rules: Sequence[int], grammar: Grammar) -> Iterator[str]:
    for rule in rules:
        if line := grammar.rules[rule].line:
            yield from line.fields
            yield from (SIGN + x.topic for x in grammar.needs[rule][-1:] if isinstance(x, RowCondition) and x.topic)


def draft_of(rules: Sequence[int], plan: Plan, realiser: Realiser, score: float) -> Draft:
    said = list(facts_of(rules, realiser.grammar))
    form = cache(partial(realiser.form_of_derivation, rules, set(said), {step.field for step in plan}))
    return Draft(form, said, rules, score)


def cost_of(rules: Sequence[int], grammar: Grammar) -> float:
    """That of its lines, and more for a sentence that repeats itself, as `has a lid and has a strap` does."""
    cost = 0.0
    used: set[str] = set()
    for rule in map(grammar.rules.__getitem__, rules):
        used = used if rule.part is None else set()
        words = rule.pieces[0].strip(", ").split() if rule.pieces and isinstance(rule.pieces[0], str) else []
        first = "".join(words[:1])
        cost += rule.cost + REPETITION * (first in used)
        used |= {first} if first in grammar.language.verbs or (first and not rule.line) else set()
    return cost


class _Node(NamedTuple):
    rule: int
    children: list["_Node"]

    def flat(self) -> list[int]:
        return [self.rule, *(rule for child in self.children for rule in child.flat())]


class Counts:
    """Chooses the commonest lines, and says their facts in the order of the phrasebook's fields."""

    def __init__(self, realiser: Realiser) -> None:
        self.realiser = realiser
        self.grammar = grammar = realiser.grammar
        self.arrays = grammar.arrays()
        # Of two texts with equally common lines, the one with fewer sentences wins.
        self.arrays["costs"] += np.array([rule.part is not None for rule in grammar.rules], np.float32)
        self.ranks = {name: rank for rank, name in enumerate(grammar.book.order or grammar.book.fields)}
        self.widths = [sum(isinstance(piece, Place) for piece in rule.pieces) for rule in grammar.rules]
        self.lists = {phrase_of(name) for name, kind in grammar.book.phrases.items() if kind.join}

    def derive(self, plans: Sequence[Plan], most: int = 1) -> list[list[Draft]]:
        """Each plan's drafts, best first. Where no derivation says every wanted fact, they say as many as can be."""
        if not (plans and self.grammar.rules):
            return [[] for _ in plans]
        arrays = self.arrays | arrays_of(list(map(usable, plans)))
        found = _runtime.library().search_by_counts(arrays, plans=len(plans), beam=max(BEAM, 4 * most))
        return [list(itertools.islice(self._drafts(*pair), most)) for pair in zip(plans, found, strict=True)]

    def _drafts(self, plan: Plan, found: list[tuple[list[int], float]]) -> Iterator[Draft]:
        sets = {tuple(sorted(rules)): rules for rules, _ in reversed(found)}
        sentences = (sum(self.grammar.rules[rule].part is not None for rule in each) for each in sets.values())
        costs = (cost_of(rules, self.grammar) + count for rules, count in zip(sets.values(), sentences, strict=True))
        seen = set()
        for cost, rules in sorted(
            zip(costs, sets.values(), strict=True), key=lambda pair: (round(pair[0], 6), pair[1])
        ):
            if (ordered := tuple(self._in_order(self._tree(iter(rules))).flat())) not in seen:
                seen.add(ordered)
                yield draft_of(ordered, plan, self.realiser, -cost)

    def _tree(self, rules: Iterator[int]) -> _Node:
        rule = next(rules)
        return _Node(rule, [self._tree(rules) for _ in range(self.widths[rule])])

    def _in_order(self, node: _Node) -> _Node:
        """Sorts the phrases of each list under the node, and the sentences of each part."""
        rules = self.grammar.rules
        places: dict[str, list[tuple[list[_Node], int]]] = {}

        def gather(parent: _Node) -> None:
            for index, child in enumerate(parent.children):
                if not rules[child.rule].line:
                    gather(child)
                    continue
                self._in_order(child)
                if rules[child.rule].part is not None or rules[child.rule].head in self.lists:
                    places.setdefault(rules[child.rule].head, []).append((parent.children, index))

        def rank(child: _Node) -> tuple[int, int]:
            own = (
                self.ranks.get(name.removeprefix(SIGN), len(self.ranks))
                for name in facts_of(child.flat(), self.grammar)
            )
            return min(own, default=len(self.ranks)), child.rule

        if not rules[node.rule].line:
            gather(node)
        for child in node.children if rules[node.rule].line else ():
            self._in_order(child)
        for own in (own for own in places.values() if own[1:]):
            for (siblings, index), child in zip(own, sorted((nodes[at] for nodes, at in own), key=rank), strict=True):
                siblings[index] = child
        return node
