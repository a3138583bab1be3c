"""Learning the described rows' phrasebook, and whether a network could add to it."""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property

from t2t.data.corpus import Corpus
from t2t.data.exports import PLATFORMS, Platform
from t2t.data.tokens import detokenize, fingerprint_of
from t2t.phrasebook.book import Phrasebook
from t2t.phrasebook.language import language_of
from t2t.phrasebook.learning.identification import identify_language
from t2t.phrasebook.learning.learner import Learned, learn
from t2t.phrasebook.learning.replay import Verdict, forecast, replay
from t2t.phrasebook.values import Row
from t2t.phrasebook.writing.grammar import Grammar
from t2t.training.splits import Splits

SAMPLE = 8000  # rows; more would add only rare wording
FIRST_SAMPLE = 4000  # which takes under half the time
REPLAYED = 1000  # of them
LEFT_OUT = 400  # texts outside the sample, on which its phrasebook is tried
SOURCES = 3  # texts that are remembered for a line
FEWEST_FOR_A_NETWORK = 200  # texts. From 100 it chooses no better than counts do, and from 300 it does.


def fingerprints_of(corpus: Corpus) -> set[int]:
    return {fingerprint_of(corpus.text(example)) for example in range(len(corpus))}


def rows_of(corpus: Corpus) -> list[Row]:
    return [{name: tuple(tokens) for name, tokens in table} for table in corpus.tables()]


def texts_of(corpus: Corpus) -> list[str]:
    return [detokenize(corpus.text(example)) for example in range(len(corpus))]


class Study:
    def __init__(self, splits: Splits, language: str | None = None, most: int = SAMPLE) -> None:
        self.described = splits.described
        self.sample = splits.described.sample(most)
        self.undescribed = splits.undescribed
        self.rows = rows_of(self.sample)
        self.texts = texts_of(self.sample)
        self.language = language_of(language or identify_language(self.rows, self.texts), self.sample.pretokenized)
        self._others = rows_of(splits.undescribed.sample(SAMPLE))
        self._private = list(filter(PLATFORMS.get(splits.layout.platform, Platform()).is_private, self.sample.fields))
        self.learned = self._learn(self.rows, self.texts)

    @classmethod
    def of_enough_rows(cls, splits: Splits, language: str | None = None) -> "Study":
        """Further texts may show further rules. But where writers paraphrase, they add only rarer paraphrases."""
        first = cls(splits, language, FIRST_SAMPLE)
        if len(first.sample) == len(splits.described) or (first.network_helps and not first.forecast["held back"]):
            return first
        return cls(splits, first.language.code)

    def _learn(self, rows: list[Row], texts: list[str]) -> Learned:
        columns = [name for name in self.sample.fields if name not in self._private]
        return learn(rows, texts, self.language, self._others, columns)

    @property
    def said_only(self) -> Phrasebook:
        """Without the fields that only hold rows back, which free writing does not do."""
        book = self.learned.book
        return replace(book, fields={name: field for name, field in book.fields.items() if field.percent}, doubts=[])

    def idle_columns(self, book: Phrasebook) -> list[str]:
        """Those on which no text depends. Where each kind of row has fields of its own, a sample shows too few."""
        used = {*Grammar(book).fields, *book.fields}
        is_known = any(map(used.intersection, self.rows)) and not self.learned.reader.is_open_ended
        return [name for name in self.sample.fields if name not in used] if is_known else []

    @cached_property
    def sources(self) -> dict[str, list[int]]:
        """For each line, the fingerprints of some texts that have it."""
        rows = {line.text: dict.fromkeys(self.learned.sources.get(line.text, ())) for line in self.learned.book.lines()}
        return {
            text: [fingerprint_of(self.sample.text(at)) for at in list(own)[:SOURCES]] for text, own in rows.items()
        }

    @cached_property
    def replayed(self) -> list[Verdict]:
        return replay(self.learned.book, self.rows[:REPLAYED], self.texts[:REPLAYED], self.language.pretokenized)

    @cached_property
    def forecast(self) -> Counter[Verdict]:
        """Of texts that the sample left out. If it left out none, each part of it is left out in turn."""
        pretokenized = self.language.pretokenized
        if len(self.sample) == len(self.described):
            return forecast(lambda *given: self._learn(*given).book, self.rows, self.texts, pretokenized)
        stride = math.ceil(len(self.described) / len(self.sample))
        others = self.described.select(range(stride // 2, len(self.described), stride)).sample(LEFT_OUT)
        return Counter(replay(self.learned.book, rows_of(others), texts_of(others), pretokenized))

    @property
    def network_helps(self) -> bool:
        """Whether there are texts enough, and counts miss the writer's own choice of paraphrase in many."""
        if len(self.rows) < FEWEST_FOR_A_NETWORK:
            return False
        verdicts = Counter(self.replayed)
        return verdicts["paraphrase"] + verdicts["differs"] > verdicts["same"] + verdicts["shorter"]
