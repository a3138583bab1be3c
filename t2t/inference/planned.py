"""Writing by plan: plan each row, search, check the text, and try again only where it fails."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from t2t.data.corpus import Corpus, Example, Record
from t2t.inference.engine import Engine, Guide
from t2t.inference.search import Hypothesis, Search, tokens_of
from t2t.planning.checking import Verdict, check
from t2t.planning.facts import form_of, is_word
from t2t.planning.planner import Plan, Step
from t2t.planning.templates import Filled, fill, marker


class Effort(NamedTuple):
    orders: int
    beam: int


SECOND_TRY, LAST_TRY = Effort(orders=4, beam=5), Effort(orders=12, beam=10)


class Attempt(NamedTuple):
    """One template. It serves every row whose plan looks the same to the model."""

    hypothesis: Hypothesis
    template: list[str]
    verdict: Verdict
    roughness: int


class Draft(NamedTuple):
    plan: Plan
    attempt: Attempt
    rank: int  # of its order, by the planner

    def cost(self) -> tuple[int, int, float]:
        attempt = self.attempt
        return attempt.verdict.faults, attempt.roughness, RANK * self.rank - attempt.hypothesis.log_probability


RANK = float(__import__("os").environ.get("RANK", 0.5))
ROUGH = int(__import__("os").environ.get("ROUGH", 1))


class PlannedWriter:
    def __init__(self, engine: Engine, search: Search) -> None:
        assert engine.knowledge
        self.engine = engine
        self.knowledge = engine.knowledge
        self.search = search

    def plan(self, table: list[Record], required: set[str]) -> Plan:
        """The steps, not yet in order."""
        return tuple(self.knowledge.planner.steps(self.knowledge.aligner.fields.facts_of(table), required))

    def fill(self, draft: Draft) -> Filled:
        return fill(draft.attempt.template, draft.plan, self.knowledge.spelling, self.knowledge.agreement)

    def records_of(self, draft: Draft, filled: Filled) -> list[int | None]:
        """The row's record that each token was copied from."""
        records: list[int | None] = [None] * len(filled.tokens)
        for fact, (start, stop, _) in filled.quotes.items():
            records[start:stop] = [fact.record] * (stop - start)
        if any(manner == "loose" for _, manner in draft.plan):
            table = self._table(draft.plan)
            cells = [step.fact.record for step, (_, tokens) in zip(draft.plan, table, strict=True) for _ in tokens]
            for place, part in enumerate(filled.parts):
                source = draft.attempt.hypothesis.sources[part]
                form = form_of(filled.tokens[place])
                if source >= 0 and is_word(form) and form not in self.knowledge.aligner.glue:
                    records[place] = cells[source]
        return records

    def write(self, plans: Sequence[Plan]) -> list[list[Draft]]:
        """Each plan's drafts, best first. There is none if the model has words for none of its steps."""
        plans = [tuple(filter(self._can_say, plan)) for plan in plans]
        best = [drafts[:1] for drafts in self._drafts(plans, Effort(orders=1, beam=self.search.beam), kept=1)]
        self._retry(plans, best, SECOND_TRY, lambda attempt: attempt.verdict.faults or attempt.roughness)
        self._retry(plans, best, LAST_TRY, lambda attempt: attempt.verdict.faults)
        if self.search.faithful:
            self._leave_out_what_is_false(best)
        if self.search.n_best == 1:
            return best
        effort = Effort(orders=self.search.n_best, beam=self.search.beam)
        others = self._drafts(plans, effort, kept=self.search.beam)
        return [self._with_alternatives(*drafts) for drafts in zip(best, others, strict=True)]

    def _can_say(self, step: Step) -> bool:
        return self.engine.vocabulary.has(marker(step))

    def _retry(
        self, plans: Sequence[Plan], best: list[list[Draft]], effort: Effort, fails: Callable[[Attempt], int]
    ) -> None:
        rows = [row for row, drafts in enumerate(best) if drafts and fails(drafts[0].attempt)]
        effort = effort._replace(beam=max(effort.beam, self.search.beam))
        for row, drafts in zip(rows, self._drafts([plans[row] for row in rows], effort, effort.beam), strict=True):
            best[row] = [min(best[row] + drafts, key=Draft.cost)]

    def _leave_out_what_is_false(self, best: list[list[Draft]]) -> None:
        """Each round takes a step from the plan, so it ends."""
        while rows := [row for row, drafts in enumerate(best) if drafts and drafts[0].attempt.verdict.false_tokens]:
            plans = []
            for [draft] in map(best.__getitem__, rows):
                wrong = draft.attempt.verdict.misstated or [len(draft.plan) - 1]
                plans.append(draft.plan[: wrong[0]] + draft.plan[wrong[0] + 1 :])
            for row, drafts in zip(rows, self._drafts(plans, SECOND_TRY, SECOND_TRY.beam), strict=True):
                best[row] = drafts[:1]

    def _with_alternatives(self, chosen: list[Draft], others: list[Draft]) -> list[Draft]:
        """Each differs from those before it in order, or in two words or more."""
        for draft in others if chosen else ():
            is_allowed = not (self.search.faithful and draft.attempt.verdict.false_tokens)
            if is_allowed and len(chosen) < self.search.n_best and all(_differ(draft, other) for other in chosen):
                chosen.append(draft)
        return chosen

    def _drafts(self, plans: Sequence[Plan], effort: Effort, kept: int) -> list[list[Draft]]:
        orders = self.knowledge.ordering.orders(plans, effort.orders)
        places: dict[object, int] = {}  # of each distinct job
        jobs: list[tuple[Plan, list[Record]]] = []
        wanted: list[list[tuple[Plan, int]]] = []
        for options in orders:
            wanted.append([])
            for plan in filter(None, options):
                table = self._table(plan)
                key = *(token for _, tokens in table for token in tokens), *self._widths(plan)
                if key not in places:
                    places[key] = len(jobs)
                    jobs.append((plan, table))
                wanted[-1].append((plan, places[key]))
        attempts = self._attempts(jobs, replace(self.search, beam=effort.beam, n_best=kept))
        return [
            sorted(
                (Draft(plan, attempt, rank) for rank, (plan, job) in enumerate(options) for attempt in attempts[job]),
                key=Draft.cost,
            )
            for options in wanted
        ]

    def _table(self, plan: Plan) -> list[Record]:
        """A list longer than any in training counts down from the longest that the model knows."""
        table = self.knowledge.table_of(plan)
        for step, (_, tokens) in zip(plan, table, strict=True):
            if not self.engine.vocabulary.has(tokens[0]):
                tokens[0] = next(filter(self.engine.vocabulary.has, (marker(step, 1), marker(step))))
        return table

    def _widths(self, plan: Plan) -> list[int]:
        """What each marker adds to a text's length. Only a user's limit is on the text, and not on its template."""
        if not self.search.has_own_lengths:
            return [1] * len(plan)
        return [len(fact.tokens) if manner == "quoted" else 0 for fact, manner in plan]

    def _attempts(self, jobs: list[tuple[Plan, list[Record]]], search: Search) -> list[list[Attempt]]:
        engine = self.engine
        inflecting = search.min_length <= 1  # an ending would count as a token
        guides = [Guide(engine.permissions.forbidden(plan, inflecting), self._widths(plan)) for plan, _ in jobs]
        batcher = engine.batcher(Corpus.from_examples(Example(table, []) for _, table in jobs))
        attempts: list[list[Attempt]] = [[] for _ in jobs]
        for job, table, hypotheses in engine.search(batcher, search, guides):
            plan, _ = jobs[job]
            for hypothesis in hypotheses:
                template = tokens_of(hypothesis, table, engine.vocabulary)
                filled = fill(template, plan, self.knowledge.spelling, self.knowledge.agreement)
                verdict = check(self.knowledge, plan, filled)
                roughness = 3 * verdict.repeats + ROUGH * self.knowledge.unseen_pairs(template)
                attempts[job].append(Attempt(hypothesis, template, verdict, roughness))
                if not (verdict.faults or roughness) and self.search.n_best == 1:
                    break
        return attempts


def _differ(first: Draft, second: Draft) -> bool:
    if first.plan != second.plan:
        return True
    words, others = (Counter(filter(is_word, map(form_of, draft.attempt.template))) for draft in (first, second))
    return ((words - others) + (others - words)).total() >= 2
