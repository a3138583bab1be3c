"""From a corpus of tables to their texts."""

import itertools
import logging
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from t2t.data import markup
from t2t.data.corpus import Corpus, Record
from t2t.data.tokens import detokenize
from t2t.errors import InputError
from t2t.formats.sheet import field_name
from t2t.inference.engine import Engine
from t2t.inference.planned import Draft, PlannedWriter
from t2t.inference.search import Hypothesis, Search, tokens_of
from t2t.planning.facts import Fact, form_of, is_word
from t2t.planning.faithfulness import Span, Trace, copied_spans, unquoted_fields, unsupported_spans
from t2t.planning.grounding import STRANGENESS, Grounds
from t2t.planning.planner import Plan
from t2t.planning.shortening import fact_to_drop
from t2t.planning.templates import Filled, fill

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    text: str = ""
    score: float = 0.0  # the log-probability, after the length penalty
    spans: list[Span] = field(default_factory=list)  # what was copied, and from which field
    unsupported: list[str] = field(default_factory=list)  # words that state what the row does not
    truncated: bool = False  # the table was cut, or the text reached the maximum length
    alternatives: list["Result"] = field(default_factory=list)  # the next best, when asked for
    omitted: list[str] = field(default_factory=list)  # fields that the text should have said

    @property
    def flagged(self) -> bool:
        return bool(self.unsupported or self.omitted)


class Route(NamedTuple):
    draft: Draft
    steps: Plan  # as the model's table has them
    filled: Filled


class Written(NamedTuple):
    """A text with all that is known of how it came about."""

    table: list[Record]
    tokens: list[str]
    trace: Trace
    omitted: list[str]
    hypothesis: Hypothesis | None = None
    is_cut: bool = False
    route: Route | None = None  # if it followed a plan

    def result(self, length_penalty: float, is_html: bool) -> Result:
        if self.hypothesis is None:
            return Result(omitted=self.omitted)
        tokens, records = self.as_html() if is_html else (self.tokens, self.trace.records)
        return Result(
            text=detokenize(tokens),
            score=self.hypothesis.score(length_penalty),
            spans=copied_spans(tokens, records, self.table),
            unsupported=unsupported_spans(self.tokens, self.trace),
            truncated=self.is_cut or not self.hypothesis.ended,
            omitted=self.omitted,
        )

    def as_html(self) -> tuple[list[str], list[int | None]]:
        """The tokens, well formed and escaped, and the record that each was copied from."""
        pieces = list(markup.as_html(self.tokens))
        records = [None if place is None else self.trace.records[place] for _, place in pieces]
        return [token for token, _ in pieces], records


def generate(engine: Engine, corpus: Corpus, search: Search) -> list[Result]:
    """One result per example, in order. An empty table gets an empty text, and equal tables are searched once."""
    distinct = corpus.distinct_tables
    results = []
    for texts in write(engine, corpus.select(distinct), search):
        best, *others = (text.result(search.length_penalty, engine.layout.is_html) for text in texts)
        results.append(replace(best, alternatives=others) if others else best)
    return [results[index] for index in np.searchsorted(distinct, corpus.first_with_same_table).tolist()]


def write(engine: Engine, corpus: Corpus, search: Search) -> list[list[Written]]:
    """Each example's texts, best first. There is always one, which may be empty."""
    required = required_fields(search.require, [*engine.vocabulary.fields, *corpus.fields])
    if engine.knowledge:
        return _write_by_plan(engine, corpus, search, required)
    batcher = engine.batcher(corpus)
    is_cut = (corpus.table_lengths > batcher.cut).tolist()
    texts = [[_unwritten([], [])] for _ in range(len(corpus))]
    grounds = engine.grounds if search.grounded else None
    searched = replace(search, n_best=search.beam) if grounds else search
    for example, table, hypotheses in engine.search(batcher, searched):
        if grounds:
            hypotheses = _best_grounded(engine, grounds, hypotheses, table, search)
        own = [_traced(engine, each, table, required, is_cut[example]) for each in hypotheses]
        if grounds:
            texts[example] = [_grounded(grounds, text) for text in own] or [_unwritten(table, list(dict(table)))]
        else:
            texts[example] = own or [_unwritten(table, unquoted_fields([], table, required))]
    return texts


