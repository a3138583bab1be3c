"""What the model reads and writes when it follows a plan.

Its table is the plan, with a record for each step. Its text is a template, which holds each step's marker once.
A quoted value is its marker alone, so all of a field's values share their examples, and none can be miscopied.
A value in other words has its marker after them, and a loose one before its tokens. Those markers are not written out.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.markup import is_tag, well_formed
from t2t.data.tokens import GLUE
from t2t.planning.agreement import Agreement, begins_with_vowel
from t2t.planning.alignment import Reading
from t2t.planning.facts import SENTENCE_ENDS, Fact, Quote, Text, form_of
from t2t.planning.planner import Plan, Step
from t2t.planning.spelling import Spelling, begins_sentence

SIGN = "\n"  # begins each token of planning's own, since no real token has one
ENDING = SIGN + "ending "
VALUE = SIGN + "value "
NEXT = SIGN + "next"
AGAIN = SIGN + "again"  # a second quote of one fact, which the model may learn and may never write
APOSTROPHES = f"{GLUE}'{GLUE}", f"{GLUE}’{GLUE}"
APOSTROPHE = re.compile(f"({'|'.join(APOSTROPHES)})")
BLANK = "_"
MARKERS = tuple(f"{SIGN}{manner} " for manner in ("quoted", "worded", "loose"))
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


def table_of(plan: Plan, names: list[str], hints: list[str], announcing: bool) -> list[Record]:
    """A model that is told what comes next finds those announcements in its table too."""
    table = [
        (fact.field, [name, *(fact.tokens[:MOST_LOOSE_TOKENS] if manner == "loose" else [hint])])
        for (fact, manner), name, hint in zip(plan, names, hints, strict=True)
    ]
    if announcing:
        for _, tokens in table:
            tokens.insert(0, NEXT + tokens[0])
        table[-1][1].append(NEXT)
    return table


def widths_of(plan: Plan, table: list[Record], filled_in: bool) -> list[int]:
    """What each of the table's markers adds to the length of the template, or of the text. Other tokens have -1."""
    widths = []
    for (fact, manner), (_, tokens) in zip(plan, table, strict=True):
        own = 1 if not filled_in else len(fact.tokens) if manner == "quoted" else 0
        widths += [own if is_marker(token) else 0 if token.startswith(NEXT) else -1 for token in tokens]
    return widths


def order_in(template: Sequence[str], names: list[str]) -> list[int]:
    """The indices of a table's markers as a template has them, and then of those that it lacks."""
    left = list(range(len(names)))
    order = []
    for token in filter(is_marker, template):
        order.append(next(index for index in left if names[index] == token))
        left.remove(order[-1])
    return order + left


def announced(template: Sequence[str]) -> list[str]:
    """After each marker, the model is told the next. From few rows it would learn too late to look that up."""
    coming = iter([*(NEXT + token for token in template if is_marker(token)), NEXT])
    tokens = [next(coming)]
    is_due = False
    for token in template:
        if is_due and not token.startswith(ENDING):
            tokens.append(next(coming))
            is_due = False
        tokens.append(token)
        is_due = is_due or is_marker(token)
    return [*tokens, *coming]


def is_marker(token: str) -> bool:
    return token.startswith(MARKERS)


def plan_of(template: Template) -> Plan:
    return tuple(part for part in template if isinstance(part, Step))


def with_sound_markup(template: Template) -> Template:
    tokens = [part if isinstance(part, str) else BLANK for part in template]
    if not any(map(is_tag, tokens)):
        return template
    return [token if place is None else template[place] for token, place in well_formed(tokens)]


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
            parts[start].insert(len(parts[start]) if manner == "worded" else 0, Step(fact, manner))
    false = {*reading.strays, *(mention.start for mention in reading.misstated)} - quoted
    for sentence in text.sentences(unbroken=quoted):
        yield _with_contractions([part for place in sentence for part in parts[place]]), false.isdisjoint(sentence)


def _with_contractions(template: Template) -> Template:
    """Each is one token, so that the model cannot join the start of one to the end of another."""
    if not any(mark in template for mark in APOSTROPHES):
        return template
    joined: Template = []
    for part in template:
        match *joined[-2:], part:
            case str(word), str(mark), str(rest) if mark in APOSTROPHES and word.isalpha() and rest.isalpha():
                joined[-2:] = [word + mark + rest]
            case _:
                joined.append(part)
    return joined


class Filled(NamedTuple):
    tokens: list[str]
    parts: list[int]  # the template's token that each came from
    quotes: dict[Fact, Quote]
    places: dict[Fact, int]  # where each marker stood


def outline(template: Sequence[str], plan: Plan) -> Filled:
    """With a blank for each quote."""
    return _filled(template, plan, lambda fact, ending, starts_sentence: (BLANK,))


def fill(template: Sequence[str], plan: Plan, spelling: Spelling, agreement: Agreement) -> Filled:
    filled = _filled(template, plan, spelling.spell)
    tokens = filled.tokens
    for place, token in enumerate(tokens[:-1]):
        # A value's own words stay as they were typed.
        if token.lower() in agreement.before_vowels and template[filled.parts[place]] == token:
            following = next(itertools.filterfalse(is_tag, tokens[place + 1 :]), BLANK)
            tokens[place] = agreement.agreeing(token, following)
    for start, stop, _ in filled.quotes.values():
        # A value in a script without spaces still needs them beside the words of a script with them.
        if start and tokens[start - 1].isalpha():
            tokens[start] = tokens[start].removeprefix(GLUE)
        if stop < len(tokens) and tokens[stop].isalpha():
            tokens[stop - 1] = tokens[stop - 1].removesuffix(GLUE)
    return filled


def _would_stutter(last: str, token: str) -> bool:
    """As in `light weight weight` and `Acme Inc..`."""
    form = form_of(token)
    return form == form_of(last) and (token.isalpha() or form in SENTENCE_ENDS)


def _filled(template: Sequence[str], plan: Plan, spell: Callable[[Fact, str, bool], Sequence[str]]) -> Filled:
    """The plan is in the order of the template's markers."""
    tokens, parts, quotes, places = filled = Filled([], [], {}, {})
    steps = iter(plan)
    quote_end = -1
    for index, token in enumerate(template):
        if token[0] != SIGN:
            if len(tokens) == quote_end and _would_stutter(tokens[-1], token):
                continue
            tokens += APOSTROPHE.split(token) if GLUE in token[1:-1] else (token,)
        elif is_marker(token):
            fact, manner = next(steps)
            start = len(tokens)
            places[fact] = start - 1 if manner == "worded" else start
            if manner == "quoted":
                after = template[index + 1] if index + 1 < len(template) else ""
                ending = after.removeprefix(ENDING) if after.startswith(ENDING) else ""
                tokens += spell(fact, ending, begins_sentence(tokens))
                quote_end = len(tokens)
                quotes[fact] = Quote(start, quote_end)
        parts += [index] * (len(tokens) - len(parts))
    return filled
