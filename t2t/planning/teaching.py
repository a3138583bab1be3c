"""From described rows to what planning knows, and to the examples that teach the model to follow a plan."""

import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from t2t.data.corpus import Corpus, Example
from t2t.planning.agreement import learn_agreement
from t2t.planning.alignment import Reading, learn_aligner
from t2t.planning.facts import Text
from t2t.planning.knowledge import Knowledge, neighbours
from t2t.planning.ordering import learn_ordering
from t2t.planning.planner import Step, learn_planner
from t2t.planning.recombination import recombine
from t2t.planning.spelling import learn_spelling
from t2t.planning.templates import Template, markers, plan_of, record_of, sentences_of

SAMPLE = 6000  # rows; more would tell planning's small models little more
WORDS_TO_A_FACT = 12  # texts with more are mostly about something other than their rows
NAMELESS = 0.2  # the share of known values that pose as unknown ones
MOST_PAIRS = 20_000
RECOMBINED = float(__import__("os").environ.get("REC", 0.5))


def _sample(corpus: Corpus) -> Corpus:
    return corpus.select(range(0, len(corpus), max(math.ceil(len(corpus) / SAMPLE), 1)))


def learn(described: Corpus, undescribed: Corpus) -> Knowledge | None:
    """None if the texts follow from their rows too loosely for a plan to help."""
    sample = _sample(described)
    tables = sample.tables()
    texts = [Text(sample.text(example)) for example in range(len(sample))]
    aligner = learn_aligner(tables, texts, _sample(undescribed).tables())
    facts = list(map(aligner.fields.facts_of, tables))
    readings = list(map(aligner.read, facts, texts))
    mentions = [reading.mentions for reading in readings]
    quoted = sum(mention.stop - mention.start for found in mentions for mention in found)
    if sum(len(text.words) for text in texts) - quoted >= WORDS_TO_A_FACT * sum(map(len, mentions)):
        return None

    knowledge = Knowledge(
        aligner=aligner,
        planner=learn_planner(list(zip(facts, mentions, strict=True)), aligner.fields),
        ordering=learn_ordering([tuple(Step(each.fact, each.manner) for each in found) for found in mentions]),
        spelling=learn_spelling(list(zip(texts, mentions, strict=True)), aligner.fields),
        agreement=learn_agreement(texts),
        followers={},
    )
    templates = (_template(knowledge, text, reading) for text, reading in zip(texts, readings, strict=True))
    pairs = Counter(pair for template in templates if template for pair in neighbours(_tokens(template)))
    followers = defaultdict(list)
    for (first, second), _ in pairs.most_common(MOST_PAIRS):
        followers[first].append(second)
    return replace(knowledge, followers=dict(followers))


def _template(knowledge: Knowledge, text: Text, reading: Reading) -> Template:
    """Without the sentences that are not true to the row. The rest of a text makes no sense without its first."""
    sentences = list(sentences_of(text, reading, knowledge.spelling, knowledge.agreement))
    _, begins_true = sentences[0]
    template = [part for sentence, is_true in sentences if is_true for part in sentence]
    return template if begins_true and plan_of(template) else []


def templates_of(knowledge: Knowledge, corpus: Corpus) -> Iterator[Template]:
    for example in range(len(corpus)):
        text = Text(corpus.text(example))
        reading = knowledge.aligner.read(knowledge.aligner.fields.facts_of(corpus.table(example)), text)
        if template := _template(knowledge, text, reading):
            yield template


def _tokens(template: Template) -> list[str]:
    names = iter(markers(plan_of(template)))
    return [part if isinstance(part, str) else next(names) for part in template]


def _example(knowledge: Knowledge, template: Template, generator: random.Random | None) -> Example:
    plan = plan_of(template)
    table = []
    for step, marker in zip(plan, markers(plan), strict=True):
        by_name = not generator or step.manner == "worded" or generator.random() > NAMELESS
        table.append(record_of(step, marker, knowledge.hint(step, by_name)))
    return Example(table, _tokens(template))


def lessons(knowledge: Knowledge, corpus: Corpus, fewest: int = 0, seed: int | None = None) -> Corpus:
    """The corpus as plans and templates. A small one grows to `fewest`, half by recombination and half by repeats."""
    generator = None if seed is None else random.Random(seed)
    templates: Iterable[Template] = templates_of(knowledge, corpus)
    if generator and len(corpus) < fewest and (real := list(templates)):
        made = recombine(real, knowledge.aligner.cues, int((fewest - len(real)) * RECOMBINED), generator)
        templates = [*itertools.islice(itertools.cycle(real), fewest - len(made)), *made]
    return Corpus.from_examples(
        (_example(knowledge, template, generator) for template in templates), corpus.pretokenized
    )
