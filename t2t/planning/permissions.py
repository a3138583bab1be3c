"""The words that a search for a plan's text may use."""

from collections.abc import Sequence

from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.planning.cues import is_in_name
from t2t.planning.facts import Fact, form_of
from t2t.planning.knowledge import Knowledge
from t2t.planning.planner import Plan, Step
from t2t.planning.templates import ENDING, SIGN


class Permissions:
    """Sets of words, as the bits of an integer. A word that states a fact needs a step that gives it leave."""

    def __init__(self, knowledge: Knowledge, vocabulary: Vocabulary) -> None:
        self.knowledge = knowledge
        self.size = (vocabulary.word_count + 7) // 8
        facts = set(vocabulary.facts)
        self.guarded: dict[str, int] = {}  # by form
        self.endings: dict[str, int] = {}
        self.all_guarded = 0
        for index, word in enumerate(vocabulary.words, FIRST_WORD):
            form = form_of(word)
            if word.startswith(ENDING):
                self.endings[word.removeprefix(ENDING)] = 1 << index
            elif word in facts or form in knowledge.aligner.cues.owners:
                self.guarded[form] = self.guarded.get(form, 0) | 1 << index
            elif not word.startswith(SIGN):
                continue
            self.all_guarded |= 1 << index
        self._of_field: dict[str, int] = {}
        self._of_value: dict[tuple[str, str, str], int] = {}

    def forbidden(self, plan: Plan, inflecting: bool = True) -> bytes:
        """The search itself lets each marker through in its turn."""
        allowed = 0
        for step in plan:
            allowed |= self._leave(step)
        if not inflecting:
            allowed &= ~sum(self.endings.values())
        return (self.all_guarded & ~allowed).to_bytes(self.size, "little")

    def _leave(self, step: Step) -> int:
        fact, manner = step
        if fact.field not in self._of_field:
            self._of_field[fact.field] = self._of_any_value(fact.field)
        if manner == "loose":
            return self._of_field[fact.field] | self._own_words(fact)
        if not self.knowledge.aligner.fields.is_closed(fact):
            return self._of_field[fact.field]
        key = fact.field, fact.value, manner
        if key not in self._of_value:
            self._of_value[key] = self._of_closed(step)
        return self._of_value[key]

    def _of_any_value(self, field: str) -> int:
        bits = self._cued(field, [field])
        for word in self.knowledge.aligner.cues.agreeing_words(field):
            bits |= self.guarded.get(word, 0)
        inflections = self.knowledge.spelling.inflections
        return bits | sum(bit for name, bit in self.endings.items() if f"{field}\n{name}" in inflections)

    def _of_closed(self, step: Step) -> int:
        fact, manner = step
        bits = self._cued(fact.field, step.sources)
        bits |= sum(bit for name, bit in self.endings.items() if self.knowledge.spelling.allows(fact, name))
        fields = self.knowledge.aligner.fields
        is_subject = len(fields.closed[fact.field]) == 1  # as in "this laptop"
        if fields.is_quotable(fact) and (manner == "worded" or is_subject):
            bits |= self._own_words(fact)
        return bits

    def _cued(self, field: str, present: Sequence[str]) -> int:
        cues = self.knowledge.aligner.cues
        return sum(
            bits for form, bits in self.guarded.items() if is_in_name(form, field) or cues.belongs(form, present)
        )

    def _own_words(self, fact: Fact) -> int:
        return sum(self.guarded.get(form, 0) for form in set(fact.forms))
