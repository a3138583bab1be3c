"""What the comparison systems share. Each gives a whole distribution over the next id: the vocabulary's words, and for
one that copies an id for each place in the table (see `extended_ids`)."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.data.arrays import extended_ids
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import PAD, START, UNKNOWN
from t2t.model.base import TextModel
from t2t.model.batch import Batch, Tables
from t2t.model.copying import matching_cells
from t2t.model.starting import word_log_frequencies
from t2t.model.stepping import Reply, Rows, State, Stepper


class DenseModel(TextModel):
    copies = True
    output: nn.Linear  # of a neural one

    def start_from(self, corpus: Corpus) -> None:
        if not self.settings.unigram_bias:
            return
        bias = word_log_frequencies(corpus, self.vocabulary)  # of copied words too, whose copy scores are added to it
        if self.copies:  # a cell's own id has no bias, so this lets the vocabulary weigh as much as all the cells
            bias += math.log(corpus.table_lengths.mean())
        self.output.bias.detach().copy_(bias)

    def stepper(self) -> Stepper:
        return Stepper(self.start, self.step, self.copies)

    def start(self, tables: Tables) -> tuple[Any, State]:
        raise NotImplementedError

    def predict(self, memory: Any, state: State, rows: Rows) -> tuple[State, Tensor]:
        """The next state, and the log-probability of every id."""
        raise NotImplementedError

    def step(self, memory: Any, state: State, rows: Rows) -> tuple[State, Reply]:
        state, scores = self.predict(memory, state, rows)
        words = scores[:, : self.vocabulary.word_count].float().clone()
        words[:, UNKNOWN] = -torch.inf  # there is no attention to replace it from
        if rows.banned is not None:
            bits = rows.banned[:, :, None] >> torch.arange(8, device=words.device) & 1
            words[bits.flatten(1)[:, : words.shape[1]].bool()] = -torch.inf
        best_scores, best_words = F.pad(words, (0, rows.beam), value=-torch.inf).topk(rows.beam)
        best_words[best_scores == -torch.inf] = -1
        cell_scores = scores.gather(1, rows.cells).float()
        return state, Reply(best_scores, best_words, cell_scores, torch.zeros_like(cell_scores))

    def cells_of(self, tables: Tables) -> Tensor:
        if not self.copies:
            return tables.layout.pad(tables.words)
        words, symbols, offsets = (part.cpu().numpy() for part in (tables.words, tables.symbols, tables.layout.offsets))
        ids = extended_ids(words, symbols, offsets, self.vocabulary.word_count)
        return tables.layout.pad(torch.from_numpy(ids).to(tables.words.device))

    def known(self, ids: Tensor) -> Tensor:
        return ids.masked_fill(ids >= self.vocabulary.word_count, UNKNOWN)

    def teacher(self, batch: Batch) -> tuple[Rows, Tensor]:
        """Every step of the batch's texts as a row, and its target."""
        texts = batch.texts
        tables, _ = texts.layout.locate(len(texts.inputs))
        cells = self.cells_of(batch.tables)[tables]

        def ids(words: Tensor, symbols: Tensor) -> Tensor:
            found = cells.where(matching_cells(batch, symbols), PAD).amax(1)
            return torch.where(found == PAD, words, found)

        rows = Rows(texts.layout, tables, ids(texts.inputs, texts.input_symbols), cells, None, 1)
        return rows, ids(texts.targets, texts.target_symbols)


class WindowModel(DenseModel):
    """One that sees only the last `window` ids, so that all of a text's steps can be scored at once."""

    window: int

    def remember(self, tables: Tables) -> Any:
        return None

    def score(self, memory: Any, contexts: Tensor, rows: Rows) -> Tensor:
        """contexts: [rows, window], the latest id first, and START before the text."""
        raise NotImplementedError

    def losses(self, memory: Any, contexts: Tensor, rows: Rows, targets: Tensor) -> Tensor:
        return F.nll_loss(self.score(memory, contexts, rows), targets, reduction="none")

    def start(self, tables: Tables) -> tuple[Any, State]:
        return self.remember(tables), (tables.words.new_full((tables.layout.rows, self.window), START),)

    def predict(self, memory: Any, state: State, rows: Rows) -> tuple[State, Tensor]:
        contexts = torch.cat([rows.previous[:, None], state[0][:, :-1]], 1)
        return (contexts,), self.score(memory, contexts, rows)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        rows, targets = self.teacher(batch)
        back = torch.arange(len(targets), device=self.device)[:, None] - torch.arange(self.window, device=self.device)
        contexts = rows.previous[back.maximum(rows.layout.offsets[rows.tables, None])]
        return {"text": self.losses(self.remember(batch.tables), contexts, rows, targets).sum()}


def with_copy_scores(logits: Tensor, copy_scores: Tensor, cells: Tensor) -> Tensor:
    """Add each cell's score to its id's, and take one softmax over the vocabulary and the table's other tokens."""
    words, steps = logits.shape[1], cells.shape[1]
    own_id = cells == words + torch.arange(steps, device=cells.device)
    extended = torch.cat([logits, torch.where(own_id, 0.0, -torch.inf)], 1).float()
    return extended.scatter_add(1, cells, copy_scores.float().masked_fill(cells == PAD, 0)).log_softmax(1)
