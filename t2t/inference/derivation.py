"""The network's choice among the texts that the phrasebook allows for a plan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from t2t.data.corpus import Corpus, Example, Record
from t2t.inference.engine import Engine, Found, Named, RulesFor
from t2t.inference.search import Hypothesis, Search, tokens_of
from t2t.planning.grammar import ragged
from t2t.planning.phrasebook import Slot, pieces_of, text_of
from t2t.planning.planner import SIGN, Plan, marker
from t2t.planning.realisation import Form, Realiser

MOST_FACTS = 64  # in a text, which the runtime keeps as the bits of one word
REPETITION = 2.0  # in the units of a log-probability
WIDER = 3  # the beam that is to find many wordings, or many facts when nothing holds it to them
LONGEST = 4000  # tokens. A derivation ends by itself, long before.


class Draft(NamedTuple):
    form: Callable[[], Form]  # made when it is first needed, which most never are
    said: list[str]  # fields, in the text's order
    hypothesis: Hypothesis
    read: list[Record]


def _shown(plan: Plan) -> Plan:
    """As in training, the network reads a required fact only if the text will say it."""
    usable = [step for step in plan if not step.obstacle]
    kept = set(sorted(usable, key=lambda step: step.rank)[:MOST_FACTS])
    return tuple(step for step in usable if step in kept)


class Deriver:
    def __init__(self, engine: Engine, search: Search) -> None:
        assert engine.grammar
        self.engine = engine
        self.grammar = engine.grammar
        self.search = search
        self.realiser = Realiser(engine.grammar, engine.layout.is_html)

    def derive(self, plans: Sequence[Plan]) -> list[list[Draft]]:
        """Each plan's drafts, best first. Where no derivation says every wanted fact, they say as many as can be."""
        shown = list(map(_shown, plans)) if self.grammar.rules else []

        def rules_for(examples: list[int]) -> Named:
            met, wanted = [], []
            for plan in map(shown.__getitem__, examples):
                bits = {step: bit for bit, step in enumerate(sorted(plan, key=lambda step: step.rank))}
                met.append([(each, bits[step], 2 * place) for place, step in enumerate(plan) for each in step.met])
                wanted.append(sum(1 << bits[step] for step in plan if step.is_wanted))
            own = ragged(met, "plan_offsets", "met", "met_facts", "met_cells")
            return {"grammar": self.grammar.arrays | own | {"required": np.array(wanted, np.uint64)}}

        width = self.search.beam * (WIDER if self.search.vary else 1)
        search = replace(self.search, max_length=LONGEST, beam=width, n_best=width)
        drafts: list[list[Draft]] = [[] for _ in plans]
        for example, table, hypotheses in self._search(shown, search, rules_for):
            for hypothesis in sorted((each for each in hypotheses if each.ended), key=self._cost):
                lines = (self.grammar.rules[rule].line for rule in hypothesis.rules)
                said = [field for line in lines if line for field in line.fields]
                filled = {step.field for step in plans[example]}
                form = cache(partial(self.realiser.form_of_derivation, hypothesis.rules, set(said), filled))
                drafts[example].append(Draft(form, said, hypothesis, table))
        return drafts

    def _cost(self, hypothesis: Hypothesis) -> float:
        """The search's own, and more for a sentence that repeats itself, as `has a lid and has a strap` does."""
        cost = -hypothesis.log_probability - self.search.fact_bonus * len(set(hypothesis.sources) - {-1})
        used: set[str] = set()
        for rule in map(self.grammar.rules.__getitem__, hypothesis.rules):
            used = used if rule.part is None else set()
            first = (
                "".join(rule.pieces[0].strip(", ").split()[:1])
                if rule.pieces and isinstance(rule.pieces[0], str)
                else ""
            )
            is_counted = first in self.grammar.language.verbs or (first and not rule.line)
            cost += rule.cost + REPETITION * (first in used)
            used |= {first} if is_counted else set()
        return cost / (len(hypothesis.ids) + 1) ** self.search.length_penalty

    def attempt(self, plans: Sequence[Plan]) -> list[Draft | None]:
        """What the network writes when nothing holds it to the phrasebook."""
        vocabulary = self.engine.vocabulary
        of_plans = vocabulary.word_ids([word for word in vocabulary.words if word.startswith(SIGN)])
        lines = sorted(self.grammar.book.lines(), key=lambda line: line.seen)
        usual = {each.field: each._replace(form="") for line in lines for each in line.pieces if isinstance(each, Slot)}

        def rules_for(examples: list[int]) -> Named:
            mask = np.zeros((len(examples), vocabulary.word_count), bool)
            mask[:, of_plans] = True
            for row, example in zip(mask, examples, strict=True):
                row[vocabulary.word_ids([marker(step.field) for step in plans[example]])] = False
            return {"forbidden": np.packbits(mask, 1, "little"), "markers": True}

        width = WIDER * self.search.beam
        search = (
            replace(self.search, beam=width, n_best=width) if self.search.fact_bonus else replace(self.search, n_best=1)
        )
        drafts: list[Draft | None] = [None] * len(plans)
        for example, table, hypotheses in self._search(plans, search, rules_for):
            slots = {tokens[0]: usual.get(name, Slot(name)) for name, tokens in table}
            for hypothesis in sorted(hypotheses, key=lambda each: (not each.ended, self._cost(each)))[:1]:
                pieces = pieces_of(text_of(slots.get(each, each) for each in tokens_of(hypothesis, table, vocabulary)))
                said = [piece.field for piece in pieces if isinstance(piece, Slot)]
                drafts[example] = Draft(cache(partial(self.realiser.form_of, pieces)), said, hypothesis, table)
        return drafts

    def _search(self, plans: Sequence[Plan], search: Search, rules_for: RulesFor) -> Iterator[Found]:
        tables = ([(step.field, [marker(step.field), step.hint]) for step in plan] for plan in plans)
        corpus = Corpus.from_examples(Example(table, []) for table in tables)
        return self.engine.search(self.engine.batcher(corpus), search, rules_for)
