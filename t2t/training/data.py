"""What a run learns from: its splits, its vocabulary, and the settings that the data decides."""

import logging
import textwrap
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from t2t.config.settings import Settings
from t2t.data.columns import Schema, listed
from t2t.data.corpus import Corpus
from t2t.data.facts import copyable_share, fact_words, quoted_fields
from t2t.data.layout import Layout
from t2t.data.tokens import describe_table, detokenize
from t2t.data.vocabulary import Vocabulary, frequent_fields, frequent_words, in_table_order
from t2t.errors import InputError
from t2t.formats import wikibio
from t2t.formats.files import UTF_8
from t2t.formats.reading import Source
from t2t.inference.engine import Engine
from t2t.inference.folder import Description, Metadata
from t2t.training.forking import map_in_forks
from t2t.training.sizing import settings_for_going_on, settings_for_plans, settings_from_data, settings_from_vocabulary
from t2t.training.splits import Splits, Wording, read_splits, with_validation, without_columns

if TYPE_CHECKING:  # a paper's preset loads nothing of the phrasebook
    from t2t.training.study import Study

log = logging.getLogger(__name__)

FACT_SAMPLE = 100_000
LOSS_SAMPLE = 1000  # validation examples; more would tell little more


class Prepared(NamedTuple):
    """The rows, and all that is learned from them before a network is."""

    splits: Splits
    schema: Schema
    given: dict[str, Any]  # settings
    study: "Study | None"
    wording: Wording | None
    earlier: Description | None
    seconds: float


class Plans(NamedTuple):
    """The splits as plans and their texts, and what was learned with them."""

    train: Corpus
    valid: Corpus | None
    wording: Wording
    study: "Study"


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
        description = Description(self.settings, self.vocabulary, self.metadata)
        if not self.plans:
            return description
        return description._replace(book=self.plans.wording.book, book_text=self.plans.wording.edited)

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
        cut = np.count_nonzero(self.examples.table_lengths > most) if most and self.metadata.has_network else 0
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


def prepare_rows(
    source: Source,
    given: Mapping[str, Any],
    sheet: str | None = None,
    resumed: tuple[Vocabulary, Metadata] | None = None,
    encoding: str = UTF_8,
    earlier: Description | None = None,
    writer: Engine | None = None,
) -> Prepared:
    """`given` holds the settings that a preset or the user chose. The data decides some of the rest.

    `earlier` is that of a model to start from, and `writer` its engine if it has a phrasebook.
    """
    started = time.monotonic()
    settings = Settings().updated(given)
    schema = replace(Schema.of(settings, sheet, encoding), keeps_breaks=not resumed or resumed[1].keeps_breaks)
    if resumed:  # a run goes on reading its rows as it began to
        schema = replace(schema, layout=Layout(**resumed[1].layout))
    splits = read_splits(source, schema)
    plans = settings.planning and _can_plan(settings)
    may_choose = settings.tidying and splits.has_columns and not (settings.columns or schema.layout)
    study = wording = None
    idle = splits.layout.set_aside
    if plans or may_choose:
        from t2t.training.going_on import without_own_texts, wording_for
        from t2t.training.study import Study, fingerprints_of

        if writer:
            written_by_hand = without_own_texts(splits.described, writer)
            splits = replace(splits, described=written_by_hand, train=written_by_hand)
        is_finished = resumed and not resumed[1].has_network  # so it has no checkpoint that would notice
        if resumed and is_finished and set(resumed[1].described) != fingerprints_of(splits.described):
            raise InputError(
                "Cannot resume: the data has changed. To add texts, pass --start-from and another --out. "
                "To replace the model, pass --overwrite."
            )
        study = (Study if earlier else Study.of_enough_rows)(splits, settings.language)
        wording = wording_for(study, splits.described, earlier if plans else None, resumed)
        if may_choose and (idle := study.idle_columns(wording.book if plans else study.said_only)):
            log.info("Set aside:   %s. The texts do not draw on them; --columns chooses otherwise.", listed(idle, 200))
    splits = without_columns(splits, idle)
    longest = settings.max_length or int(np.percentile(splits.train.text_lengths, 99.9) * 1.2) + 5
    given = dict(given) | {"max_length": longest, "text_column": splits.text_column}
    return Prepared(splits, schema, given, study, wording if plans else None, earlier, time.monotonic() - started)


