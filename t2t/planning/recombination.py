"""New templates from old: the start of one and the end of another, joined where both have the same two words."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from t2t.planning.cues import Cues
from t2t.planning.facts import SENTENCE_ENDS, SEPARATORS, form_of
from t2t.planning.planner import Step
from t2t.planning.templates import Template, plan_of, with_sound_markup

TRIES = 20  # for each template that is wanted
AGAIN = 0.3  # how often a new template may be cut in its turn
WITH_BLANKS = 0.15  # how often one may lack a field that all real texts have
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


def with_longer_list(template: Template, generator: random.Random) -> Template:
    """Repeats the second item of a list of three or more, with the mark before it."""
    for place in range(len(template) - 4):
        first, mark, second, *rest = template[place : place + 6]
        if isinstance(first, Step) and isinstance(mark, str) and isinstance(second, Step):
            field = first.fact.field
            if form_of(mark) in SEPARATORS and second.fact.field == field and field in _fields(rest):
                extra: Template = [mark, second]
                return template[: place + 1] + extra * generator.randint(1, 3) + template[place + 1 :]
    return template


def recombine(templates: Sequence[Template], cues: Cues, count: int, generator: random.Random) -> list[Template]:
    """Up to `count` of them. Each says no field twice."""
    pool = [(template, list(_joints(template, cues))) for template in templates]
    endings: dict[Joint, list[Template]] = defaultdict(list)
    for template, joints in pool:
        for cut, joint in joints:
            endings[joint].append(template[cut:])
    uses = Counter(field for template in templates for field in _fields(template))
    essential = {field for field, used in uses.items() if used >= 0.9 * len(templates)}
    [(subject, _)] = Counter(plan_of(template)[0].fact.field for template in templates).most_common(1)
    longest = LONGEST * max(map(len, templates))

    made: list[Template] = []
    for _ in range(TRIES * count):
        if len(made) == count:
            break
        first, joints = pool[generator.randrange(len(pool) if generator.random() < AGAIN else len(templates))]
        if joints := [(cut, joint) for cut, joint in joints if len(endings.get(joint, ())) > 1]:
            cut, joint = generator.choice(joints)
            start = first[:cut]
            end = generator.choice(endings[joint])
            fields, more = _fields(start), _fields(end)
            wanted = essential & {subject} if generator.random() < WITH_BLANKS else essential
            if fields.isdisjoint(more) and wanted <= fields | more and len(start + end) <= longest:
                if with_sound_markup(start + end) != start + end:
                    continue
                made.append(start + end)
                if generator.random() < AGAIN:
                    pool.append((made[-1], list(_joints(made[-1], cues))))
    return made
