"""From described rows to what planning knows, and to the examples that teach the model to follow a plan."""

import functools
import itertools
import math
import random
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from t2t.data.corpus import Corpus, Example, Record, sorted_set
from t2t.data.markup import is_tag
from t2t.planning.agreement import learn_agreement
from t2t.planning.alignment import Reading, learn_aligner
from t2t.planning.facts import Text
from t2t.planning.familiarity import Familiarity, learn_familiarity, plainest_first
from t2t.planning.knowledge import Knowledge
from t2t.planning.ordering import learn_ordering
from t2t.planning.planner import learn_planner
from t2t.planning.recombination import recombine, with_longer_list
from t2t.planning.spelling import learn_spelling
from t2t.planning.templates import (
    SIGN,
    Template,
    announced,
    is_marker,
    markers,
    plan_of,
    sentences_of,
    table_of,
    with_sound_markup,
)

MANY_PLANS = 2000
TEXTS_TO_LEARN_ORDER = 10_000
SAMPLE = 8000  # rows; more would tell planning's small models little more
MANY_FIELDS, ROWS_TO_SHOW_EVERY_FIELD = 100, 10
WORDS_TO_A_FACT = 12  # texts with more are mostly about something other than their rows
NAMELESS = 0.2  # the share of known values that pose as unknown ones
LENGTHENED = 0.3  # of the recombined lessons
ODD = 0.15  # the share of a small corpus's templates that may be left out
SCARCE = 6  # uses of a marker
RECOMBINED = 0.9  # of the lessons that are added; the rest are repeats


def sample_of(corpus: Corpus) -> Corpus:
    return corpus.select(range(0, len(corpus), max(math.ceil(len(corpus) / SAMPLE), 1)))


def is_open_ended(tables: list[list[Record]]) -> bool:
    """Each kind of row has fields of its own, as infoboxes do. A model that saw only a plan would guess the kind."""
    fields = {field for table in tables for field, _ in table}
    return len(fields) > max(MANY_FIELDS, ROWS_TO_SHOW_EVERY_FIELD * statistics.fmean(map(len, tables)))


def learn(described: Corpus, undescribed: Corpus) -> Knowledge | None:
    """None if the texts follow from their rows too loosely for a plan to help."""
    sample = sample_of(described)
    tables = sample.tables()
    if is_open_ended(tables):
        return None
    texts = [Text(sample.text(example)) for example in range(len(sample))]
    aligner = learn_aligner(tables, texts, sample_of(undescribed).tables())
    facts = list(map(aligner.fields.facts_of, tables))
    readings = list(map(aligner.read, facts, texts))
    mentions = [reading.mentions for reading in readings]
    quoted = sum(mention.stop - mention.start for found in mentions for mention in found)
    if sum(len(text.words) for text in texts) - quoted >= WORDS_TO_A_FACT * sum(map(len, mentions)):
        return None

    knowledge = Knowledge(
        aligner=aligner,
        planner=learn_planner(list(zip(facts, mentions, strict=True)), aligner.fields),
        orderings=[],
        spelling=learn_spelling(list(zip(texts, mentions, strict=True)), aligner.fields),
        agreement=learn_agreement(texts),
        familiarity=Familiarity([], []),
    )
    templates = filter(None, map(functools.partial(_template, knowledge), texts, readings))
    if len(described) >= TEXTS_TO_LEARN_ORDER:
        return knowledge if any(templates) else None
    return _with_guidance(knowledge, _without_oddities(list(templates)))


