"""Writing by a phrasebook: a row gets a text that can be derived, or is held back with the reason."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.markup import split_keeping_tags, well_formed
from t2t.data.tokens import detokenize, tokenize_lines
from t2t.inference.derivation import Deriver, Draft
from t2t.inference.engine import Engine
from t2t.inference.results import Result, Written
from t2t.inference.search import Search
from t2t.planning import reasons
from t2t.planning.planner import Cell, Plan, Planner

MOST_PLANS = 4096  # whose drafts are kept for later rows

Cells = dict[str, Cell]


class Outcome(NamedTuple):
    """Of all the rows that share a plan."""

    drafts: list[Draft]
    omitted: list[str]
    reason: str = ""
    needs: frozenset[str] = frozenset()


class PlannedWriter:
    def __init__(self, engine: Engine, search: Search, required: Collection[str]) -> None:
        assert engine.grammar
        self.search = search
        self.is_html = engine.layout.is_html
        self.book = engine.grammar.book
        self.planner = Planner(engine.grammar, required)
        self.has_limits = bool(search.max_characters) or search.min_length > 1
        self.deriver = Deriver(engine, search)
        self.outcomes: dict[Plan, Outcome] = {}

    def __call__(self, tables: list[list[Record]], keys: Sequence[str] = ()) -> list[Written]:
        """Under `vary`, a table without a key goes by its subject."""
        cell = self.planner.cell
        rows = [{name: cell(name, tuple(tokens)) for name, tokens in table} for table in tables]
        plans = [tuple(each.step for each in cells.values() if each.step) for cells in rows]
        turns = [
            self._turn(cells, keys[row] if keys else "") if self.search.vary else 0 for row, cells in enumerate(rows)
        ]
        texts = self._write(rows, plans, turns)
        if self.search.max_characters:
            self._shorten(rows, plans, texts, self.search.max_characters)
        if self.search.keep_flagged:
            self._attempt(rows, plans, texts)
        return list(map(self._cut, texts)) if self.search.has_own_lengths else texts

    def _turn(self, cells: Cells, key: str) -> int:
        named = [cells[self.book.subject]] if self.book.subject in cells else cells.values()
        name = key or " ".join(detokenize(list(cell.tokens)) for cell in named)
        return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=4).digest())

    def _write(self, rows: list[Cells], plans: list[Plan], turns: Sequence[int] = ()) -> list[Written]:
        if len(self.outcomes) > MOST_PLANS:
            self.outcomes.clear()
        new = [plan for plan in dict.fromkeys(plans) if plan not in self.outcomes]
        self.outcomes.update(zip(new, map(self._outcome, new, self.deriver.derive(new)), strict=True))
        return list(map(self._written, rows, map(self.outcomes.__getitem__, plans), turns or [0] * len(rows)))

    def _outcome(self, plan: Plan, drafts: list[Draft]) -> Outcome:
        book = self.book
        said = drafts[0].said if drafts else []
        unsaid = [step for step in plan if step.is_required and step.field not in said]
        omitted = [step.field for step in unsaid]
        enough = [draft for draft in drafts if len(draft.said) >= book.fewest_facts]
        if not book.openings:
            return Outcome([], omitted, reasons.NOTHING_LEARNED)
        if book.subject and all(step.field != book.subject for step in plan):
            return Outcome([], [book.subject, *omitted], reasons.blank(book.subject))
        if len(plan) < book.fewest_facts:
            return Outcome([], omitted, reasons.TOO_FEW)
        if not drafts or (omitted and not (self.search.faithful and enough)):
            causes = [step.obstacle for step in unsaid if step.obstacle]
            others = [step.field for step in unsaid if not step.obstacle]
            causes += [reasons.unworded(f"{name} beside the cells that are filled") for name in others if drafts]
            causes += [reasons.NO_OPENING] * (not drafts)
            needs = frozenset(getattr(cause, "need", "") for cause in causes)
            return Outcome([], omitted, causes[0], frozenset() if "" in needs else needs)
        if self.search.vary:
            enough = [draft for draft in enough if self._is_as_good(draft, enough[0])]
        kept = enough if self.has_limits or self.search.vary else enough[: self.search.n_best]
        return Outcome(kept, omitted, "" if enough else reasons.TOO_FEW)

    def _is_as_good(self, draft: Draft, best: Draft) -> bool:
        """It says the same facts, in lines that the best has too or that more than one text attests."""
        rules = self.deriver.grammar.rules
        lines = (rules[rule].line for rule in set(draft.hypothesis.rules).difference(best.hypothesis.rules))
        return set(draft.said) == set(best.said) and all(line.seen != 1 and not line.spare for line in lines if line)

    def _written(self, cells: Cells, outcome: Outcome, turn: int) -> Written:
        drafts, omitted, reason, needs = outcome
        if not drafts:
            return Written(Result(omitted=list(omitted), held_back=reason) if cells else Result(), [], [], needs=needs)
        if self.search.vary:
            drafts = drafts[turn % len(drafts) :] + drafts[: turn % len(drafts)]
            drafts = drafts if self.has_limits else drafts[: self.search.n_best]
        texts = [self._filled(cells, draft, omitted) for draft in drafts]
        if self.has_limits:
            texts = [text for text in texts if self._fits(text.result.text)][: self.search.n_best] or texts[:1]
        return texts[0].with_alternatives(texts[1:])

    def _filled(self, cells: Cells, draft: Draft, omitted: Iterable[str], reason: str = "") -> Written:
        text, spans = self.deriver.realiser.fill(draft.form(), cells)
        result = Result(
            text, draft.hypothesis.score(self.search.length_penalty), spans, held_back=reason, omitted=list(omitted)
        )
        return Written(result, draft.read, draft.hypothesis.ids, None, draft.hypothesis.rules)

    def _fits(self, text: str) -> bool:
        is_short = len(text) <= (self.search.max_characters or len(text))
        return is_short and (self.search.min_length < 2 or len(tokenize_lines(text)) >= self.search.min_length)

    def _shorten(self, rows: list[Cells], plans: list[Plan], texts: list[Written], most: int) -> None:
        """Each round drops the least important fact of a text that is too long. Of equals, the last said goes."""
        shorter = dict(enumerate(plans))
        while shorter := {row: plan for row, plan in shorter.items() if len(texts[row].result.text) > most}:
            self._write([rows[row] for row in shorter], list(shorter.values()))
            for row, plan in shorter.items():
                said = self.outcomes[plan].drafts[0].said
                dropped = max(
                    (step for step in plan if step.field in said), key=lambda step: (step.rank, said.index(step.field))
                )
                shorter[row] = tuple(step for step in plan if step is not dropped)
            for row, text in zip(
                shorter, self._write([rows[row] for row in shorter], list(shorter.values())), strict=True
            ):
                lost = [
                    each.field
                    for each in plans[row]
                    if each not in shorter[row] and each.field in self.planner.required
                ]
                reason = reasons.TOO_LONG if not text.result.text or (lost and not self.search.faithful) else ""
                result = Result(held_back=reason) if reason else text.result
                texts[row] = text._replace(result=replace(result, omitted=[*result.omitted, *lost]))

    def _attempt(self, rows: list[Cells], plans: list[Plan], texts: list[Written]) -> None:
        failed = [row for row, text in enumerate(texts) if text.result.held_back]
        distinct = list(dict.fromkeys(plans[row] for row in failed))
        drafts = dict(zip(distinct, self.deriver.attempt(distinct), strict=True))
        for row in failed:
            if draft := drafts[plans[row]]:
                omitted = (field for field in texts[row].result.omitted if field not in draft.said)
                attempt = self._filled(rows[row], draft, omitted, texts[row].result.held_back)
                is_short = len(attempt.result.text) <= (self.search.max_characters or len(attempt.result.text))
                texts[row] = attempt._replace(needs=texts[row].needs) if is_short else texts[row]

    def _cut(self, text: Written) -> Written:
        result = text.result
        tokens = split_keeping_tags(result.text) if self.is_html else tokenize_lines(result.text)
        if result.text and len(tokens) < self.search.min_length:
            result = replace(result, held_back=reasons.TOO_SHORT)
        if len(tokens) > self.search.max_length:
            kept = tokens[: self.search.max_length]
            cut = detokenize([token for token, _ in well_formed(kept)] if self.is_html else kept)
            spans = [span for span in result.spans if span.end <= len(cut)]
            result = replace(result, text=cut, spans=spans, truncated=True, held_back=reasons.CUT, alternatives=[])
        if result.held_back and not self.search.keep_flagged:
            result = replace(result, text="", spans=[], alternatives=[])
        fitting = [each for each in result.alternatives if not self._cut(Written(each, [], [])).result.held_back]
        return text._replace(result=replace(result, alternatives=fitting))
