"""What a run learns from: its splits, its vocabulary, and the settings that the data decides."""

import logging
import textwrap
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from t2t.config.settings import Settings
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus
from t2t.data.facts import copyable_share, fact_words, quoted_fields
from t2t.data.splits import hold_out, usable
from t2t.data.tokens import describe_table, detokenize
from t2t.data.vocabulary import Vocabulary, frequent_fields, frequent_words, in_table_order
from t2t.errors import InputError
from t2t.formats import wikibio
from t2t.formats.files import UTF_8
from t2t.formats.folders import find_split, require_split
from t2t.formats.reading import Source
from t2t.planning import teaching
from t2t.planning.grounding import learn_grounding
from t2t.planning.knowledge import Knowledge
from t2t.planning.templates import SIGN
from t2t.training.cache import read_cached
from t2t.training.sizing import settings_for_plans, settings_from_data, settings_from_vocabulary

log = logging.getLogger(__name__)

FACT_SAMPLE = 100_000
GROUNDED_BEAM = 10


class Plans(NamedTuple):
    """The splits as plans and templates."""

    train: Corpus
    valid: Corpus | None
    real: Corpus  # some of `train`, without those that were multiplied
    undescribed_fields: list[str]  # those that the rows without a text fill


@dataclass
class TrainingData:
    train: Corpus
    valid: Corpus | None
    vocabulary: Vocabulary
    settings: Settings
    plans: Plans | None = None

    @property
    def examples(self) -> Corpus:
        """What the model is trained on."""
        return self.plans.train if self.plans else self.train

    @cached_property
    def fingerprint(self) -> str:
        return self.train.fingerprint() + (self.valid.fingerprint() if self.valid else "")

    def describe(self) -> str:
        """What was understood, so that a wrong column shows before any time is spent."""
        train = self.train
        fields = self.vocabulary.fields
        column = self.settings.text_column
        share = copyable_share(train.select(np.arange(0, len(train), 1 + len(train) // 5000)))
        lines = {
            "Examples": f"{len(train)} to train on, {len(self.valid or ())} to validate on",
            "Text column": column,
            "Fields": f"{len(fields)}: {', '.join(fields[:100])}",
            "A table": describe_table(train.table(0)),
            "Its text": detokenize(train.text(0)),
            "Copyable": f"{share:.0%} of the texts' tokens are in their own table",
        }
        return "\n".join(f"{name + ':':13}{textwrap.shorten(text, 300)}" for name, text in lines.items() if text)


def prepare_data(
    source: Source,
    valid_source: Source | None,
    given: Mapping[str, Any],
    sheet: str | None = None,
    resumed: Vocabulary | None = None,
    encoding: str = UTF_8,
) -> TrainingData:
    """`given` holds the settings that a preset or the user chose. The data decides some of the rest.

    A resumed run keeps what planning had learned, which another processor might round differently.
    """
    settings = Settings().updated(given)
    path = source if isinstance(source, Path) else None
    source = require_split(path, "train") if path else source
    name = source if path else "The data"
    schema = Schema.of(settings, sheet, encoding)
    train, text_column = read_cached(source, schema)
    undescribed = train.select(np.flatnonzero((train.text_lengths == 0) & (train.table_lengths > 0)))
    train = usable(train, name)
    valid = None

    if valid_source is None and path:
        valid_source = find_split(path, "valid")
    if settings.validate_every != 0 and valid_source is None:
        train, valid = hold_out(train, name)
    elif settings.validate_every != 0 and valid_source is not None:
        valid_name = valid_source if isinstance(valid_source, Path) else "The validation data"
        valid_source = require_split(valid_source, "valid") if isinstance(valid_source, Path) else valid_source
        schema = replace(
            schema,
            text_column=text_column,
            fields=in_table_order(train.fields, train),
            reads_unseen=settings.field_names,
            pretokenized=train.pretokenized,
        )
        valid = usable(read_cached(valid_source, schema)[0], valid_name)

    longest = settings.max_length or int(np.percentile(train.text_lengths, 99.9) * 1.2) + 5
    given = dict(given) | {"max_length": longest, "text_column": text_column}
    if resumed and resumed.planning and settings.planning:
        knowledge: Knowledge | None = Knowledge.from_json(resumed.planning)
    else:
        knowledge = _learn_planning(settings, train, undescribed)
    if knowledge:
        taught, real = teaching.multiplied_lessons(knowledge, train, settings.fewest_examples, settings.seed)
        if not real:
            raise InputError(f"No text of {name} fits what the resumed run learned. Use the same data, or --overwrite.")
        sizes = settings_for_plans(taught, real, given) if settings.sized_by_data else {}
        settings = settings.updated(sizes | given)
        plans = Plans(
            train=taught,
            valid=teaching.lessons(knowledge, valid) if valid else None,
            real=taught.select(range(min(real, FACT_SAMPLE))),
            undescribed_fields=frequent_fields(undescribed, settings.max_fields),
        )
        vocabulary = (
            resumed if resumed and resumed.planning else _vocabulary_for_plans(knowledge, plans, train, settings)
        )
        return TrainingData(train, valid, vocabulary, _sized_by_vocabulary(settings, vocabulary, given), plans)
    sizes = settings_from_data(train, given) if settings.sized_by_data else {}
    if given.get("grounded", settings.planning and _can_plan(settings)):
        sizes |= {"grounded": True, "beam": GROUNDED_BEAM}
    settings = settings.updated(sizes | given | {"planning": False})
    vocabulary = _vocabulary(train, settings, path)
    if settings.grounded:
        vocabulary = replace(vocabulary, grounding=asdict(learn_grounding(teaching.sample_of(train), vocabulary)))
    return TrainingData(train, valid, vocabulary, _sized_by_vocabulary(settings, vocabulary, given))


def _sized_by_vocabulary(settings: Settings, vocabulary: Vocabulary, given: Mapping[str, Any]) -> Settings:
    sizes = settings_from_vocabulary(vocabulary) if settings.sized_by_data else {}
    return settings.updated({name: value for name, value in sizes.items() if name not in given})


def _can_plan(settings: Settings) -> bool:
    return settings.copying and settings.shuffle_records is None and settings.fields != "labelling"


def _learn_planning(settings: Settings, train: Corpus, undescribed: Corpus) -> Knowledge | None:
    if not settings.planning:
        return None
    if not _can_plan(settings):
        log.info("Planning is off, since it needs --copying, and neither --shuffle-records nor a labeller.")
        return None
    knowledge = teaching.learn(train, undescribed)
    if not knowledge:
        log.warning("Planning is off, since the texts are open-ended or say little of their rows. Read every text.")
    return knowledge


def _vocabulary_for_plans(knowledge: Knowledge, plans: Plans, train: Corpus, settings: Settings) -> Vocabulary:
    words = teaching.words_of(plans.real, settings.min_tables, settings.max_words)
    fields = in_table_order(frequent_fields(train, settings.max_fields), train)
    return Vocabulary(words, fields, _facts(train, words), [], train.pretokenized, knowledge.as_json())


def _facts(train: Corpus, words: list[str]) -> list[str]:
    sample = train.select(np.arange(0, len(train), 1 + len(train) // FACT_SAMPLE))
    return fact_words(sample, [word for word in words if not word.startswith(SIGN)])


def _vocabulary(train: Corpus, settings: Settings, source: Path | None) -> Vocabulary:
    def listed(name: str, most: int) -> list[str]:
        if not (settings.vocabulary_files and source and train.pretokenized):
            return []
        path = (source if source.is_dir() else source.parent) / name
        return wikibio.read_vocabulary(path)[:most] if path.is_file() else []

    words = listed("word_vocab.txt", settings.max_words) or frequent_words(
        train, settings.max_words, settings.min_tables
    )
    fields = listed("field_vocab.txt", settings.max_fields) or frequent_fields(train, settings.max_fields)
    facts = _facts(train, words)
    quoted = [field for field in quoted_fields(train, set(words) - set(facts)) if field in fields]
    return Vocabulary(words, in_table_order(fields, train), facts, quoted, train.pretokenized)