def _best_grounded(
    engine: Engine, grounds: Grounds, hypotheses: list[Hypothesis], table: list[Record], search: Search
) -> list[Hypothesis]:
    """The whole beam is ranked again, by how much of the row each text says."""
    texts = [tokens_of(each, table, engine.vocabulary) for each in hypotheses]
    ranks = [
        (not each.ended, -(each.log_probability + STRANGENESS * each.strangeness + merit))
        for each, merit in zip(hypotheses, grounds.merits(texts, table), strict=True)
    ]
    order = sorted(range(len(hypotheses)), key=ranks.__getitem__)
    kept = (index for index in order if not (search.faithful and grounds.misplaced(texts[index], table)))
    return [hypotheses[index] for index in itertools.islice(kept, search.n_best)]


def _grounded(grounds: Grounds, text: Written) -> Written:
    misplaced = grounds.misplaced(text.tokens, text.table)
    unsupported = [is_lacking or place in misplaced for place, is_lacking in enumerate(text.trace.unsupported)]
    tokens = grounds.agreeing(text.tokens, text.trace.records)
    return text._replace(tokens=tokens, trace=text.trace._replace(unsupported=unsupported))


def required_fields(names: tuple[str, ...], fields: list[str]) -> set[str]:
    """Each name is a field, `all`, or several fields between commas."""
    known = set(map(field_name, fields))
    parts = [part for name in names for part in ([name] if field_name(name) in known else name.split(","))]
    wanted = set(filter(None, map(field_name, parts)))
    for part in parts:
        if field_name(part) in wanted - known - {"all"}:
            listed = ", ".join(list(dict.fromkeys(fields))[:30])
            raise InputError(f"--require names {part.strip()!r}, which is not a field. Choose from {listed}, or all.")
    exact = set(map(str.strip, parts)).intersection(fields)
    loose = wanted.difference(map(field_name, exact))
    return {name for name in fields if name in exact or field_name(name) in loose or "all" in wanted - known}


def _unwritten(table: list[Record], omitted: list[str]) -> Written:
    return Written(table, [], Trace([], []), omitted)


def _traced(engine: Engine, hypothesis: Hypothesis, table: list[Record], required: set[str], is_cut: bool) -> Written:
    tokens = tokens_of(hypothesis, table, engine.vocabulary)
    trace = engine.checker.trace(tokens, hypothesis.sources, table)
    return Written(table, tokens, trace, unquoted_fields(tokens, table, required), hypothesis, is_cut)


def _write_by_plan(engine: Engine, corpus: Corpus, search: Search, required: set[str]) -> list[list[Written]]:
    writer = PlannedWriter(engine, search)
    tables = corpus.tables()
    plans = [writer.knowledge.plan(table, required) for table in tables]
    texts = _following(writer, tables, plans)
    if search.max_characters:
        _shorten(writer, texts, plans, required, search.max_characters)
    return texts


def _following(writer: PlannedWriter, tables: list[list[Record]], plans: list[Plan]) -> list[list[Written]]:
    sayable = list(map(writer.sayable, plans))
    texts = []
    for table, plan, steps, drafts in zip(tables, plans, sayable, writer.write(sayable), strict=True):
        if drafts:
            texts.append([_filled_in(writer.engine, draft, table, plan, steps) for draft in drafts])
        else:  # an empty text for a row that is not empty must not pass unflagged
            texts.append([_unwritten(table, _fields_beyond(plan, set()) or list(dict(table)))])
    return texts


