"""The network's choice among the texts that the phrasebook allows for a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from t2t.data.corpus import Corpus, Example
from t2t.inference.engine import Engine, Found, Named, RulesFor
from t2t.inference.search import Hypothesis, Search, tokens_of
from t2t.phrasebook.notation import Slot, pieces_of, text_of
from t2t.phrasebook.writing.derivation import Draft, arrays_of, cost_of, draft_of, usable
from t2t.phrasebook.writing.planner import SIGN, Plan, marker
from t2t.phrasebook.writing.realisation import Realiser

WIDER = 3  # the beam that is to find many wordings, or many facts when nothing holds it to them
LONGEST = 4000  # tokens. A derivation ends by itself, long before.


class Deriver:
    def __init__(self, engine: Engine, search: Search, realiser: Realiser) -> None:
        self.engine = engine
        self.grammar = realiser.grammar
        self.arrays = self.grammar.arrays(engine.vocabulary)
        self.search = search
        self.realiser = realiser

    def derive(self, plans: Sequence[Plan]) -> list[list[Draft]]:
        """Each plan's drafts, best first. Where no derivation says every wanted fact, they say as many as can be."""
        shown = list(map(usable, plans)) if self.grammar.rules else []

        def rules_for(examples: list[int]) -> Named:
            return {"grammar": self.arrays | arrays_of([shown[example] for example in examples])}

        width = self.search.beam * (WIDER if self.search.vary else 1)
        search = replace(self.search, max_length=LONGEST, beam=width, n_best=width)
        drafts: list[list[Draft]] = [[] for _ in plans]
        for example, table, hypotheses in self._search(shown, search, rules_for):
            for each in sorted((each for each in hypotheses if each.ended), key=self._cost):
                draft = draft_of(each.rules, plans[example], self.realiser, each.score(search.length_penalty))
                drafts[example].append(draft._replace(read=table, ids=each.ids))
        return drafts

    def _cost(self, hypothesis: Hypothesis) -> float:
        cost = -hypothesis.log_probability - self.search.fact_bonus * len(set(hypothesis.sources) - {-1})
        return (cost + cost_of(hypothesis.rules, self.grammar)) / (
            len(hypothesis.ids) + 1
        ) ** self.search.length_penalty

    def attempt(self, plans: Sequence[Plan]) -> list[Draft | None]:
        """What the network writes when nothing holds it to the phrasebook."""
        vocabulary = self.engine.vocabulary
        of_plans = vocabulary.word_ids([word for word in vocabulary.words if word.startswith(SIGN)])
        lines = sorted(self.grammar.book.lines(), key=lambda line: line.seen)
        usual = {
            each.field: each._replace(form="") for line in lines for each in line.slots if each.field not in line.again
        }

        def rules_for(examples: list[int]) -> Named:
            mask = np.zeros((len(examples), vocabulary.word_count), bool)
            mask[:, of_plans] = True
            for row, example in zip(mask, examples, strict=True):
                row[vocabulary.word_ids([marker(step.field) for step in plans[example] if step.hint])] = False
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
                form, score = cache(partial(self.realiser.form_of, pieces)), hypothesis.score(search.length_penalty)
                drafts[example] = Draft(form, said, (), score, table, hypothesis.ids)
        return drafts

    def _search(self, plans: Sequence[Plan], search: Search, rules_for: RulesFor) -> Iterator[Found]:
        tables = ([(step.field, [marker(step.field), step.hint]) for step in plan if step.hint] for plan in plans)
        corpus = Corpus.from_examples(Example(table, []) for table in tables)
        return self.engine.search(self.engine.batcher(corpus), search, rules_for)
