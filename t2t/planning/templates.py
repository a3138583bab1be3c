"""What the model reads and writes when it follows a plan.

Its table is the plan: a record for each step, which begins with that step's marker. Its text is a template, which holds
every marker once, in order. A quoted value is its marker alone, so all of a field's values share their examples, and none
can be miscopied. Any other marker stands before the words that say the fact, and is not written out.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.tokens import GLUE
from t2t.planning.agreement import Agreement, begins_with_vowel
from t2t.planning.alignment import Reading
from t2t.planning.facts import Fact, Quote, Text
from t2t.planning.planner import Plan, Step
from t2t.planning.spelling import Spelling, begins_sentence

SIGN = "\n"  # begins each token of planning's own, since no real token has one
ENDING = SIGN + "ending "
VALUE = SIGN + "value "
AGAIN = SIGN + "again"  # a second quote of one fact, which the model may learn and may never write
MOST_LOOSE_TOKENS = 20

Template = list[str | Step]


def marker(step: Step, following: int = 0) -> str:
    """`following` counts the items of a list that come straight after, which tells the model where `and` goes."""
    fact, manner = step
    if manner == "worded":
        return f"{SIGN}worded {fact.field} = {fact.value}"
    return f"{SIGN}{manner} {fact.field} {min(following, 2)}"


def markers(plan: Plan) -> list[str]:
    found = []
    following = 0
    for step, after in zip(reversed(plan), [None, *reversed(plan)], strict=False):
        following = following + 1 if after and after.fact.field == step.fact.field else 0
        found.append(marker(step, following))
    return found[::-1]


def shape_of(fact: Fact, inflects: bool) -> str:
    """What the words around an unknown value may depend on."""
    last = fact.value[-1:]
    if not inflects or not last.isalpha():
        last = "letter" if last.isalpha() else "other"
    return f"{SIGN}shape {'vowel' if begins_with_vowel(fact.value) else 'other'} {last}"


def record_of(step: Step, its_marker: str, hint: str) -> Record:
    fact, manner = step
    return fact.field, [its_marker, *(fact.tokens[:MOST_LOOSE_TOKENS] if manner == "loose" else [hint])]


def plan_of(template: Template) -> Plan:
    return tuple(part for part in template if isinstance(part, Step))


def sentences_of(
    text: Text, reading: Reading, spelling: Spelling, agreement: Agreement
) -> Iterator[tuple[Template, bool]]:
    """Each sentence as a template, and whether it is true to its row."""
    parts: list[Template] = [[agreement.plain(token)] for token in text.tokens]
    quoted = {place for mention in reading.mentions for place in range(mention.start, mention.stop)}
    for start, stop, _ in reading.repeats:
        parts[start:stop] = [[AGAIN], *([] for _ in range(start + 1, stop))]
        quoted.update(range(start, stop))
    for fact, manner, start, stop, ending in reversed(reading.mentions):
        if manner == "quoted":
            inflection = [ENDING + ending] if ending and spelling.allows(fact, ending) else []
            parts[start:stop] = [[Step(fact, manner), *inflection], *([] for _ in range(start + 1, stop))]
        else:
            while start > 1 and start - 2 not in quoted and text.tokens[start - 1] == f"{GLUE}-{GLUE}":
                start -= 2  # to the beginning of a compound
            parts[start].insert(0, Step(fact, manner))
    false = {*reading.strays, *(mention.start for mention in reading.misstated)} - quoted
    for sentence in text.sentences(unbroken=quoted):
        yield [part for place in sentence for part in parts[place]], false.isdisjoint(sentence)


class Filled(NamedTuple):
    tokens: list[str]
    parts: list[int]  # the template's token that each came from
    quotes: dict[Fact, Quote]
    places: dict[Fact, int]  # where each marker stood


def fill(template: Sequence[str], plan: Plan, spelling: Spelling, agreement: Agreement) -> Filled:
    """The search has kept the markers in the plan's order."""
    filled = Filled([], [], {}, {})
    tokens = filled.tokens
    steps = iter(plan)
    may_agree = False  # a value's own words stay as they were typed
    for index, token in enumerate(template):
        if not token.startswith(SIGN):
            written = [token]
        elif token.startswith(ENDING):
            continue
        else:
            fact, manner = next(steps)
            filled.places[fact] = len(tokens)
            if manner != "quoted":
                continue
            after = template[index + 1] if index + 1 < len(template) else ""
            ending = after.removeprefix(ENDING) if after.startswith(ENDING) else ""
            written = spelling.spell(fact, ending, begins_sentence(tokens))
            filled.quotes[fact] = Quote(len(tokens), len(tokens) + len(written))
        if may_agree:
            tokens[-1] = agreement.agreeing(tokens[-1], written[0])
        may_agree = not token.startswith(SIGN)
        tokens += written
        filled.parts.extend([index] * len(written))
    return filled