def _shorten(
    writer: PlannedWriter, texts: list[list[Written]], plans: list[Plan], required: set[str], most: int
) -> None:
    """Each round takes a step from the plan of a text that is too long, so it ends."""

    def fits(text: Written) -> bool:
        tokens = text.as_html()[0] if writer.engine.layout.is_html else text.tokens
        return text.hypothesis is None or (text.hypothesis.ended and len(detokenize(tokens)) <= most)

    shorter = dict(enumerate(plans))
    while shorter := {row: plan for row, plan in shorter.items() if not fits(texts[row][0])}:
        for row, plan in shorter.items():
            text = texts[row][0]
            assert text.route
            dropped = fact_to_drop(text.route.filled, writer.knowledge.planner.subject, required)
            shorter[row] = tuple(step for step in plan if step.fact != dropped) if dropped else ()
        tables = [texts[row][0].table for row in shorter]
        for row, rewritten in zip(shorter, _following(writer, tables, list(shorter.values())), strict=True):
            lost = [fact.field for fact, _ in set(plans[row]).difference(shorter[row]) if fact.field in required]
            texts[row] = [
                text._replace(omitted=list(dict.fromkeys([*text.omitted, *sorted(lost)]))) for text in rewritten
            ]
    texts[:] = [list(filter(fits, own)) for own in texts]


def _fields_beyond(plan: Plan, said: set[Fact]) -> list[str]:
    return list(dict.fromkeys(fact.field for fact, _ in plan if fact not in said))


def _filled_in(engine: Engine, draft: Draft, table: list[Record], plan: Plan, sayable: Plan) -> Written:
    knowledge = draft.candidate.knowledge
    steps = tuple(map(sayable.__getitem__, draft.order))
    shown = tuple(map(sayable.__getitem__, draft.shown))
    filled = fill(draft.candidate.template, steps, knowledge.spelling, knowledge.agreement)
    records: list[int | None] = [None] * len(filled.tokens)
    for fact, (start, stop, _) in filled.quotes.items():
        records[start:stop] = [fact.record] * (stop - start)
    if any(manner == "loose" for _, manner in steps):
        cells = [step.fact.record for step, (_, tokens) in zip(shown, draft.table, strict=True) for _ in tokens]
        for place, (form, part) in enumerate(zip(map(form_of, filled.tokens), filled.parts, strict=True)):
            source = draft.hypothesis.sources[part]
            if source >= 0 and is_word(form) and form not in knowledge.aligner.glue:
                records[place] = cells[source]
    verdict = draft.verdict
    is_cut = sum(len(tokens) for _, tokens in draft.table) > (engine.settings.max_table_tokens or math.inf)
    said = {fact for index, (fact, _) in enumerate(steps) if index not in verdict.unsaid}
    omitted = _fields_beyond(plan, said)
    subject = knowledge.planner.subject
    if subject and subject not in dict(table):  # the model has never seen a text do without it
        omitted.insert(0, subject)
    trace = Trace(records, [part in verdict.false_tokens for part in filled.parts])
    return Written(
        table,
        filled.tokens,
        trace,
        omitted,
        draft.hypothesis,
        is_cut=is_cut,
        route=Route(draft, shown, filled),
    )


def concerns(results: list[Result], corpus: Corpus) -> Counter[str]:
    """What a user should be warned of, with the number of rows for each."""
    empty = int(np.count_nonzero(corpus.table_lengths == 0))
    truncated = sum(1 for result in results if result.truncated)
    unsupported = sum(1 for result in results if result.unsupported)
    return Counter(
        {
            "rows are empty, and get an empty text": empty,
            "rows were truncated: the table passed the model's cut, or the text --max-length": truncated,
            "texts state something that their row lacks; --faithful prevents that": unsupported,
            "texts leave out a field that they should have said": sum(1 for result in results if result.omitted),
        }
    )


def warn_about(counts: Counter[str]) -> None:
    for what, count in counts.items():
        if count:
            log.warning("%d %s.", count, what)
