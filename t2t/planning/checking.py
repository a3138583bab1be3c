"""Whether a text says all of its plan and nothing else, and the words that a search for it may use."""

from collections.abc import Sequence
from typing import NamedTuple

from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.planning.cues import is_in_name
from t2t.planning.facts import SENTENCE_ENDS, Fact, Text, form_of
from t2t.planning.knowledge import Knowledge
from t2t.planning.planner import Plan, Step
from t2t.planning.templates import ENDING, SIGN, Filled


class Verdict(NamedTuple):
    """By the places of steps in the plan, and of tokens in the template, so that it holds for any values."""

    unsaid: list[int]
    misstated: list[int]
    false_tokens: list[int]
    repeats: int

    @property
    def faults(self) -> int:
        return len(self.unsaid) + len(self.false_tokens)


def check(knowledge: Knowledge, plan: Plan, filled: Filled) -> Verdict:
    """The aligner reads the text. It is told where the quotes are, and not where the model put its other markers."""
    facts = [fact for fact, _ in plan]
    text = Text(filled.tokens)
    reading = knowledge.aligner.read_around(filled.quotes, facts, text)
    said = {mention.fact for mention in reading.mentions}
    wrong = {mention.fact for mention in reading.misstated}
    false = [
        *reading.strays,
        *(place for mention in reading.misstated for place in _lead_up(text, mention.start, filled)),
    ]
    return Verdict(
        unsaid=[index for index, fact in enumerate(facts) if fact not in said or fact in wrong],
        misstated=[index for index, fact in enumerate(facts) if fact in wrong],
        false_tokens=sorted({filled.parts[place] for place in false}),
        repeats=_repeats(knowledge, plan, text, filled),
    )


def _lead_up(text: Text, place: int, filled: Filled) -> range:
    """A wrong mention with the few words before it, which hold its negation or lack one."""
    start = max([place - 3, 0, *(quote.stop for quote in filled.quotes.values() if quote.stop <= place)])
    breaks = [before + 1 for before in range(start, place) if text.forms[before] in SENTENCE_ENDS]
    return range(max([start, *breaks]), place + 1)


def _repeats(knowledge: Knowledge, plan: Plan, text: Text, filled: Filled) -> int:
    """Uses of a field's word that are beyond one for each such field, or that stand beside another field."""
    cues = knowledge.aligner.cues
    quoted = {place for quote in filled.quotes.values() for place in range(quote.start, quote.stop)}
    steps = [(filled.places[step.fact], step) for step in plan if step.fact in filled.places]
    served: set[tuple[str, str]] = set()
    repeats = 0
    for place, word in enumerate(text.forms):
        if place in quoted or not cues.is_out_of_place(word, ()):
            continue
        before = [step for start, step in steps if start <= place][-1:]
        after = [step for start, step in steps if start > place][:2]
        owners = {(word, step.fact.field) for step in before + after if not cues.is_out_of_place(word, step.sources)}
        if unserved := sorted(owners - served):
            served.add(unserved[0])
        else:
            repeats += 1
    return repeats


class Permissions:
    """Sets of words, as the bits of an integer. A word that states a fact needs a step that gives it leave."""

    def __init__(self, knowledge: Knowledge, vocabulary: Vocabulary) -> None:
        self.knowledge = knowledge
        self.size = (vocabulary.word_count + 7) // 8
        facts = {*vocabulary.facts, *knowledge.guesses}
        self.guarded: dict[str, int] = {}  # by form
        self.endings: dict[str, int] = {}
        self.all_guarded = 0
        for index, word in enumerate(vocabulary.words, FIRST_WORD):
            form = form_of(word)
            if word.startswith(ENDING):
                self.endings[word.removeprefix(ENDING)] = 1 << index
            elif word in facts or knowledge.aligner.cues.is_out_of_place(form, ()):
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
            self._of_field[fact.field] = self._cued(fact.field, [fact.field])
        if manner == "loose":
            return self._of_field[fact.field] | self._own_words(fact)
        if not self.knowledge.aligner.fields.is_closed(fact):
            known = self.knowledge.spelling.inflections
            return self._of_field[fact.field] | sum(
                bit for name, bit in self.endings.items() if f"{fact.field}\n{name}" in known
            )
        key = fact.field, fact.value, manner
        if key not in self._of_value:
            self._of_value[key] = self._of_closed(step)
        return self._of_value[key]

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
