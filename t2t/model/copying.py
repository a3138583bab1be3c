"""Learned copying: p(w) = k p_vocab(w) + (1 - k) Σ γ_i [token_i = w]."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.data.batches import Batch
from t2t.data.vocabulary import UNKNOWN
from t2t_kernels import IGNORED


def matching_cells(batch: Batch, symbols: Tensor) -> Tensor:
    """`[text steps, table steps]`: where each step's table has the step's symbol."""
    table, (row, _) = batch.tables.layout, batch.texts.layout.locate(len(symbols))
    cells = table.pad(batch.tables.symbols + 1)[row.clamp(max=table.rows - 1)]  # padding is 0, and so is no symbol
    return (cells == symbols[:, None] + 1) & (cells > 0)


def mean_of_matches(matches: Tensor, tags: Tensor) -> Tensor:
    """`[rows, queries, tokens]` and `[rows, tokens, size]` to the mean of the matching tags, or zeros."""
    return (matches / matches.sum(-1, keepdim=True).clamp(min=1)).to(tags.dtype) @ tags


def copied_tags(batch: Batch, tags: Tensor) -> Tensor:
    """For each input word, the mean tag of the table tokens equal to it. It tells the decoder where it has got to."""
    text, symbols = batch.texts.layout, batch.texts.input_symbols
    return text.unpad(
        mean_of_matches(text.pad(matching_cells(batch, symbols)), batch.tables.layout.pad(tags)), len(symbols)
    )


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
        copyable, never = matches.any(1), -1e4  # not -inf, whose gradient would be NaN
        copy = F.logsigmoid(-gate) + (attention * matches).sum(1).clamp(min=1e-30).log().masked_fill(~copyable, never)
        # A word that is too rare for the vocabulary can only be copied.
        write = (F.logsigmoid(gate) - word_losses).masked_fill(copyable & (targets == UNKNOWN), never)
        return -torch.logaddexp(write, copy) * (targets != IGNORED)