def _with_guidance(knowledge: Knowledge, templates: list[Template]) -> Knowledge | None:
    """From few texts a model puts awkward facts off to the end, and makes up joins. It needs an order, and runs."""
    if not templates:
        return None
    tokens = list(map(_tokens, templates))
    plans = list(map(plan_of, templates))
    if len(plans) >= MANY_PLANS:
        plans = [plans[index] for index in plainest_first(tokens)[: len(plans) // 2]]
    generator = random.Random(0)
    tokens += [_tokens(longer) for each in templates if (longer := with_longer_list(each, generator)) is not each]
    return replace(knowledge, orderings=[learn_ordering(plans)], familiarity=learn_familiarity(tokens))


def _without_oddities(templates: list[Template]) -> list[Template]:
    """Among few texts, one with a slip or a strange turn would be copied. None goes whose markers are scarce."""
    if len(templates) >= MANY_PLANS:
        return templates
    tokens = list(map(_tokens, templates))
    uses = Counter(token for own in tokens for token in own if is_marker(token))
    dropped = set()
    for index in reversed(plainest_first(tokens)[round((1 - ODD) * len(tokens)) :]):
        own = list(filter(is_marker, tokens[index]))
        if all(uses[marker] > SCARCE for marker in own):
            uses.subtract(own)
            dropped.add(index)
    return [template for index, template in enumerate(templates) if index not in dropped]


def _template(knowledge: Knowledge, text: Text, reading: Reading) -> Template:
    """Without the sentences that are not true to the row. The rest of a text makes no sense without its first."""
    sentences = list(sentences_of(text, reading, knowledge.spelling, knowledge.agreement))
    begins_true = next((is_true for sentence, is_true in sentences if not _is_markup(sentence)), False)
    template = [part for sentence, is_true in sentences if is_true for part in sentence]
    return with_sound_markup(template) if begins_true and plan_of(template) else []


def _is_markup(sentence: Template) -> bool:
    return all(isinstance(part, str) and is_tag(part) for part in sentence)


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
    hints = [
        knowledge.hint(step, not generator or step.manner == "worded" or generator.random() > NAMELESS) for step in plan
    ]
    table = table_of(plan, markers(plan), hints, announcing=bool(knowledge.ordering))
    if knowledge.ordering:
        return Example(table, announced(_tokens(template)))
    as_in_the_row = sorted(range(len(plan)), key=lambda index: plan[index].fact.record)
    return Example([table[index] for index in as_in_the_row], _tokens(template))


def lessons(knowledge: Knowledge, corpus: Corpus) -> Corpus:
    """The corpus as plans and templates."""
    examples = (_example(knowledge, template, None) for template in templates_of(knowledge, corpus))
    return Corpus.from_examples(examples, corpus.pretokenized)


def multiplied_lessons(knowledge: Knowledge, corpus: Corpus, fewest: int, seed: int) -> tuple[Corpus, int]:
    """The same for training, with the number of real ones, which come first. A small corpus grows to `fewest`."""
    generator = random.Random(seed)
    templates: Iterable[Template] = templates_of(knowledge, corpus)
    added: list[Template] = []
    if len(corpus) < fewest and (templates := list(templates)):
        templates = _without_oddities(templates)
        added = recombine(templates, knowledge.aligner.cues, int((fewest - len(templates)) * RECOMBINED), generator)
        added = [with_longer_list(each, generator) if generator.random() < LENGTHENED else each for each in added]
        added += itertools.islice(itertools.cycle(templates), fewest - len(templates) - len(added))
    examples = (_example(knowledge, template, generator) for template in itertools.chain(templates, added))
    taught = Corpus.from_examples(examples, corpus.pretokenized)
    return taught, len(taught) - len(added)


def words_of(real: Corpus, fewest_uses: int, most: int) -> list[str]:
    """Planning's own tokens, and the words of the real lessons, since multiplying makes a slip no commoner."""
    texts = np.repeat(np.arange(len(real)), real.text_lengths) << 32 | real.text_symbols
    tables = np.repeat(np.arange(len(real)), real.table_lengths) << 32 | real.table_symbols
    uses = np.bincount(sorted_set(np.concatenate([texts, tables])) & 0xFFFFFFFF, minlength=len(real.words))
    ranked = [(real.words[symbol], uses[symbol]) for symbol in np.argsort(-uses, kind="stable").tolist()]
    plain = [word for word, count in ranked if count >= fewest_uses and not word.startswith(SIGN)]
    return [word for word, _ in ranked if word.startswith(SIGN)] + plain[:most]
