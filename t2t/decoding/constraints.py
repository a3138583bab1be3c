"""What a text may not do next. Each constraint masks the log-probabilities of `[hypotheses, ids]` in place."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from t2t.data.batches import Tables
from t2t.data.vocabulary import PAD, Vocabulary


class NoRepeats:
    """Forbids repeating a run of n tokens, except to go on with a cell's value."""

    def __init__(self, n: int, tables: Tables, cells: Tensor) -> None:
        following = torch.where(tables.layout.pad(tables.from_end)[:, :-1] > 1, cells[:, 1:], PAD)
        self.n, self.pairs = n, (cells[:, :-1].cpu().numpy(), following.cpu().numpy())

    def apply(self, scores: Tensor, tables: np.ndarray, history: np.ndarray) -> None:
        if history.shape[1] <= self.n:
            return
        runs = sliding_window_view(history, self.n, 1)
        rows, starts = np.nonzero((runs[..., :-1] == history[:, None, 1 - self.n :]).all(2))
        ids, (first, second) = runs[rows, starts, -1], (side[tables[rows]] for side in self.pairs)
        # A cell that repeats a token could go on for ever, so a run gets through only its first few times.
        continues = ((first == history[rows, -1:]) & (second == ids[:, None])).any(1) & (np.bincount(rows)[rows] < 4)
        scores[rows[~continues], ids[~continues]] = -torch.inf


class WholeValues:
    """In a field that training texts quote whole or not at all, a value is begun at its start and then finished."""

    def __init__(self, vocabulary: Vocabulary, tables: Tables, cells: Tensor) -> None:
        layout, quoted = (
            tables.layout,
            torch.as_tensor(vocabulary.field_ids(vocabulary.quoted_fields), device=cells.device),
        )
        self.size, self.cells, self.quoted = vocabulary.word_count, cells, layout.pad(torch.isin(tables.fields, quoted))
        self.places = layout.pad(tables.from_start)
        self.last = (layout.pad(tables.from_end) == 1) | (F.pad(cells[:, 1:], (0, 1)) == PAD)
        # For each hypothesis, the cells that would carry on a value which its text has spelled from the start.
        self.due = torch.zeros_like(self.last)

    def apply(self, scores: Tensor, owners: Tensor, parents: Tensor, previous: Tensor) -> None:
        cells, quoted, places, last = (x[owners] for x in (self.cells, self.quoted, self.places, self.last))
        first = places == 1
        reached = (cells == previous[:, None]) & (first | self.due[parents])
        reached &= places == (places * reached).amax(1, keepdim=True)  # only the longest match counts
        self.due = F.pad((reached & ~last)[:, :-1], (1, 0))

        def ids_of(chosen: Tensor) -> Tensor:
            return (
                torch.zeros_like(scores, dtype=torch.bool)
                .scatter_(1, cells * chosen, True)
                .index_fill_(1, cells.new_tensor(PAD), False)
            )

        scores[:, self.size :].masked_fill_(~ids_of(~quoted | first | self.due)[:, self.size :], -torch.inf)
        # One common word, such as "The", does not yet commit a text to the value.
        begun = (reached & quoted & ~last & (~first | (cells >= self.size))).any(1) & ~(reached & last).any(1)
        if begun.any():
            # Renormalised, so that the beam does not come to prefer texts that leave a strange value out.
            scores[begun] = (
                scores[begun].clamp(min=-80).masked_fill(~ids_of(self.due)[begun], -torch.inf).log_softmax(1)
            )
