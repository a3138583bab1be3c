"""One decoding step of the model, for the search."""

import numpy as np
import torch

from t2t.data.batches import Tables
from t2t.data.vocabulary import END, PAD, START, UNKNOWN
from t2t.decoding.search import Candidates
from t2t.model.table_to_text import TableToText
from t2t_kernels import Ragged


class ModelStepper:
    """A table's keys are computed once and shared by its hypotheses. A finished table is an empty row of queries."""

    def __init__(self, model: TableToText, tables: Tables) -> None:
        self.model, self.memory = model, model.encode(tables)
        self.state = self.memory.encoding.last

    def advance(
        self, tables: np.ndarray, parents: np.ndarray, history: np.ndarray, width: int, may_end: bool
    ) -> Candidates:
        model, device = self.model, self.model.device
        layout = Ragged.from_lengths(np.bincount(tables, minlength=self.memory.tables.layout.rows), device)
        rows, previous = torch.as_tensor(parents, device=device), torch.as_tensor(history[:, -1], device=device)
        self.state = model.decoder.step(model.words(previous), (self.state[0][rows], self.state[1][rows]))
        outputs, attention = model.read(self.state[0], layout, self.memory)
        scores = model.output(outputs).float().log_softmax(-1)
        scores[:, [PAD, START] if may_end else [PAD, START, END]] = -torch.inf
        best, ids = scores.topk(min(width, scores.shape[1]))
        # An unknown word is written as the table token with the most attention, but is fed back as unknown.
        sources = torch.where(ids == UNKNOWN, attention.argmax(-1, keepdim=True), -1)
        return Candidates(best.cpu().numpy(), ids.cpu().numpy(), sources.cpu().numpy())
