"""A linear-chain conditional random field, cheap enough for 1,480 labels."""

import torch
from torch import Tensor, nn

from t2t_kernels import Ragged


class CRF(nn.Module):
    """A path scores start[y_1] + Σ emission_r[y_r] + Σ transitions[y_{r-1}, y_r] + end[y_n]."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(labels, labels))
        self.start = nn.Parameter(torch.zeros(labels))
        self.end = nn.Parameter(torch.zeros(labels))

    def forward(self, emissions: Tensor, labels: Tensor, layout: Ragged) -> Tensor:
        """The negative log-likelihood, summed over the rows. emissions: [records, labels], labels: [records]."""
        with torch.autocast(emissions.device.type, enabled=False):
            emissions = layout.pad(emissions.to(self.start.dtype))
            labels = layout.pad(labels)
            losses = self._log_partition(emissions, layout.mask()) - self._path_score(emissions, labels, layout)
            return losses.masked_fill(layout.lengths == 0, 0).sum()

    def _log_partition(self, emissions: Tensor, real: Tensor) -> Tensor:
        # Shifted exponentials make each step a matrix product, in place of a [rows, labels, labels] tensor.
        column_peaks = self.transitions.detach().amax(0)
        factors = (self.transitions - column_peaks).exp()
        tiny = torch.finfo(emissions.dtype).tiny
        first, *later = emissions.unbind(1)
        scores = self.start + first
        for step, emission in enumerate(later, 1):
            peaks = scores.detach().amax(1, keepdim=True)
            advanced = ((scores - peaks).exp() @ factors).clamp(min=tiny).log() + peaks + column_peaks + emission
            scores = torch.where(real[:, step, None], advanced, scores)
        return (scores + self.end).logsumexp(1)

    def _path_score(self, emissions: Tensor, labels: Tensor, layout: Ragged) -> Tensor:
        real = layout.mask()
        pairs = labels[:, :-1] * len(self.start) + labels[:, 1:]
        emitted = emissions.gather(2, labels[..., None])[..., 0].where(real, 0)
        moved = self.transitions.flatten().index_select(0, pairs.flatten()).view(pairs.shape).where(real[:, 1:], 0)
        last = labels.gather(1, (layout.lengths[:, None] - 1).clamp(min=0))[:, 0]
        return self.start.index_select(0, labels[:, 0]) + emitted.sum(1) + moved.sum(1) + self.end.index_select(0, last)