def prepare_data(
    source: Source,
    valid_source: Source | None,
    given: Mapping[str, Any],
    sheet: str | None = None,
    resumed: tuple[Vocabulary, Metadata] | None = None,
    encoding: str = UTF_8,
    earlier: Description | None = None,
    writer: Engine | None = None,
    rows: Prepared | None = None,
) -> TrainingData:
    """For a network. `rows` are those of `prepare_rows`, if it has been called."""
    rows = rows or prepare_rows(source, given, sheet, resumed, encoding, earlier, writer)
    settings = Settings().updated(given)
    kept_from = resumed[1] if resumed else earlier and earlier.metadata
    held_before = kept_from.held_out if kept_from else []
    splits = with_validation(rows.splits, source, valid_source, settings, rows.schema, held_before)
    rows = rows._replace(splits=splits)
    if rows.wording:
        data = _planned(rows, resumed[0] if resumed and resumed[1].has_network else None)
    else:
        data = _unplanned(splits, rows.given, source if isinstance(source, Path) else None)
    if earlier and earlier.metadata.has_network and settings.sized_by_data and not data.keeps_network:
        data.settings = data.settings.updated(settings_for_going_on(data.settings, len(data.examples), rows.given))
    if rows.study and resumed and resumed[1].planning:
        data.was_trimmed = sum(map(len, rows.study.learned.left_out.values())) >= len(splits.described)
    data.metadata = _metadata(rows)
    return data


def data_without_network(rows: Prepared) -> TrainingData:
    assert rows.study and rows.wording
    train, settings = rows.splits.train, Settings().updated(rows.given)
    vocabulary = Vocabulary([], _fields(rows, settings), [], [], train.pretokenized)
    plans = Plans(train, None, rows.wording, rows.study)
    return TrainingData(train, None, vocabulary, settings, plans, replace(_metadata(rows), has_network=False))


def _metadata(rows: Prepared) -> Metadata:
    metadata = Metadata(asdict(rows.splits.layout), rows.splits.held_out, None, rows.schema.keeps_breaks)
    if not rows.wording:
        return metadata
    from t2t.training.study import fingerprints_of

    described = sorted(fingerprints_of(rows.splits.described))
    metadata = replace(metadata, replayed=dict(Counter(rows.study.replayed if rows.study else ())))
    return replace(metadata, phrasebook=rows.wording.learned, described=described, teachers=rows.wording.sources)


def _fields(rows: Prepared, settings: Settings) -> list[str]:
    from t2t.phrasebook.writing.grammar import Grammar

    assert rows.wording
    book, splits = rows.wording.book, rows.splits
    # A column that no described row fills is known too, so that `generate` does not take it for a new one.
    columns = [name for name in splits.described.fields if name not in splits.layout.set_aside]
    read = list(dict.fromkeys([*frequent_fields(splits.described, settings.max_fields), *columns]))
    fields = dict.fromkeys([*read[: settings.max_fields], *book.fields, *Grammar(book).fields])
    inherited = rows.earlier.vocabulary.fields if rows.earlier and rows.wording.is_inherited else []
    return list(dict.fromkeys([*inherited, *in_table_order(list(fields), splits.train)]))


def _planned(rows: Prepared, resumed: Vocabulary | None) -> TrainingData:
    from t2t.phrasebook.learning.examples import examples_of, words_of
    from t2t.phrasebook.writing.grammar import Grammar
    from t2t.phrasebook.writing.planner import Planner

    splits, _, given, study, wording, earlier, _ = rows
    assert study and wording
    settings = Settings().updated(given)
    has_network = earlier and earlier.metadata.has_network
    keeps_network = bool(wording.is_inherited and has_network) and not {"epochs", "max_steps"} & given.keys()
    planner = Planner(Grammar(wording.book, pretokenized=splits.train.pretokenized))
    examples = examples_of(splits.train, study.learned.reader, planner, map_in_forks)
    repeated = examples.select(np.arange(max(len(examples), settings.fewest_examples)) % len(examples))
    sizes = settings_for_plans(repeated, len(examples), given) if settings.sized_by_data else {}
    settings = settings.updated(sizes | given)
    valid = examples_of(splits.valid.sample(LOSS_SAMPLE), study.learned.reader, planner) if splits.valid else None
    words = words_of(examples.sample(FACT_SAMPLE), settings.min_tables, settings.max_words)
    if earlier and keeps_network:
        words = earlier.vocabulary.words
        settings = settings.updated({"tune_search": False, "no_repeat": earlier.settings.no_repeat})
    vocabulary = resumed or Vocabulary(words, _fields(rows, settings), [], [], splits.train.pretokenized)
    return TrainingData(
        splits.train,
        splits.valid,
        vocabulary,
        _sized_by_vocabulary(settings, vocabulary, given),
        Plans(repeated, valid, wording, study),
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
