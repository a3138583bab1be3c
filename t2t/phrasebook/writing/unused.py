"""The user's own lines that no row has used, each with the reason."""

from collections.abc import Iterator, Sequence

from t2t.phrasebook.book import Line
from t2t.phrasebook.writing.derivation import Draft, facts_of
from t2t.phrasebook.writing.grammar import Condition
from t2t.phrasebook.writing.planner import Cells, Plan, Planner

BLANK, UNSUITED, HELD_BACK, PASSED_OVER = range(4)  # how near a line came to being used


class UnusedLines:
    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.grammar = grammar = planner.grammar
        own = set(map(id, [*grammar.added, *grammar.reworded]))
        # By rule, the reason of the row that came nearest.
        self.reasons = {index: (-1, "") for index, rule in enumerate(grammar.rules) if id(rule.line) in own}

    def see(self, cells: Cells, plan: Plan, drafts: Sequence[Draft]) -> None:
        used = {rule for draft in drafts for rule in draft.rules} if self.reasons else set()
        self.reasons = {
            rule: max(reason, self._reason(rule, cells, plan, drafts), key=lambda each: each[0])
            for rule, reason in self.reasons.items()
            if rule not in used
        }

    def __iter__(self) -> Iterator[str]:
        return (
            f'No row uses your line "{self._line(rule).text}": {why}.' for rule, (_, why) in self.reasons.items() if why
        )

    def _line(self, rule: int) -> Line:
        line = self.grammar.rules[rule].line
        assert line
        return line

    def _reason(self, rule: int, cells: Cells, plan: Plan, drafts: Sequence[Draft]) -> tuple[int, str]:
        met = {index for step in plan for index in step.met}
        unmet = [need for need in self.grammar.needs[rule] if self.grammar.conditions[need] not in met]
        if blank := [need.field for need in unmet if isinstance(need, Condition) and need.field not in cells]:
            return BLANK, f"no row has {' and '.join(each.field for each in self._of_cells(rule, blank))} filled"
        for need in unmet:
            if isinstance(need, Condition):
                return UNSUITED, self._obstacle(need, cells)
            hint = ". For an item of a list, write `has` in place of `=`" * (" = '" in need.guard)
            return UNSUITED, f"no row meets `{need.guard}`{hint}" if need.guard else "no row's cells give its value"
        if not drafts:
            return HELD_BACK, "the rows that it suits are held back"
        return PASSED_OVER, self._rival(rule, drafts[0])

    def _of_cells(self, rule: int, blank: list[str]) -> list[Condition]:
        """Those whose cells may each be filled in some row, but never together."""
        needs = [need for need in self.grammar.needs[rule] if isinstance(need, Condition)]
        return [need for need in needs if need.field in blank or need.field != self.grammar.book.subject]

    def _obstacle(self, need: Condition, cells: Cells) -> str:
        if wanted := need.when or ([need.says] if need.says else []):
            return f"no row has {need.field} = {' or '.join(wanted)}"
        why = self.planner.obstacle(need, cells[need.field].tokens)
        return f"its cells do not fit it ({why})" if why else f"`unsaid` or `unless` passes {need.field} over"

    def _rival(self, rule: int, draft: Draft) -> str:
        grammar, line = self.grammar, self._line(rule)
        facts = set(facts_of([rule], grammar))
        is_opening = any(line is each for each in grammar.book.openings)
        is_choice = grammar.is_choice(rule)
        for other in (other for other in draft.rules if grammar.rules[other].line):
            theirs, text = set(facts_of([other], grammar)), self._line(other).text
            if not (facts & theirs or (is_choice and grammar.rules[other].head == grammar.rules[rule].head)):
                continue
            if any(line is each for each in grammar.reworded):
                return f'"{text}" is chosen instead. Delete its `seen` to put it first'
            if any(self._line(other) is each for each in grammar.added):
                cure = "A text has one line of the first part" if is_opening else "A text says each thing once"
                return f'your "{text}" is used instead. {cure}, by the narrowest line or else the first'
            lost = [name.strip() for name in draft.said if name in theirs - facts] or ["the other facts"]
            return f'in place of "{text}" it would leave no line to say {" and ".join(lost)}'
        return "no text has a place for it" if not line.places else "no phrases suit its places"
