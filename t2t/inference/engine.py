"""A model made ready to write: its weights packed, and its step placed where it runs fastest."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import torch

from t2t.data.batches import Batcher, Tables, extended_ids, similar_length_batches
from t2t.data.corpus import Record
from t2t.errors import InputError
from t2t.inference.decoder import AttentionDecoder, Decoder
from t2t.inference.search import Search, ranked
from t2t.inference.searchers import EagerSearcher, GraphedSearcher, PackedSearcher, Searcher
from t2t.model.base import TextModel
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.planning.faithfulness import FactChecker
from t2t_kernels.search import Cells, Hypothesis, Rules

MOST_ROWS = 4096  # hypotheses in a batch, so that a wide beam takes no more memory than a narrow one


def decoder_of(model: TextModel) -> Decoder:
    return AttentionDecoder(model) if isinstance(model, TableToText) else cast(Decoder, model)


class Engine:
    """Make a new one after the weights change. One engine can serve several threads."""

    @torch.no_grad()
    def __init__(self, model: TextModel, runtime: Placement | None = None) -> None:
        self.model, self.runtime = model, runtime or Placement(model.backend, str(model.device))
        self.checker, vocabulary = FactChecker(model.vocabulary), model.vocabulary
        quoted = vocabulary.field_ids(vocabulary.quoted_fields if model.settings.copying else [])
        self.quoted = np.isin(np.arange(vocabulary.field_count), quoted)
        backend = self.runtime.backend_of(model)
        self.searcher: Searcher
        if type(model) is TableToText and backend == "cpu":  # a subclass may have changed the step
            self.searcher, self.copies = PackedSearcher(model, self.runtime.int8), model.settings.copying
            return
        if self.runtime.int8:
            raise InputError("--precision int8 is for the papers' models and default, on the cpu back end. Use fp32.")
        decoder, graphed = decoder_of(model), backend in ("triton", "cuda") and isinstance(model, TableToText)
        self.searcher = (GraphedSearcher if graphed else EagerSearcher)(decoder, model.device)
        self.copies = decoder.copies

    def search(
        self, batcher: Batcher, search: Search, batch_size: int
    ) -> Iterator[tuple[int, list[Record], list[Hypothesis]]]:
        """Each example that has a table, with that table as the model read it and its hypotheses, best first."""
        filled, size = np.flatnonzero(batcher.table_lengths), min(batch_size, max(MOST_ROWS // search.beam, 1))
        for batch in similar_length_batches(batcher.table_lengths[filled], size):
            part = batcher.corpus.select(filled[batch])
            records, tables = [part.table(row) for row in range(len(part))], batcher.tables(part)
            rules = Rules(
                *(search.beam, search.min_length, search.max_length, self.model.settings.no_repeat or 0),
                *(self.model.vocabulary.word_count, self.copies),
                torch.from_numpy(self.checker.forbidden(records)) if search.faithful else None,
            )
            with torch.inference_mode(), self.runtime.autocast():
                found = self.searcher(tables, self.cells_of(tables), rules)
            best_first = (ranked(hypotheses, search.length_penalty) for hypotheses in found)
            yield from zip(filled[batch].tolist(), records, best_first, strict=True)

    def cells_of(self, tables: Tables) -> Cells:
        ids = extended_ids(tables, self.model.vocabulary.word_count) if self.copies else tables.words
        quoted = torch.from_numpy(self.quoted[tables.fields.numpy()])
        return Cells(tables.layout, ids, tables.from_start, tables.from_end, quoted)
