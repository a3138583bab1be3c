"""One decoding step of the model, for the search.

A copying model has an id for each table token outside its vocabulary: the vocabulary's size plus the token's first
place in its table.
"""

import numpy as np
import torch
from torch import Tensor

from t2t.data.batches import Tables
from t2t.data.vocabulary import END, PAD, START, UNKNOWN
from t2t.decoding.constraints import NoRepeats, WholeValues
from t2t.decoding.search import Candidates
from t2t.model.copying import mean_of_matches
from t2t.model.table_to_text import TableToText
from t2t_kernels import Ragged


class ModelStepper:
    """A table's keys are computed once and shared by its hypotheses. A finished table is an empty row of queries.

    `forbidden` is `[tables, vocabulary]`, true for the words that a table's text may not use.
    """

    def __init__(self, model: TableToText, tables: Tables, forbidden: Tensor | None = None) -> None:
        self.model, self.memory, self.forbidden = model, model.encode(tables), forbidden
        self.state, self.size, layout = self.memory.encoding.last, model.vocabulary.word_count, tables.layout
        self.cells = layout.pad(tables.words)  # padding is PAD, which is never chosen
        if model.copier and self.memory.tags is not None:
            symbols, self.tags = layout.pad(tables.symbols), layout.pad(self.memory.tags)
            first_place = (symbols[:, :, None] == symbols[:, None]).byte().argmax(2)
            self.cells = torch.where(self.cells == UNKNOWN, self.size + first_place, self.cells)
        n, quotes = model.settings.no_repeat, model.copier and model.vocabulary.quoted_fields
        self.no_repeats = NoRepeats(n, tables, self.cells) if n else None
        self.whole_values = WholeValues(model.vocabulary, tables, self.cells) if quotes else None

    def advance(
        self, tables: np.ndarray, parents: np.ndarray, history: np.ndarray, width: int, may_end: bool
    ) -> Candidates:
        model, device = self.model, self.model.device
        owners, rows, previous = (torch.as_tensor(x, device=device) for x in (tables, parents, history[:, -1]))
        layout, cells = Ragged.from_lengths(np.bincount(tables, minlength=len(self.cells)), device), self.cells[owners]
        inputs = model.words(previous.masked_fill(previous >= self.size, UNKNOWN))
        if model.copier:
            matches = layout.pad(cells == previous[:, None])
            inputs = torch.cat([inputs, layout.unpad(mean_of_matches(matches, self.tags))], -1)
        self.state = model.decoder.step(inputs, (self.state[0][rows], self.state[1][rows]))
        outputs, attention = model.read(self.state[0], layout, self.memory)

        scores = self._log_probabilities(outputs, attention, cells)
        scores[:, [PAD, START] + [END] * (not may_end) + [UNKNOWN] * bool(model.copier)] = -torch.inf
        if self.forbidden is not None:
            scores[:, : self.size].masked_fill_(self.forbidden[owners], -torch.inf)
        if self.no_repeats:
            self.no_repeats.apply(scores, tables, history)
        if self.whole_values:
            self.whole_values.apply(scores, owners, rows, previous)
        best, ids = scores.topk(min(width, scores.shape[1]))

        # An unknown word is written as the table token with the most attention, but is fed back as unknown.
        fits = (cells[:, None] == ids[..., None]) | ((ids == UNKNOWN)[..., None] & (cells != PAD)[:, None])
        sources = torch.where(fits.any(2), torch.where(fits, attention[:, None], -1).argmax(2), -1)
        return Candidates(best.cpu().numpy(), ids.cpu().numpy(), sources.cpu().numpy())

    def _log_probabilities(self, outputs: Tensor, attention: Tensor, cells: Tensor) -> Tensor:
        logits = self.model.output(outputs).float()
        if not self.model.copier:
            return logits.log_softmax(-1)
        gate = self.model.copier.gate(outputs).float()
        written = torch.cat([gate.sigmoid() * logits.softmax(-1), torch.zeros_like(attention)], 1)
        return written.scatter_add_(1, cells, (-gate).sigmoid() * attention).log_()
