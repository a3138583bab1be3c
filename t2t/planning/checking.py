"""Whether a template says all of its plan and nothing else."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

from t2t.planning.alignment import Aligner, run_together
from t2t.planning.facts import SENTENCE_ENDS, Text, ending_between
from t2t.planning.planner import Plan
from t2t.planning.templates import Filled, outline


class Verdict(NamedTuple):
    """By the places of steps in the plan, and of tokens in the template."""

    unsaid: list[int]
    misstated: list[int]
    false_tokens: list[int]
    blemishes: int  # words said twice, and wording that is vague or could mislead

    @property
    def faults(self) -> int:
        return len(self.unsaid) + len(self.misstated) + len(self.false_tokens[:1])


def check(aligner: Aligner, plan: Plan, template: Sequence[str]) -> Verdict:
    """The aligner reads the text. It is told where the quotes are, and not where the model put its other markers.

    Quoted values are left blank, so the verdict holds for every row that gets this template.
    """
    facts = [fact._replace(value="") if manner == "quoted" else fact for fact, manner in plan]
    filled = outline(template, tuple(step._replace(fact=fact) for step, fact in zip(plan, facts, strict=True)))
    text = Text(filled.tokens)
    reading = aligner.read_around(filled.quotes, facts, text)
    said = {mention.fact for mention in reading.mentions}
    quotes = [(fact, quote.start, quote.stop) for fact, quote in filled.quotes.items()]
    said -= {fact for fact in run_together(quotes, text) if fact.field in aligner.fields.introduced}
    wrong = {mention.fact for mention in reading.misstated}
    quoted_fields = {fact.field for fact in filled.quotes}
    owners = aligner.cues.owning_fields
    false = [place for place, cue in reading.strays.items() if quoted_fields.isdisjoint(owners[cue])]
    false += [place for mention in reading.misstated for place in _lead_up(text, mention.start, filled)]
    vague = list(filter(aligner.wording.is_vague, reading.wordings))
    return Verdict(
        unsaid=[index for index, fact in enumerate(facts) if fact not in said or fact in wrong],
        misstated=[index for index, fact in enumerate(facts) if fact in wrong],
        false_tokens=sorted({filled.parts[place] for place in false}),
        blemishes=_repeats(aligner, text, filled) + len(vague) + _strange_compounds(aligner, text, filled),
    )


def _lead_up(text: Text, place: int, filled: Filled) -> range:
    """A wrong mention with the few words before it, which hold its negation or lack one."""
    start = max([place - 3, 0, *(quote.stop for quote in filled.quotes.values() if quote.stop <= place)])
    breaks = [before + 1 for before in range(start, place) if text.forms[before] in SENTENCE_ENDS]
    return range(max([start, *breaks]), place + 1)


def _strange_compounds(aligner: Aligner, text: Text, filled: Filled) -> int:
    """Quotes that a hyphen ties to another field's word, as a rating is tied in `average-priced`."""
    count = 0
    for fact, quote in filled.quotes.items():
        match text.forms[quote.stop : quote.stop + 2]:
            case ["-", word]:
                # By any ending, since `priced` may be too rare to have been learned.
                cues = (cue for cue in aligner.cues.owners if cue == word or ending_between(cue, word))
                owners = {field for cue in cues for field in aligner.cues.owning_fields[cue]}
                if owners and fact.field not in owners:
                    count += 1
    return count


def _repeats(aligner: Aligner, text: Text, filled: Filled) -> int:
    """Uses of a field's word that are beyond one for each such field, or that stand beside another field."""
    starts = list(filled.places.values())
    fields = [fact.field for fact in filled.places]
    served: set[tuple[str, str]] = set()
    repeats = 0
    for place, word in enumerate(text.forms):
        if owners := aligner.cues.owning_fields.get(word):
            following = bisect.bisect(starts, place)
            near = fields[max(following - 1, 0) : following + 2]
            if unserved := [(word, field) for field in near if field in owners and (word, field) not in served]:
                served.add(unserved[0])
            else:
                repeats += 1
    return repeats
