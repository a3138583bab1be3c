"""New templates from old: the start of one and the end of another, joined where both have the same two words."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from t2t.planning.cues import Cues
from t2t.planning.facts import SENTENCE_ENDS, form_of
from t2t.planning.planner import Step
from t2t.planning.templates import Template, plan_of

TRIES = 20  # for each template that is wanted
AGAIN = 0.3  # how often a new template may be cut in its turn
LONGEST = 1.5  # times the longest real one

Joint = tuple[object, ...]


def _fields(template: Template) -> set[str]:
    return {step.fact.field for step in plan_of(template)}


def _phrases(template: Template, cues: Cues) -> Iterator[tuple[int, range]]:
    """Each step's place, and the cuts that would part it from a word of its own, such as a negation."""
    forms = [form_of(part) if isinstance(part, str) else "" for part in template]
    for place, part in enumerate(template):
        if isinstance(part, Step):
            sources = part.sources
            own = [place]
            for direction in (-1, 1):
                other = place + direction
                while 0 <= other < len(forms) and forms[other] not in SENTENCE_ENDS:
                    if cues.belongs(forms[other], sources):
                        own.append(other)
                    if isinstance(template[other], Step) and (part.manner == "quoted" or direction > 0):
                        break
                    other += direction
            yield place, range(min(own) + 1, max(own) + 1)


def _joints(template: Template, cues: Cues) -> Iterator[tuple[int, Joint]]:
    phrases = list(_phrases(template, cues))
    names = [part if isinstance(part, str) else (part.fact.field, part.manner) for part in template]
    for cut in range(2, len(template)):
        last = template[cut - 1]
        if isinstance(last, str) and form_of(last) in SENTENCE_ENDS:
            yield cut, (last,)
        elif all(cut not in cuts or (cut - place in (1, 2) and _is_quoted(template[place])) for place, cuts in phrases):
            yield cut, tuple(names[cut - 2 : cut])


def _is_quoted(part: str | Step) -> bool:
    return isinstance(part, Step) and part.manner == "quoted"


def recombine(templates: Sequence[Template], cues: Cues, count: int, generator: random.Random) -> list[Template]:
    """Up to `count` of them. Each says no field twice, and has those that all real texts have."""
    pool = [(template, list(_joints(template, cues))) for template in templates]
    endings: dict[Joint, list[Template]] = defaultdict(list)
    for template, joints in pool:
        for cut, joint in joints:
            endings[joint].append(template[cut:])
    uses = Counter(field for template in templates for field in _fields(template))
    essential = {field for field, used in uses.items() if used >= 0.9 * len(templates)}
    longest = LONGEST * max(map(len, templates))

    made: list[Template] = []
    for _ in range(TRIES * count):
        if len(made) == count:
            break
        first, joints = pool[generator.randrange(len(pool) if generator.random() < AGAIN else len(templates))]
        if joints := [(cut, joint) for cut, joint in joints if len(endings.get(joint, ())) > 1]:
            cut, joint = generator.choice(joints)
            start, end = first[:cut], generator.choice(endings[joint])
            fields, more = _fields(start), _fields(end)
            if fields.isdisjoint(more) and essential <= fields | more and len(start + end) <= longest:
                made.append(start + end)
                if generator.random() < AGAIN:
                    pool.append((made[-1], list(_joints(made[-1], cues))))
    return made
