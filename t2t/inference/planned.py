"""Writing by plan: order each row's steps, search, check the text, and try again only where it fails."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from t2t.data.corpus import Corpus, Example, Record
from t2t.inference.engine import Engine, Found, Guide
from t2t.inference.search import Hypothesis, Search, tokens_of
from t2t.planning.checking import Verdict, check
from t2t.planning.facts import form_of, is_word
from t2t.planning.knowledge import Knowledge
from t2t.planning.planner import Plan
from t2t.planning.templates import marker, markers, order_in, table_of, widths_of

# Costs are in the units of a log-probability.
LATER_ORDER, BLEMISH = 0.15, 4.0
STRANGE = 1.5  # a text that is stranger gets a second try


class Effort(NamedTuple):
    orders: int
    beam: int
    kept: int  # hypotheses of each order
    familiar: bool = True  # whether the search favours runs of words that training texts have
    skipped: int = 0  # of the orders, from the first

    def in_one_search(self) -> "Effort":
        """For a model that chooses the order, and so tries many in one beam."""
        factor = math.ceil(math.sqrt(self.orders))
        return self._replace(orders=1, beam=factor * self.beam, kept=factor * self.kept)


SHORT_TRY = Effort(orders=3, beam=3, kept=3, skipped=1)  # enough, once a rehearsal has put the best orders first
SECOND_TRY = Effort(orders=12, beam=3, kept=3)
LAST_TRY = Effort(orders=16, beam=10, kept=10, familiar=False)  # a rare truth may have no familiar wording
REHEARSAL = Effort(orders=12, beam=3, kept=1)

MOST_JOBS = 4096
MOST_STEPS, MOST_ITEMS = 100, 20  # in a plan, and of one list; the search's time grows as their square


class Job(NamedTuple):
    row: int
    rank: int  # of the order, by the planner
    order: list[int]


@dataclass
class Candidate:
    """A template that the search found, for whichever rows."""

    knowledge: Knowledge
    template: list[str]
    steps: Plan  # of the first of them

    @cached_property
    def verdict(self) -> Verdict:
        return check(self.knowledge.aligner, self.steps, self.template)


@dataclass
class Draft:
    """A candidate for one order of a plan. It serves every row whose plan looks the same to the model."""

    plan: Plan  # of the first such row, and not yet in order
    order: list[int]
    table: list[Record]  # as the model saw it
    shown: list[int]  # the plan's steps as that table has them
    hypothesis: Hypothesis
    candidate: Candidate
    cost: float

    @property
    def verdict(self) -> Verdict:
        return self.candidate.verdict

    @property
    def is_strange(self) -> bool:
        return self.hypothesis.strangeness > STRANGE

    @property
    def is_flawed(self) -> bool:
        return bool(self.verdict.faults or self.verdict.blemishes)

    @property
    def is_doubtful(self) -> bool:
        """Words for a fact that the check cannot find may be words for its opposite."""
        return bool(self.verdict.false_tokens or (self.verdict.unsaid and self.hypothesis.ended))

    def standing(self) -> tuple[int, float]:
        return self.verdict.faults, self.cost + BLEMISH * self.verdict.blemishes

    def differs_from(self, other: "Draft") -> bool:
        """In order, or in two words or more."""
        words, others = (Counter(filter(is_word, map(form_of, draft.candidate.template))) for draft in (self, other))
        return self.order != other.order or ((words - others) + (others - words)).total() >= 2


def _best(drafts: list[Draft]) -> list[Draft]:
    """One, or none of none. Checking is the dear part, so it stops where no later draft could win."""
    best: list[Draft] = []
    standing: tuple[float, float] = math.inf, math.inf
    for draft in sorted(drafts, key=lambda draft: draft.cost):
        if standing <= (0, draft.cost):
            break
        if draft.standing() < standing:
            best = [draft]
            standing = draft.standing()
    return best


class PlannedWriter:
    def __init__(self, engine: Engine, search: Search) -> None:
        assert engine.knowledge
        self.engine = engine
        self.knowledge = engine.knowledge
        self.search = search
        self.candidates: dict[object, Candidate] = {}

    def sayable(self, plan: Plan) -> Plan:
        """What is past the limits is omitted, and so is a field that the model has no words for."""
        known = (step for step in plan if step.fact.item < MOST_ITEMS and self.engine.vocabulary.has(marker(step)))
        return tuple(itertools.islice(known, MOST_STEPS))

    def write(self, plans: Sequence[Plan]) -> list[list[Draft]]:
        """Each plan's drafts, best first."""
        looks = list(map(self._look, plans))
        distinct: dict[object, Plan] = {}
        for look, plan in zip(looks, plans, strict=True):
            distinct.setdefault(look, plan)
        drafts = dict(zip(distinct, self._write_distinct(list(distinct.values())), strict=True))
        return [drafts[look] for look in looks]

    def in_best_orders(self, plans: list[Plan]) -> list[Plan]:
        """Each plan in the order that gives the best text. One that gives none without faults is left out."""
        best = itertools.chain.from_iterable(map(_best, self._drafts(plans, REHEARSAL)))
        return [tuple(draft.plan[index] for index in draft.order) for draft in best if not draft.verdict.faults]

    def _look(self, plan: Plan) -> object:
        """All of a plan that the search and the check can tell apart."""
        return tuple(
            (step.fact.field, step.fact.tokens)
            if step.manner == "loose" or self.search.has_own_lengths
            else (step.fact.field, self.knowledge.hint(step))
            for step in plan
        )

    def _write_distinct(self, plans: list[Plan]) -> list[list[Draft]]:
        search = self.search
        best = self._drafts(plans, Effort(orders=1, beam=search.beam, kept=1))
        if self.knowledge.is_rehearsed:
            self._retry(best, SHORT_TRY, lambda draft: draft.is_strange)
            self._retry(best, SECOND_TRY, lambda draft: draft.is_flawed)
        else:
            self._retry(best, SECOND_TRY, lambda draft: draft.is_strange or draft.is_flawed)
        self._retry(best, LAST_TRY, lambda draft: draft.verdict.faults > 0)
        if search.faithful:
            self._leave_out_what_is_false(best)
        if search.n_best > 1:
            others = self._drafts(plans, Effort(orders=search.n_best, beam=search.beam, kept=search.beam))
            for chosen, options in zip(best, others, strict=True):
                self._add_alternatives(chosen, options)
        return best

    def _retry(self, best: list[list[Draft]], effort: Effort, fails: Callable[[Draft], bool]) -> None:
        failed = [drafts for drafts in best if drafts and fails(drafts[0])]
        for drafts, others in zip(failed, self._drafts([first.plan for [first] in failed], effort), strict=True):
            drafts[:] = _best(drafts + others)

    def _leave_out_what_is_false(self, best: list[list[Draft]]) -> None:
        """Each round takes a step from the plan, so it ends."""
        while failed := [drafts for drafts in best if drafts and drafts[0].is_doubtful]:
            kept = []
            for [draft] in failed:
                wrong, *_ = draft.verdict.misstated or draft.verdict.unsaid or [-1]
                kept.append([index for index in draft.order if index != draft.order[wrong]])
            plans = [first.plan for [first] in failed]
            for drafts, others in zip(failed, self._drafts(plans, SECOND_TRY, kept), strict=True):
                drafts[:] = _best(others)

    def _add_alternatives(self, chosen: list[Draft], options: list[Draft]) -> None:
        """A new order comes before new words for an old one."""
        options = [draft for draft in options if not (self.search.faithful and draft.is_doubtful)]
        while chosen and len(chosen) < self.search.n_best:
            options = [draft for draft in options if draft.differs_from(chosen[-1])]
            if not options:
                break
            orders = [draft.order for draft in chosen]
            chosen.append(
                min(options, key=lambda draft: (draft.verdict.faults, draft.order in orders, draft.standing()))
            )

    def _drafts(self, plans: list[Plan], effort: Effort, subsets: list[list[int]] | None = None) -> list[list[Draft]]:
        """Of each plan's steps, or of those in its subset."""
        subsets = subsets or [list(range(len(plan))) for plan in plans]
        chosen = [tuple(plan[index] for index in subset) for plan, subset in zip(plans, subsets, strict=True)]
        if ordering := self.knowledge.ordering:
            orders = ordering.orders(chosen, effort.orders)
        else:
            orders = [[list(range(len(steps)))] for steps in chosen]
            effort = effort.in_one_search()
        jobs = [
            Job(row, rank, [subsets[row][index] for index in order])
            for row, own in enumerate(orders)
            for rank, order in enumerate(own)
            if order and rank >= effort.skipped
        ]
        drafts: list[list[Draft]] = [[] for _ in plans]
        for start in range(0, len(jobs), MOST_JOBS):
            part = jobs[start : start + MOST_JOBS]
            for index, table, hypotheses in self._search(plans, part, effort):
                job = part[index]
                drafts[job.row] += [self._draft(plans[job.row], job, table, hypothesis) for hypothesis in hypotheses]
        return drafts

    def _draft(self, plan: Plan, job: Job, table: list[Record], hypothesis: Hypothesis) -> Draft:
        template = tokens_of(hypothesis, table, self.engine.vocabulary)
        order = job.order
        if not self.knowledge.ordering:
            order = [order[index] for index in order_in(template, [name for _, (name, *_) in table])]
        steps = tuple(map(plan.__getitem__, order))
        is_general = (
            hypothesis.ended
            and not self.engine.settings.max_table_tokens
            and all(manner != "loose" for _, manner in steps)
        )
        key = *hypothesis.ids, None if is_general else steps
        if key not in self.candidates:
            self.candidates[key] = Candidate(self.knowledge, template, steps)
        return Draft(
            plan=plan,
            order=order,
            table=table,
            shown=job.order,
            hypothesis=hypothesis,
            candidate=self.candidates[key],
            cost=hypothesis.strangeness + LATER_ORDER * job.rank - hypothesis.log_probability,
        )

    def _search(self, plans: list[Plan], jobs: list[Job], effort: Effort) -> Iterator[Found]:
        examples = []
        guides = []
        announcing = bool(self.knowledge.ordering)
        inflecting = self.search.min_length <= 1  # an ending would count as a token
        for row, _, order in jobs:
            steps = tuple(plans[row][index] for index in order)
            table = table_of(steps, self._markers(steps), list(map(self.knowledge.hint, steps)), announcing)
            examples.append(Example(table, []))
            forbidden = self.engine.permissions.forbidden(steps, inflecting)
            guides.append(Guide(forbidden, widths_of(steps, table, self.search.has_own_lengths)))
        search = replace(self.search, beam=effort.beam, n_best=effort.kept, familiar=effort.familiar)
        return self.engine.search(self.engine.batcher(Corpus.from_examples(examples)), search, guides)

    def _markers(self, steps: Plan) -> list[str]:
        """A list that is longer than any in training counts down from the longest that the model knows."""
        has = self.engine.vocabulary.has
        return [
            name if has(name) else next(filter(has, (marker(step, 1), marker(step))))
            for step, name in zip(steps, markers(steps), strict=True)
        ]
