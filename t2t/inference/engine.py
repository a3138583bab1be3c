"""A model made ready to write. The runtime and PyTorch differ only in where its arithmetic is done."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from t2t.data.arrays import Batcher, TableArrays, extended_ids, similar_length_batches
from t2t.data.columns import Schema
from t2t.data.corpus import Corpus, Record
from t2t.data.faithfulness import FactChecker
from t2t.data.layout import Layout
from t2t.formats.files import UTF_8
from t2t.inference.folder import Description
from t2t.inference.search import Hypothesis, Search

if TYPE_CHECKING:
    from t2t.phrasebook.writing.grammar import Grammar

MOST_ROWS = 4096  # hypotheses in a batch, so that a wide beam takes no more memory than a narrow one

Named = dict[str, Any]  # what goes into C++ and comes out of it; csrc/runtime/arguments.h reads the keys
RulesFor = Callable[[list[int]], Named]  # further rules for the search of these examples


class Found(NamedTuple):
    example: int
    table: list[Record]  # as the model read it, but not cut
    hypotheses: list[Hypothesis]  # best first


def _grammar_of(description: Description) -> "Grammar":
    """Imported here, so that a paper's preset loads nothing of the phrasebook."""
    from t2t.phrasebook.writing.grammar import COUNTS_ALONE, COUNTS_WEIGHT, Grammar

    _, vocabulary, metadata, book, _ = description
    assert book
    # A network of format 2 learned other plans.
    weight = COUNTS_ALONE if metadata.planning else COUNTS_WEIGHT if metadata.has_network else None
    return Grammar(book, description.learned_phrasebook(), vocabulary.pretokenized, weight)


class Engine(ABC):
    """One engine can serve several threads, be pickled, and work in a forked child."""

    def __init__(self, description: Description, copies: bool) -> None:
        self.description = description
        self.settings, self.vocabulary, metadata, book, _ = description
        self.copies = copies
        self.layout = Layout(**metadata.layout)
        if book and self.settings.tidying:  # also of an earlier format, since a placeholder would be a wrong fact
            self.layout = replace(self.layout, reads_exports=True)
        self.checker = FactChecker(self.vocabulary)
        self.has_network = metadata.has_network
        self.grammar = _grammar_of(description) if book else None
        self._is_quoted = np.zeros(self.vocabulary.field_count, bool)
        if self.settings.copying:
            self._is_quoted[self.vocabulary.field_ids(self.vocabulary.quoted_fields)] = True

    def with_description(self, description: Description) -> "Engine":
        """The same network, under another phrasebook."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        Engine.__init__(other, description, self.copies)
        return other

    @property
    def named_fields(self) -> list[str]:
        """Those on which the phrasebook makes a text depend."""
        return list(dict.fromkeys([*self.grammar.book.fields, *self.grammar.fields])) if self.grammar else []

    def follow_weights(self) -> bool:
        """Take up its model's weights as they are now, and say whether it could."""
        return False

    def close(self) -> None:  # noqa: B027
        """Free what it holds on a GPU. It can still write, more slowly."""

    def schema(
        self,
        sheet: str | None = None,
        text_column: str | None = None,
        encoding: str = UTF_8,
        requires: bool = False,
        renames: Sequence[str] = (),
    ) -> Schema:
        """How this model's input files are read. A user who `requires` fields may mean some that were set aside."""
        return replace(
            Schema.of(self.settings, sheet, encoding),
            text_column=text_column or self.settings.text_column,
            fields=self.vocabulary.fields,
            reads_unseen=self.settings.field_names,
            pretokenized=self.vocabulary.pretokenized,
            plans=self.settings.planning,
            layout=None if self.description.metadata.is_template else self.layout,
            writes_html=self.layout.is_html,
            renames=tuple(renames),
            reads_set_aside=requires or not set(self.named_fields).isdisjoint(self.layout.set_aside),
        )

    def batcher(self, corpus: Corpus) -> Batcher:
        return Batcher(corpus, self.vocabulary, self.settings)

    def search(self, batcher: Batcher, search: Search, rules_for: RulesFor | None = None) -> Iterator[Found]:
        """Each example that has a table, in no set order."""
        filled = np.flatnonzero(batcher.table_lengths)
        for batch in similar_length_batches(batcher.table_lengths[filled], self.tables_per_call(search)):
            examples = filled[batch].tolist()
            part = batcher.corpus.select(examples)
            records = part.tables()
            rules = self.rules(search)
            if rules_for:
                rules |= rules_for(examples)
            elif search.faithful:
                rules["forbidden"] = self.checker.forbidden(records)
            found = self.search_tables(batcher.tables(part), rules, search)
            for example, table, hypotheses in zip(examples, records, found, strict=True):
                yield Found(example, table, [Hypothesis(**hypothesis) for hypothesis in hypotheses])

    def tables_per_call(self, search: Search) -> int:
        return min(search.batch_size, max(MOST_ROWS // search.beam, 1))

    def rules(self, search: Search, forbidden: np.ndarray | None = None) -> Named:
        return {
            "beam": search.beam,
            "n_best": search.n_best,
            "min_length": search.min_length,
            "max_length": search.max_length,
            "length_penalty": search.length_penalty,
            "no_repeat": self.settings.no_repeat or 0,
            "words": self.vocabulary.word_count,
            "copying": self.copies,
            "markers": False,
            "forbidden": forbidden,
            "grammar": None,
        }

    def named(self, tables: TableArrays) -> Named:
        ids = tables.words
        if self.copies:
            ids = extended_ids(tables.words, tables.symbols, tables.token_offsets, self.vocabulary.word_count)
        return vars(tables) | {"ids": ids, "quoted": self._is_quoted[tables.fields]}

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
