"""Writing by a phrasebook: a row gets a text that can be derived, or is held back with the reason."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from t2t.data.corpus import Record
from t2t.data.markup import split_keeping_tags, well_formed
from t2t.data.tokens import detokenize, tokenize_lines
from t2t.inference.derivation import Deriver, Draft
from t2t.inference.engine import Engine
from t2t.inference.results import Result, Written
from t2t.inference.search import CUT, Search
from t2t.planning.planner import Cell, Plan, Planner

MOST_PLANS = 4096  # whose drafts are kept for later rows

Cells = dict[str, Cell]


class PlannedWriter:
    def __init__(self, engine: Engine, search: Search, required: Collection[str]) -> None:
        assert engine.grammar
        self.search = search
        self.is_html = engine.layout.is_html
        self.book = engine.grammar.book
        self.planner = Planner(engine.grammar, required)
        self.has_limits = bool(search.max_characters) or search.min_length > 1
        self.deriver = Deriver(engine, search)
        self.outcomes: dict[Plan, tuple[list[Draft], list[str], str]] = {}  # the drafts, what they omit, and why

    def __call__(self, tables: list[list[Record]]) -> list[Written]:
        cell = self.planner.cell
        rows = [{name: cell(name, tuple(tokens)) for name, tokens in table} for table in tables]
        plans = [tuple(each.step for each in cells.values() if each.step) for cells in rows]
        texts = self._write(rows, plans)
        if self.search.max_characters:
            self._shorten(rows, plans, texts, self.search.max_characters)
        if self.search.keep_flagged:
            self._attempt(rows, plans, texts)
        return list(map(self._cut, texts)) if self.search.has_own_lengths else texts

    def _write(self, rows: list[Cells], plans: list[Plan]) -> list[Written]:
        if len(self.outcomes) > MOST_PLANS:
            self.outcomes.clear()
        new = [plan for plan in dict.fromkeys(plans) if plan not in self.outcomes]
        self.outcomes.update(zip(new, map(self._outcome, new, self.deriver.derive(new)), strict=True))
        return [self._written(cells, *self.outcomes[plan]) for cells, plan in zip(rows, plans, strict=True)]

    def _outcome(self, plan: Plan, drafts: list[Draft]) -> tuple[list[Draft], list[str], str]:
        book = self.book
        said = drafts[0].said if drafts else []
        unsaid = [step for step in plan if step.is_required and step.field not in said]
        omitted = [step.field for step in unsaid]
        obstacles = [step.obstacle for step in unsaid if step.obstacle]
        enough = [draft for draft in drafts if len(draft.said) >= book.fewest_facts]
        if not book.openings:
            return [], omitted, "no sentence of the texts follows from its row"
        if book.subject and all(step.field != book.subject for step in plan):
            return [], [book.subject, *omitted], f"{book.subject} is blank"
        if not drafts:
            return [], omitted, next(iter(obstacles), "no opening sentence suits the cells that are filled")
        if omitted and not (self.search.faithful and enough):
            return [], omitted, next(iter(obstacles), f"no wording for {omitted[0]} beside the cells that are filled")
        return (
            enough if self.has_limits else enough[: self.search.n_best],
            omitted,
            "" if enough else "too few cells are filled",
        )

    def _written(self, cells: Cells, drafts: list[Draft], omitted: list[str], reason: str) -> Written:
        if not drafts:
            return Written(Result(omitted=list(omitted), held_back=reason) if cells else Result(), [], [])
        texts = [self._filled(cells, draft, omitted) for draft in drafts]
        if self.has_limits:
            texts = [text for text in texts if self._fits(text.result.text)][: self.search.n_best] or texts[:1]
        return texts[0].with_alternatives(texts[1:])

    def _filled(self, cells: Cells, draft: Draft, omitted: Iterable[str], reason: str = "") -> Written:
        text, spans = self.deriver.realiser.fill(draft.form(), cells)
        score = draft.hypothesis.score(self.search.length_penalty)
        return Written(
            Result(text, score, spans, held_back=reason, omitted=list(omitted)), draft.read, draft.hypothesis.ids
        )

    def _fits(self, text: str) -> bool:
        is_short = len(text) <= (self.search.max_characters or len(text))
        return is_short and (self.search.min_length < 2 or len(tokenize_lines(text)) >= self.search.min_length)

    def _shorten(self, rows: list[Cells], plans: list[Plan], texts: list[Written], most: int) -> None:
        """Each round drops the least important fact of a text that is too long. Of equals, the last said goes."""
        shorter = dict(enumerate(plans))
        while shorter := {row: plan for row, plan in shorter.items() if len(texts[row].result.text) > most}:
            self._write([rows[row] for row in shorter], list(shorter.values()))
            for row, plan in shorter.items():
                said = self.outcomes[plan][0][0].said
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
                reason = (
                    "no text fits --max-characters"
                    if not text.result.text or (lost and not self.search.faithful)
                    else ""
                )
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
                texts[row] = attempt if is_short else texts[row]

    def _cut(self, text: Written) -> Written:
        result = text.result
        tokens = split_keeping_tags(result.text) if self.is_html else tokenize_lines(result.text)
        if result.text and len(tokens) < self.search.min_length:
            result = replace(result, held_back="its longest text is below --min-length")
        if len(tokens) > self.search.max_length:
            kept = tokens[: self.search.max_length]
            cut = detokenize([token for token, _ in well_formed(kept)] if self.is_html else kept)
            spans = [span for span in result.spans if span.end <= len(cut)]
            result = replace(result, text=cut, spans=spans, truncated=True, held_back=CUT, alternatives=[])
        if result.held_back and not self.search.keep_flagged:
            result = replace(result, text="", spans=[], alternatives=[])
        fitting = [each for each in result.alternatives if not self._cut(Written(each, [], [])).result.held_back]
        return text._replace(result=replace(result, alternatives=fitting))
