"""A model made ready to write. The runtime and PyTorch differ only in where its arithmetic is done."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from t2t.config.settings import Settings
from t2t.data.arrays import Batcher, TableArrays, extended_ids, similar_length_batches
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus, Record
from t2t.data.layout import Layout
from t2t.data.vocabulary import Vocabulary
from t2t.formats.files import UTF_8
from t2t.inference.search import Hypothesis, Search
from t2t.planning.faithfulness import FactChecker
from t2t.planning.grounding import Grounds
from t2t.planning.knowledge import Knowledge
from t2t.planning.permissions import Permissions

MOST_ROWS = 4096  # hypotheses in a batch, so that a wide beam takes no more memory than a narrow one
ROOM_FOR_A_MARKER = 4  # tokens, for a plan that is longer than any in training

Named = dict[str, Any]  # what goes into C++ and comes out of it; csrc/runtime/arguments.h reads the keys


class Found(NamedTuple):
    example: int
    table: list[Record]  # as the model read it, but not cut
    hypotheses: list[Hypothesis]  # best first


class Guide(NamedTuple):
    """Makes the search follow a plan."""

    forbidden: bytes  # a bit for each word
    widths: list[int]  # for each token of the table, those that it stands for if it is a marker, or else -1


class Engine(ABC):
    """One engine can serve several threads, be pickled, and work in a forked child."""

    follows_weights = False  # whether it reads a model's weights where they lie, and so sees them change

    def __init__(self, settings: Settings, vocabulary: Vocabulary, copies: bool) -> None:
        self.settings = settings
        self.vocabulary = vocabulary
        self.copies = copies
        self.layout = Layout(**vocabulary.layout)
        self.checker = FactChecker(vocabulary)
        self._is_quoted = np.zeros(vocabulary.field_count, bool)
        self.knowledge = Knowledge.from_json(vocabulary.planning) if vocabulary.planning else None
        self.grounds = Grounds(vocabulary.grounding, vocabulary) if vocabulary.grounding else None
        if settings.copying:
            self._is_quoted[vocabulary.field_ids(vocabulary.quoted_fields)] = True

    @cached_property
    def permissions(self) -> Permissions:
        assert self.knowledge
        return Permissions(self.knowledge, self.vocabulary)

    @cached_property
    def _familiar_runs(self) -> Named | None:
        return self.knowledge.familiarity.trie(self.vocabulary) if self.knowledge else None

    def close(self) -> None:  # noqa: B027
        """Free what it holds on a GPU. It can still write, more slowly."""

    def schema(
        self, sheet: str | None = None, text_column: str | None = None, encoding: str = UTF_8, requires: bool = False
    ) -> Schema:
        """How this model's input files are read. A user who `requires` fields may mean some that were set aside."""
        return replace(
            Schema.of(self.settings, sheet, encoding),
            text_column=text_column or self.settings.text_column,
            fields=self.vocabulary.fields,
            reads_unseen=self.settings.field_names,
            pretokenized=self.vocabulary.pretokenized,
            plans=self.settings.planning,
            layout=self.layout,
            reads_set_aside=requires,
        )

    def batcher(self, corpus: Corpus) -> Batcher:
        return Batcher(corpus, self.vocabulary, self.settings)

    def search(self, batcher: Batcher, search: Search, guides: Sequence[Guide] = ()) -> Iterator[Found]:
        """Each example that has a table, in no set order."""
        filled = np.flatnonzero(batcher.table_lengths)
        for batch in similar_length_batches(batcher.table_lengths[filled], self.tables_per_call(search)):
            part = batcher.corpus.select(filled[batch])
            records = part.tables()
            tables = batcher.tables(part)
            forbidden: np.ndarray | None
            if guides:
                own = [guides[example] for example in filled[batch]]
                tables.marker_widths = np.array([width for guide in own for width in guide.widths[: batcher.cut]])
                forbidden = np.frombuffer(bytearray().join(guide.forbidden for guide in own), np.uint8)
            else:
                forbidden = self._forbidden(records, search)
            found = self.search_tables(tables, self.rules(search, forbidden), search)
            for example, table, hypotheses in zip(filled[batch].tolist(), records, found, strict=True):
                yield Found(example, table, [Hypothesis(**hypothesis) for hypothesis in hypotheses])

    def _forbidden(self, tables: list[list[Record]], search: Search) -> np.ndarray | None:
        masks = [self.checker.forbidden(tables)] if search.faithful else []
        if search.grounded and self.grounds:
            masks.append(self.grounds.forbidden(tables))
        return np.bitwise_or.reduce(masks) if masks else None

    def tables_per_call(self, search: Search) -> int:
        return min(search.batch_size, max(MOST_ROWS // search.beam, 1))

    def rules(self, search: Search, forbidden: np.ndarray | None = None) -> Named:
        return {
            "beam": search.beam,
            "n_best": search.n_best,
            "min_length": search.min_length,
            "max_length": search.max_length,
            "room_for_a_marker": 0 if search.has_own_lengths else ROOM_FOR_A_MARKER,
            "length_penalty": search.length_penalty,
            "no_repeat": self.settings.no_repeat or 0,
            "words": self.vocabulary.word_count,
            "copying": self.copies,
            "any_order": bool(self.knowledge and not self.knowledge.ordering),
            "forbidden": forbidden,
            "familiarity": self._familiar_runs if search.familiar else None,
            "roles": None,
        } | (self.grounds.rules(search.faithful) if search.grounded and self.grounds else {})

    def named(self, tables: TableArrays) -> Named:
        ids = tables.words
        if self.copies:
            ids = extended_ids(tables.words, tables.symbols, tables.token_offsets, self.vocabulary.word_count)
        widths = np.full(len(ids), -1) if tables.marker_widths is None else tables.marker_widths
        return vars(tables) | {"ids": ids, "quoted": self._is_quoted[tables.fields], "marker_widths": widths}

    @abstractmethod
    def search_tables(self, tables: TableArrays, rules: Named, search: Search) -> list[list[Named]]:
        """Each table's hypotheses, best first."""

    @abstractmethod
    def heat_maps(self, table: TableArrays, text: list[int]) -> dict[str, np.ndarray]:
        """The attentions behind a text by name, as `[text tokens, table tokens]`. The model uses the last."""

    @abstractmethod
    def label_scores(self, tables: TableArrays) -> np.ndarray:
        """Paper 2's labeller on each record: `[records, fields]`."""

    @abstractmethod
    def weight(self, name: str) -> np.ndarray: ...

    @abstractmethod
    def module(self) -> Any:
        """The PyTorch model."""

    @abstractmethod
    def describe(self) -> str:
        """The back end, the precision and the device."""
