"""What a run learns from: its splits, its vocabulary, and the settings that the data decides."""

import logging
import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from t2t.config.settings import Settings
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus
from t2t.data.facts import copyable_share, fact_words, quoted_fields
from t2t.data.layout import Layout
from t2t.data.tokens import describe_table, detokenize
from t2t.data.vocabulary import Vocabulary, frequent_fields, frequent_words, in_table_order
from t2t.formats import wikibio
from t2t.formats.files import UTF_8
from t2t.formats.reading import Source
from t2t.inference.engine import Engine
from t2t.inference.folder import Description, Metadata
from t2t.planning.examples import examples_of, words_of
from t2t.planning.learning import fingerprint_of, learn_phrasebook, sample_of
from t2t.planning.phrasebook import Phrasebook
from t2t.planning.phrasebook_file import as_toml
from t2t.training.going_on import phrasebooks_from
from t2t.training.sizing import settings_for_going_on, settings_for_plans, settings_from_data, settings_from_vocabulary
from t2t.training.splits import Splits, read_splits

log = logging.getLogger(__name__)

FACT_SAMPLE = 100_000


class Plans(NamedTuple):
    """The splits as plans and templates, and what was learned with them."""

    train: Corpus
    valid: Corpus | None
    book: Phrasebook
    left_out: Counter[str]  # wording that no column explains
    undescribed: Corpus
    learned: Phrasebook  # without a user's edits
    teachers: dict[str, list[int]]


@dataclass
class TrainingData:
    train: Corpus
    valid: Corpus | None
    vocabulary: Vocabulary
    settings: Settings
    plans: Plans | None = None
    metadata: Metadata = field(default_factory=Metadata)
    was_trimmed: bool = False  # format 2 cut unsupported sentences out of such texts, and so their fingerprint differs
    keeps_network: bool = False  # that of the model which it starts from

    @property
    def description(self) -> Description:
        return Description(self.settings, self.vocabulary, self.metadata, self.plans.book if self.plans else None)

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
            "Text column": f"{column}, as HTML" if self.metadata.layout.get("is_html") else column,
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
    resumed: tuple[Vocabulary, Metadata] | None = None,
    encoding: str = UTF_8,
    earlier: Description | None = None,
    writer: Engine | None = None,
) -> TrainingData:
    """`given` holds the settings that a preset or the user chose. The data decides some of the rest.

    `earlier` is that of a model to start from, and `writer` its engine if it has a phrasebook.
    """
    settings = Settings().updated(given)
    kept_from = resumed[1] if resumed else earlier and earlier.metadata
    schema = replace(Schema.of(settings, sheet, encoding), keeps_breaks=not resumed or resumed[1].keeps_breaks)
    if resumed:  # a run goes on reading its rows as it began to
        schema = replace(schema, layout=Layout(**resumed[1].layout))
    splits = read_splits(source, valid_source, settings, schema, kept_from.held_out if kept_from else [], writer)
    longest = settings.max_length or int(np.percentile(splits.train.text_lengths, 99.9) * 1.2) + 5
    given = dict(given) | {"max_length": longest, "text_column": splits.text_column}
    if settings.planning and _can_plan(settings):
        data = _planned(splits, given, resumed[0] if resumed else None, earlier)
    else:
        data = _unplanned(splits, given, source if isinstance(source, Path) else None)
    if earlier and settings.sized_by_data and not data.keeps_network:
        data.settings = data.settings.updated(settings_for_going_on(data.settings, len(data.examples), given))
    if data.plans and resumed and resumed[1].planning:
        data.was_trimmed = data.plans.left_out.total() >= len(splits.described)
    data.metadata = Metadata(asdict(splits.layout), splits.held_out, None, schema.keeps_breaks)
    if plans := data.plans:
        described = sorted(_fingerprints(splits.described))
        data.metadata = replace(
            data.metadata, phrasebook=as_toml(plans.learned), described=described, teachers=plans.teachers
        )
    return data


def _fingerprints(corpus: Corpus) -> set[int]:
    return {fingerprint_of(corpus.text(example)) for example in range(len(corpus))}


def _planned(
    splits: Splits, given: dict[str, Any], resumed: Vocabulary | None, earlier: Description | None
) -> TrainingData:
    settings = Settings().updated(given)
    learned = learn_phrasebook(splits.described, splits.undescribed, settings.language)
    books = earlier and phrasebooks_from(earlier, learned, _fingerprints(splits.described))
    book, as_learned = books or (learned.book, learned.book)
    teachers = (earlier.metadata.teachers if earlier and books else {}) | learned.teachers
    keeps_network = bool(books) and not {"epochs", "max_steps"} & given.keys()
    learned = learned._replace(book=book)
    examples = examples_of(learned, splits.train)
    repeated = examples.select(np.arange(max(len(examples), settings.fewest_examples)) % len(examples))
    sizes = settings_for_plans(repeated, len(examples), given) if settings.sized_by_data else {}
    settings = settings.updated(sizes | given)
    valid = examples_of(learned, splits.valid) if splits.valid else None
    plans = Plans(repeated, valid, book, learned.left_out, splits.undescribed, as_learned, teachers)
    words = words_of(sample_of(examples, FACT_SAMPLE), settings.min_tables, settings.max_words)
    fields = list(dict.fromkeys([*frequent_fields(splits.described, settings.max_fields), *learned.book.fields]))
    fields = in_table_order(fields, splits.train)
    if earlier and books:
        fields = list(dict.fromkeys([*earlier.vocabulary.fields, *fields]))
    if earlier and keeps_network:
        words = earlier.vocabulary.words
        settings = settings.updated({"tune_search": False, "no_repeat": earlier.settings.no_repeat})
    vocabulary = resumed or Vocabulary(words, fields, [], [], splits.train.pretokenized)
    return TrainingData(
        splits.train,
        splits.valid,
        vocabulary,
        _sized_by_vocabulary(settings, vocabulary, given),
        plans,
        keeps_network=keeps_network,
    )


def _unplanned(splits: Splits, given: dict[str, Any], path: Path | None) -> TrainingData:
    settings = Settings().updated(given)
    if settings.planning:
        log.info("Planning is off, since it needs --copying, and neither --shuffle-records nor a labeller.")
    sizes = settings_from_data(splits.train, given) if settings.sized_by_data else {}
    settings = settings.updated(sizes | given | {"planning": False})
    vocabulary = _vocabulary(splits.train, settings, path)
    return TrainingData(splits.train, splits.valid, vocabulary, _sized_by_vocabulary(settings, vocabulary, given))


def _sized_by_vocabulary(settings: Settings, vocabulary: Vocabulary, given: Mapping[str, Any]) -> Settings:
    sizes = settings_from_vocabulary(vocabulary) if settings.sized_by_data and not settings.label_smoothing else {}
    return settings.updated({name: value for name, value in sizes.items() if name not in given})


def _can_plan(settings: Settings) -> bool:
    return settings.copying and settings.shuffle_records is None and not settings.has_labeller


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
    facts = fact_words(train.select(np.arange(0, len(train), 1 + len(train) // FACT_SAMPLE)), words)
    quoted = [name for name in quoted_fields(train, set(words) - set(facts)) if name in fields]
    return Vocabulary(words, in_table_order(fields, train), facts, quoted, train.pretokenized)
