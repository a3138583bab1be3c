"""Writing by a phrasebook: a row gets a text that can be derived, or is held back with the reason."""

import hashlib
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from t2t.data.corpus import Record
from t2t.data.markup import split_keeping_tags, well_formed
from t2t.data.tokens import detokenize, tokenize_lines
from t2t.inference.derivation import Deriver
from t2t.inference.engine import Engine
from t2t.inference.results import CUT, Result, Written
from t2t.inference.search import Search
from t2t.phrasebook.writing import reasons
from t2t.phrasebook.writing.derivation import BEAM, Counts, Draft
from t2t.phrasebook.writing.planner import Cells, Plan
from t2t.phrasebook.writing.unused import UnusedLines
from t2t.phrasebook.writing.writer import Outcome, Writer

log = logging.getLogger(__name__)

MOST_PLANS = 4096  # whose drafts are kept for later rows


class PlannedWriter:
    def __init__(self, engine: Engine, search: Search, required: Collection[str]) -> None:
        assert engine.grammar
        self.search = search
        self.is_html = engine.layout.is_html
        self.grammar = engine.grammar
        self.subject = engine.grammar.book.subject
        self.writer = Writer(engine.grammar, self.is_html, required)
        self.planner = self.writer.planner
        self.has_limits = bool(search.max_characters) or search.min_length > 1
        self.deriver = Deriver(engine, search, self.writer.realiser) if engine.has_network else None
        most = max(BEAM, search.n_best) if self.has_limits or search.vary else search.n_best
        self.derive = self.deriver.derive if self.deriver else partial(Counts(self.writer.realiser).derive, most=most)
        self.outcomes: dict[Plan, Outcome] = {}
        self.unused_lines = UnusedLines(self.planner)

    def __call__(self, tables: list[list[Record]], keys: Sequence[str] = ()) -> list[Written]:
        """Under `vary`, a table without a key goes by its subject."""
        planned = list(map(self.planner, tables))
        rows, plans = [cells for cells, _ in planned], [plan for _, plan in planned]
        turns = [
            self._turn(cells, keys[row] if keys else "") if self.search.vary else 0 for row, cells in enumerate(rows)
        ]
        texts = self._write(rows, plans, turns)
        if self.search.max_characters:
            self._shorten(rows, plans, texts, self.search.max_characters)
        if self.search.keep_flagged:
            self._attempt(rows, plans, texts)
        return list(map(self._cut, texts)) if self.search.has_own_lengths else texts

    def warn_of_unused_lines(self) -> None:
        for warning in self.unused_lines:
            log.warning(warning)

    def _turn(self, cells: Cells, key: str) -> int:
        named = [cells[self.subject]] if self.subject in cells else cells.values()
        name = key or " ".join(detokenize(list(cell.tokens)) for cell in named)
        return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=4).digest())

    def _write(self, rows: list[Cells], plans: list[Plan], turns: Sequence[int] = ()) -> list[Written]:
        if len(self.outcomes) > MOST_PLANS:
            self.outcomes.clear()
        new = {plan: cells for cells, plan in zip(rows, plans, strict=True) if plan not in self.outcomes}
        self.outcomes.update(zip(new, map(self._outcome, new.values(), new, self.derive(list(new))), strict=True))
        for plan, cells in new.items():
            self.unused_lines.see(cells, plan, self.outcomes[plan].drafts[: None if self.search.vary else 1])
        return list(map(self._written, rows, map(self.outcomes.__getitem__, plans), turns or [0] * len(rows)))

    def _outcome(self, cells: Cells, plan: Plan, drafts: list[Draft]) -> Outcome:
        outcome = self.writer.outcome(cells, plan, drafts, self.search.faithful)
        if self.search.vary:
            return outcome._replace(drafts=[x for x in outcome.drafts if self._is_as_good(x, outcome.drafts[0])])
        return outcome if self.has_limits else outcome._replace(drafts=outcome.drafts[: self.search.n_best])

    def _is_as_good(self, draft: Draft, best: Draft) -> bool:
        """It says the same facts, in lines that the best has too or that more than one text attests."""
        rules = self.grammar.rules
        lines = (rules[rule].line for rule in set(draft.rules).difference(best.rules))
        return set(draft.said) == set(best.said) and all(line.seen != 1 and not line.spare for line in lines if line)

    def _written(self, cells: Cells, outcome: Outcome, turn: int) -> Written:
        drafts, omitted, _ = outcome
        if not drafts:
            causes = self.writer.reasons(outcome, cells)
            needs = frozenset(getattr(cause, "need", "") for cause in causes)
            result = Result(omitted=list(omitted), held_back=causes[0]) if cells else Result()
            needs = frozenset() if "" in needs else needs
            return Written(result, [], [], needs=needs, causes=causes if cells else ())
        if self.search.vary:
            drafts = drafts[turn % len(drafts) :] + drafts[: turn % len(drafts)]
            drafts = drafts if self.has_limits else drafts[: self.search.n_best]
        texts = [self._filled(cells, draft, omitted) for draft in drafts]
        if self.has_limits:
            texts = [text for text in texts if self._fits(text.result.text)][: self.search.n_best] or texts[:1]
        return texts[0].with_alternatives(texts[1:])

    def _filled(self, cells: Cells, draft: Draft, omitted: Iterable[str], reason: str = "") -> Written:
        text, spans = self.writer.realiser.fill(draft.form(), cells)
        result = Result(text, draft.score, spans, held_back=reason, omitted=list(omitted))
        return Written(result, list(draft.read), list(draft.ids), None, draft.rules)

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
        # Without a network, the attempt is whatever can be said truly.
        found = self.deriver.attempt(distinct) if self.deriver else [next(iter(x), None) for x in self.derive(distinct)]
        drafts = dict(zip(distinct, found, strict=True))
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
            result = replace(result, text=cut, spans=spans, truncated=True, held_back=CUT, alternatives=[])
        if result.held_back and not self.search.keep_flagged:
            result = replace(result, text="", spans=[], alternatives=[])
        fitting = [each for each in result.alternatives if not self._cut(Written(each, [], [])).result.held_back]
        return text._replace(result=replace(result, alternatives=fitting))
