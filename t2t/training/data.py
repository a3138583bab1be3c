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
from t2t.data.tokens import describe_table, detokenize
from t2t.data.vocabulary import Vocabulary, frequent_fields, frequent_words, in_table_order
from t2t.errors import InputError
from t2t.formats import wikibio
from t2t.formats.files import UTF_8
from t2t.formats.reading import Source
from t2t.planning import teaching
from t2t.planning.grounding import learn_grounding
from t2t.planning.knowledge import Knowledge
from t2t.planning.templates import SIGN
from t2t.training.sizing import settings_for_going_on, settings_for_plans, settings_from_data, settings_from_vocabulary
from t2t.training.splits import Splits, read_splits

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
        most = self.settings.max_table_tokens
        cut = np.count_nonzero(self.examples.table_lengths > most) if most else 0
        lines = {
            "Examples": f"{len(train)} to train on, {len(self.valid or ())} to validate on",
            "Text column": f"{column}, as HTML" if self.vocabulary.layout.get("is_html") else column,
            "Fields": f"{len(fields)}: {', '.join(fields[:100])}",
            "A table": describe_table(train.table(0)),
            "Its text": detokenize(train.text(0)),
            "Copyable": f"{share:.0%} of the texts' tokens are in their own table",
            "Cut": f"{cut} tables, to --max-table-tokens {most}" if cut else "no table",
        }
        return "\n".join(f"{name + ':':13}{textwrap.shorten(text, 300)}" for name, text in lines.items() if text)


def prepare_data(
    source: Source,
    valid_source: Source | None,
    given: Mapping[str, Any],
    sheet: str | None = None,
    resumed: Vocabulary | None = None,
    encoding: str = UTF_8,
    earlier: Vocabulary | None = None,
) -> TrainingData:
    """`given` holds the settings that a preset or the user chose. The data decides some of the rest.

    A resumed run keeps what planning had learned, which another processor might round differently.
    `earlier` is that of a model to start from.
    """
    settings = Settings().updated(given)
    kept_from = resumed or earlier
    schema = Schema.of(settings, sheet, encoding)
    splits = read_splits(source, valid_source, settings, schema, kept_from.held_out if kept_from else [])
    longest = settings.max_length or int(np.percentile(splits.train.text_lengths, 99.9) * 1.2) + 5
    given = dict(given) | {"max_length": longest, "text_column": splits.text_column}
    if resumed and resumed.planning and settings.planning:
        knowledge: Knowledge | None = Knowledge.from_json(resumed.planning).before_rehearsal()
    else:
        knowledge = _learn_planning(settings, splits)
    if knowledge:
        data = _planned(splits, knowledge, given, resumed)
    else:
        data = _unplanned(splits, given, source if isinstance(source, Path) else None)
    if earlier and settings.sized_by_data:
        data.settings = data.settings.updated(settings_for_going_on(data.settings, len(data.examples), given))
    data.vocabulary = replace(data.vocabulary, layout=asdict(splits.layout), held_out=splits.held_out)
    return data


def _planned(splits: Splits, knowledge: Knowledge, given: dict[str, Any], resumed: Vocabulary | None) -> TrainingData:
    settings = Settings().updated(given)
    taught, real = teaching.multiplied_lessons(knowledge, splits.train, settings.fewest_examples, settings.seed)
    if not real:
        raise InputError("No text fits what the resumed run learned. Use the same data, or --overwrite.")
    sizes = settings_for_plans(taught, real, given) if settings.sized_by_data else {}
    settings = settings.updated(sizes | given)
    plans = Plans(
        train=taught,
        valid=teaching.lessons(knowledge, splits.valid) if splits.valid else None,
        real=taught.select(range(min(real, FACT_SAMPLE))),
        undescribed_fields=frequent_fields(splits.undescribed, settings.max_fields),
    )
    if resumed and resumed.planning:
        vocabulary = replace(resumed, planning=knowledge.as_json())
    else:
        vocabulary = _vocabulary_for_plans(knowledge, plans, splits.train, settings)
    settings = _sized_by_vocabulary(settings, vocabulary, given)
    return TrainingData(splits.train, splits.valid, vocabulary, settings, plans)


def _unplanned(splits: Splits, given: dict[str, Any], path: Path | None) -> TrainingData:
    settings = Settings().updated(given)
    sizes = settings_from_data(splits.train, given) if settings.sized_by_data else {}
    if given.get("grounded", settings.planning and _can_plan(settings)):
        sizes |= {"grounded": True, "beam": GROUNDED_BEAM}
    settings = settings.updated(sizes | given | {"planning": False})
    vocabulary = _vocabulary(splits.train, settings, path)
    sample = teaching.sample_of(splits.train)
    if settings.grounded:
        vocabulary = replace(vocabulary, grounding=asdict(learn_grounding(sample, vocabulary)))
    if splits.study.doubts:
        vocabulary = replace(vocabulary, facts=splits.study.support.claims(vocabulary.words, sample.tables()))
    return TrainingData(splits.train, splits.valid, vocabulary, _sized_by_vocabulary(settings, vocabulary, given))


def _sized_by_vocabulary(settings: Settings, vocabulary: Vocabulary, given: Mapping[str, Any]) -> Settings:
    sizes = settings_from_vocabulary(vocabulary) if settings.sized_by_data else {}
    return settings.updated({name: value for name, value in sizes.items() if name not in given})


def _can_plan(settings: Settings) -> bool:
    return settings.copying and settings.shuffle_records is None and settings.fields != "labelling"


def _learn_planning(settings: Settings, splits: Splits) -> Knowledge | None:
    if not settings.planning:
        return None
    if not _can_plan(settings):
        log.info("Planning is off, since it needs --copying, and neither --shuffle-records nor a labeller.")
        return None
    knowledge = None if splits.study.doubts else teaching.learn(splits.train, splits.undescribed)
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
