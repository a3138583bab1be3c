"""Learned copying: p(w) = k p_vocab(w) + (1 - k) Σ γ_i [token_i = w]."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.data.vocabulary import UNKNOWN
from t2t.model.batch import Batch
from t2t.model.stepping import Reply, Rows
from t2t_kernels import IGNORED

NEVER = -1e4  # a log-probability; not -inf, whose gradient would be NaN


def matching_cells(batch: Batch, symbols: Tensor) -> Tensor:
    """`[text steps, table steps]`: where each step's table has the step's symbol."""
    table = batch.tables.layout
    row, _ = batch.texts.layout.locate(len(symbols))
    cells = table.pad(batch.tables.symbols + 1).index_select(0, row.clamp(max=table.rows - 1))
    return cells == (symbols + 1).masked_fill(symbols < 0, -1)[:, None]  # padding is 0, which matches nothing


def mean_of_matches(matches: Tensor, tags: Tensor) -> Tensor:
    """`[rows, queries, tokens]` and `[rows, tokens, size]` to the mean of the matching tags, or zeros."""
    return (matches / matches.sum(-1, keepdim=True).clamp(min=1)).to(tags.dtype) @ tags


def copied_tags(batch: Batch, tags: Tensor) -> Tensor:
    """For each input word, the mean tag of the table tokens equal to it. It tells the decoder where it has got to."""
    layout = batch.texts.layout
    matches = matching_cells(batch, batch.texts.input_symbols)
    return layout.unpad(mean_of_matches(layout.pad(matches), batch.tables.layout.pad(tags)), len(matches))


def tags_of_previous(rows: Rows, padded_tags: Tensor) -> Tensor:
    """`copied_tags` for one step of a search."""
    matches = rows.cells == rows.previous[:, None]
    return rows.layout.unpad(mean_of_matches(rows.layout.pad(matches), padded_tags))


class Copier(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(size, 1)

    def forward(self, word_losses: Tensor, outputs: Tensor, attention: Tensor, batch: Batch) -> Tensor:
        """Each target's -log p, given its -log p_vocab."""
        return self.mix(
            word_losses, outputs, attention, matching_cells(batch, batch.texts.target_symbols), batch.texts.targets
        )

    def mix(self, word_losses: Tensor, outputs: Tensor, attention: Tensor, matches: Tensor, targets: Tensor) -> Tensor:
        gate = self.gate(outputs)[:, 0].to(word_losses.dtype)
        copyable = matches.any(1)
        mass = attention.where(matches, 0).sum(1)
        copy = F.logsigmoid(-gate) + mass.clamp(min=1e-30).log().masked_fill(~copyable, NEVER)
        # A word that is too rare for the vocabulary can only be copied.
        write = (F.logsigmoid(gate) - word_losses).masked_fill(copyable & (targets == UNKNOWN), NEVER)
        return -torch.logaddexp(write, copy).masked_fill(targets == IGNORED, 0)

    def mix_into(self, written: Reply, outputs: Tensor, cells: Tensor) -> Reply:
        """A step's log p, given its log p_vocab. A word that is in the table gets its whole score as a cell."""
        gate = self.gate(outputs).float()
        log_write = F.logsigmoid(gate)
        copied = (-gate).sigmoid() * written.attention
        group = torch.searchsorted(cells.sort(1).values, cells.contiguous())  # equal for equal ids, and below the width
        mass = torch.zeros_like(copied).scatter_add_(1, group, copied).gather(1, group)
        cell_scores = torch.logaddexp(log_write + written.cell_scores, mass.log())
        return written._replace(scores=log_write + written.scores, cell_scores=cell_scores)
