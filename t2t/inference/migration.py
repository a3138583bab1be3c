"""A phrasebook for a planned model of format 2, which stored no sentences.

From under 10,000 texts it stored their runs of words, which chain into sentences again. From more, its network writes
well enough. Either way, made-up values go into the slots, and the result is learned as a user's texts are.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from string import ascii_lowercase
from typing import Any

from t2t.data.corpus import Corpus, Example, Record
from t2t.data.tokens import GLUE, detokenize, form_of, is_word
from t2t.inference.engine import Engine
from t2t.inference.folder import Description
from t2t.inference.search import Search, tokens_of
from t2t.phrasebook.book import Field
from t2t.phrasebook.language import language_of
from t2t.phrasebook.learning.identification import identify_language
from t2t.phrasebook.learning.learner import learn
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.planner import SIGN, marker

TEXTS, LONGEST, MOST_FACTS = 600, 200, 6
RUNS_TO_A_TEXT = 12  # with more texts than there were, a slip would pass for a habit
CONTEXT = 3  # tokens of a stored run, before its last
USUALLY = 0.35  # of the texts said a fact that format 2 would plan
QUOTED, WORDED = f"{SIGN}quoted ", f"{SIGN}worded "
SENTENCE_ENDS = frozenset(".!?。！？।؟")
BEFORE, AFTER, FADING = 14, 3, 0.9  # as format 2 weighed the words around a cue

Rates = dict[str, dict[str, float]]  # a word or a pair -> a field, one of its values, or "" -> uses in a text


def with_phrasebook(engine: Engine) -> Description:
    saved = engine.description.metadata.planning
    assert saved
    rates, recases = saved["planner"]["rates"], saved["spelling"]["recases"]
    draw = random.Random(0)
    templates = _chained(saved["familiarity"], draw) if saved["familiarity"]["runs"] else _written(engine, saved, draw)
    rows, texts = zip(*filter(None, (_filled_in(each, saved, draw) for each in templates)), strict=True)
    language = language_of(identify_language(rows, texts), engine.vocabulary.pretokenized)
    book = learn(rows, texts, language, columns=engine.vocabulary.fields).book
    for name in (name for name in engine.vocabulary.fields if rates.get(name, 0) >= USUALLY):
        book.fields.setdefault(name, Field(required=True))  # if its wording was not found again, it holds rows back
    for name, field in book.fields.items():
        field.shapes = []
        field.required = field.required and rates.get(name, 0) >= USUALLY
        field.unsaid = _unsaid(name, saved)
        field.keep_case += [key[len(name) + 1 :] for key in recases if key.startswith(f"{name}\n") and not recases[key]]
    book.vowel_sounds |= saved["agreement"]["exceptions"]
    return engine.description._replace(book=book)


def _unsaid(name: str, saved: dict[str, Any]) -> list[str]:
    values, rates = saved["aligner"]["fields"]["closed"].get(name, ()), saved["planner"]["rates"]
    return [value for value in values if rates.get(f"{name}\n={value}", 1) < USUALLY]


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


def _fit(source: str, rates: Rates, forms: set[str]) -> int:
    """Above 0 if a text has words that only this value brings, as 1 brings `pocket`, and below if it lacks them."""
    own = (word for word, uses in rates.items() if uses.keys() == {source, ""} and uses[source] - uses[""] > 0.5)
    return sum(1 if word in forms else -1 for word in own if " " not in word)


def _filled_in(template: list[str], saved: dict[str, Any], draw: random.Random) -> tuple[Row, str] | None:
    """A row and its text, unless that words a field twice, as a walk can."""
    closed, rates = saved["aligner"]["fields"]["closed"], saved["aligner"]["cues"]["rates"]
    cells: dict[str, list[str]] = {}
    forms = list(map(form_of, template))
    tokens: list[str] = []
    for token in template:
        if token.startswith(QUOTED):
            name = token.removeprefix(QUOTED).rpartition(" ")[0]
            is_lowered = saved["spelling"]["recases"].get(f"{name}\ninside upper")
            unused = [value for value in closed.get(name, ()) if value not in " ".join(tokens)]
            fits = {value: _fit(f"{name}\n={value}", rates, set(forms)) for value in unused}
            unused = [value for value in unused if fits[value] == max(fits.values())]
            word = f"m{''.join(draw.choices(ascii_lowercase, k=7))}k"  # a number would teach ranges that nothing shows
            value = draw.choice(unused or [word if is_lowered else word.title()])
            cells[name] = [*cells[name], f"{GLUE},"] if name in cells else []
            cells[name] += (value.title() if is_lowered else value).split(" ")
            tokens += value.split(" ")
        elif not token.startswith(SIGN):
            tokens.append(token)
    sentences = [list(run) for is_end, run in itertools.groupby(forms, SENTENCE_ENDS.__contains__) if not is_end]
    for name in sorted(closed.keys() - cells.keys()):
        stated = [value for each in sentences if (value := _worded(name, each, saved))]
        if len(stated) > 1:
            return None
        if values := stated or _unsaid(name, saved):
            cells[name] = draw.choice(values).split(" ")
    return {name: tuple(cell) for name, cell in cells.items()}, detokenize(tokens)


def _worded(name: str, sentence: Sequence[str], saved: dict[str, Any]) -> str | None:
    """The value that a sentence states in other words. The strongest cue finds it, and the words around tell which."""
    aligner, manners = saved["aligner"], saved["planner"]["manners"]
    values = [value for value in aligner["fields"]["closed"][name] if manners.get(f"{name}\n={value}") == "worded"]
    words = list(filter(is_word, sentence))
    cues = list(_cues(name, values, words, aligner["cues"]["rates"]))
    if not cues:
        return None
    _, place, _ = max(cues)
    context = {f">{word}": 0.5**far for far, word in enumerate(words[place + 1 :][:AFTER], 1)}
    context |= {f"<{word}": FADING ** (place - at - 1) for at, word in enumerate(words[:place]) if place - at <= BEFORE}
    context |= dict.fromkeys(["", "=", words[place]], 1.0)
    weights = aligner["wording"]["weights"].get(name, {})

    def score(value: str) -> tuple[float, float]:
        around = sum(weights.get(value, {}).get(feature, 0) * size for feature, size in context.items())
        return around, sum(strength for strength, _, own in cues if own == value)

    return max(sorted({value for *_, value in cues}), key=score)


def _cues(name: str, values: list[str], words: list[str], rates: Rates) -> Iterator[tuple[float, int, str]]:
    """The strength, place and value of each word or pair that is mostly this field's."""
    pairs = (" ".join(pair) for pair in itertools.pairwise(words))
    for place, cue in (*enumerate(words), *enumerate(pairs, 1)):
        uses = rates.get(cue, {})
        if 2 * sum(rate for source, rate in uses.items() if source.partition("\n")[0] == name) > sum(uses.values()):
            for value in values:
                if strength := uses.get(name, 0) + uses.get(f"{name}\n~{value}", 0) / 2:
                    yield strength / len(cue.split()), place, value
