"""A phrasebook for a planned model of format 2, which stored no sentences.

From under 10,000 texts it stored their runs of words, which chain into sentences again. From more, its network writes
well enough. Either way, made-up values go into the slots, and the result is learned as a user's texts are.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from t2t.data.corpus import Corpus, Example, Record
from t2t.data.quotes import Text
from t2t.data.tokens import GLUE, form_of
from t2t.inference.engine import Engine
from t2t.inference.folder import Description
from t2t.inference.search import Search, tokens_of
from t2t.planning.alignment import Aligner
from t2t.planning.cues import Cues
from t2t.planning.fields import Fields
from t2t.planning.gender import learn_genders
from t2t.planning.language import Language
from t2t.planning.learning import delexicaliser_for, language_of, phrasebook_of
from t2t.planning.planner import SIGN, marker
from t2t.planning.wording import Wording

TEXTS, LONGEST, MOST_FACTS = 600, 200, 6
RUNS_TO_A_TEXT = 12  # with more texts than there were, a slip would pass for a habit
CONTEXT = 3  # tokens of a stored run, before its last
USUALLY = 0.35  # of the texts said a fact that format 2 would plan
QUOTED, WORDED = f"{SIGN}quoted ", f"{SIGN}worded "


def with_phrasebook(engine: Engine) -> Description:
    saved = engine.description.metadata.planning
    assert saved
    parts, rates, recases = saved["aligner"], saved["planner"]["rates"], saved["spelling"]["recases"]
    fields = Fields(*map(parts["fields"].get, ("lists", "closed", "quotable", "selective")))
    aligner = Aligner(fields, Cues(**parts["cues"]), Wording(**parts["wording"]), parts["glue"])
    draw = random.Random(0)
    templates = _chained(saved["familiarity"], draw) if saved["familiarity"]["runs"] else _written(engine, saved, draw)
    tables, texts = zip(*(_filled_in(each, saved, aligner, draw) for each in templates), strict=True)
    language = Language(language_of(tables, texts), engine.vocabulary.pretokenized)
    delexicaliser = delexicaliser_for(aligner, tables, texts, language)
    aligned = list(map(delexicaliser, tables, texts))
    book, *_ = phrasebook_of(aligned, delexicaliser, learn_genders(aligned, fields.closed, language))
    for name, field in book.fields.items():
        field.shapes = []
        field.required = field.required and rates.get(name, 0) >= USUALLY
        field.unsaid = [value for value in fields.closed.get(name, ()) if rates.get(f"{name}\n={value}", 1) < USUALLY]
        field.keep_case += [key[len(name) + 1 :] for key in recases if key.startswith(f"{name}\n") and not recases[key]]
    return engine.description._replace(book=book)


def _chained(familiarity: dict[str, Any], draw: random.Random) -> Iterator[list[str]]:
    """Random walks along the runs, in which SIGN alone is a text's start and end."""
    following: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for uses, *run in familiarity["runs"]:
        *context, last = map(familiarity["tokens"].__getitem__, run)
        following[tuple(context)] += [last] * uses**2  # 2 stands for any more
    for _ in range(max(len(familiarity["runs"]) // RUNS_TO_A_TEXT, TEXTS // 3)):
        tokens = [SIGN]
        while len(tokens) < LONGEST and tokens[1:][-1:] != [SIGN]:
            options = [each for each in following[tuple(tokens[-CONTEXT:])] if each not in tokens or QUOTED not in each]
            if not options:
                break
            tokens.append(draw.choice(options))
        if tokens[1:][-1:] == [SIGN]:
            yield tokens[1:-1]


def _written(engine: Engine, saved: dict[str, Any], draw: random.Random) -> Iterator[list[str]]:
    planner, closed = saved["planner"], saved["aligner"]["fields"]["closed"]
    usual = [name for name in engine.vocabulary.fields if planner["rates"].get(name, 0) >= USUALLY]

    def record_of(name: str) -> Record:
        value = draw.choice(closed.get(name, [""]))
        own = f"{WORDED}{name} = {value}" if planner["manners"].get(f"{name}\n={value}") == "worded" else marker(name)
        return name, [own, f"{SIGN}value {value}" if value else f"{SIGN}shape other other"]

    plans = ({planner.get("subject") or usual[0], *draw.choices(usual, k=MOST_FACTS)} for _ in range(TEXTS))
    corpus = Corpus.from_examples(Example([record_of(name) for name in usual if name in plan], []) for plan in plans)
    for _, table, hypotheses in sorted(engine.search(engine.batcher(corpus), Search(beam=3, max_length=LONGEST))):
        yield from (tokens_of(each, table, engine.vocabulary) for each in hypotheses)


def _fit(source: str, cues: Cues, forms: set[str]) -> int:
    """Above 0 if a text has words that only this value brings, as 1 brings `pocket`, and below if it lacks them."""
    own = [word for word in cues.of_source.get(source, ()) if " " not in word and cues.owners.get(word) == {source}]
    return sum(1 if word in forms else -1 for word in own if cues.rates[word][source] > 0.5)


def _filled_in(
    template: list[str], saved: dict[str, Any], aligner: Aligner, draw: random.Random
) -> tuple[list[Record], Text]:
    """A row and its text. The row has a fact in other words if the aligner finds that value there, and no other."""
    closed, manners = aligner.fields.closed, saved["planner"]["manners"]
    cells: dict[str, list[str]] = {}
    forms = set(map(form_of, template))
    tokens: list[str] = []
    for number, token in enumerate(template, 1000):
        if token.startswith(QUOTED):
            name = token.removeprefix(QUOTED).rpartition(" ")[0]
            is_lowered = saved["spelling"]["recases"].get(f"{name}\ninside upper")
            unused = [value for value in closed.get(name, ()) if value not in " ".join(tokens)]
            fits = {value: _fit(f"{name}\n={value}", aligner.cues, forms) for value in unused}
            unused = [value for value in unused if fits[value] == max(fits.values())]
            value = draw.choice(unused or ["made" + "up" * (number - 999) if is_lowered else str(number)])
            cells[name] = [*cells[name], f"{GLUE},"] if name in cells else []
            cells[name] += (value.title() if is_lowered else value).split(" ")
            tokens += value.split(" ")
        elif not token.startswith(SIGN):
            tokens.append(token)
    text = Text(tokens)

    def is_stated(name: str, value: str) -> bool:
        reading = aligner.read(aligner.fields.facts_of([*cells.items(), (name, value.split(" "))]), text)
        return any(each.fact.field == name and each not in reading.misstated for each in reading.mentions)

    for name in sorted(closed.keys() - cells.keys()):
        stated = [
            value for value in closed[name] if manners.get(f"{name}\n={value}") == "worded" and is_stated(name, value)
        ]
        cells |= {name: stated[0].split(" ")} if len(stated) == 1 else {}
    return list(cells.items()), text
