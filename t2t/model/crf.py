"""A linear-chain conditional random field, cheap enough for 1,480 labels."""

import numpy as np
import torch
from torch import Tensor, nn

from t2t_kernels import Ragged


class CRF(nn.Module):
    """A path scores start[y_1] + Σ emission_r[y_r] + Σ transitions[y_{r-1}, y_r] + end[y_n]."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(labels, labels))
        self.start, self.end = nn.Parameter(torch.zeros(labels)), nn.Parameter(torch.zeros(labels))

    def forward(self, emissions: Tensor, labels: Tensor, layout: Ragged) -> Tensor:
        """The negative log-likelihood, summed over the rows. emissions: [records, labels], labels: [records]."""
        with torch.autocast(emissions.device.type, enabled=False):
            emissions, labels = layout.pad(emissions.to(self.start.dtype)), layout.pad(labels)
            losses = self._log_partition(emissions, layout.mask()) - self._path_score(emissions, labels, layout)
            return (losses * (layout.lengths > 0)).sum()

    def _log_partition(self, emissions: Tensor, real: Tensor) -> Tensor:
        # Shifted exponentials make each step a matrix product, in place of a [rows, labels, labels] tensor.
        column_peaks = self.transitions.detach().amax(0)
        factors, tiny = (self.transitions - column_peaks).exp(), torch.finfo(emissions.dtype).tiny
        first, *later = emissions.unbind(1)
        scores = self.start + first
        for step, emission in enumerate(later, 1):
            peaks = scores.detach().amax(1, keepdim=True)
            advanced = ((scores - peaks).exp() @ factors).clamp(min=tiny).log() + peaks + column_peaks + emission
            scores = torch.where(real[:, step, None], advanced, scores)
        return (scores + self.end).logsumexp(1)

    def _path_score(self, emissions: Tensor, labels: Tensor, layout: Ragged) -> Tensor:
        real, pairs = layout.mask(), labels[:, :-1] * len(self.start) + labels[:, 1:]
        emitted = emissions.gather(2, labels[..., None])[..., 0] * real
        moved = self.transitions.flatten().index_select(0, pairs.flatten()).view(pairs.shape) * real[:, 1:]
        last = labels.gather(1, (layout.lengths[:, None] - 1).clamp(min=0))[:, 0]
        return self.start.index_select(0, labels[:, 0]) + emitted.sum(1) + moved.sum(1) + self.end.index_select(0, last)

    def best_paths(self, emissions: Tensor, layout: Ragged) -> Tensor:
        """Viterbi's label for each record."""
        transitions, start, end, flat = (
            x.detach().float().cpu().numpy() for x in (self.transitions, self.start, self.end, emissions)
        )
        reach = np.ptp(transitions)
        labels: list[int] = []
        for row in filter(len, np.split(flat, layout.offsets.tolist())[1:-1]):
            scores, pointers = start + row[0], []
            for emission in row[1:]:
                # A label that trails the best by more than any transition can make up is on no best path.
                [rivals] = np.nonzero(~(scores < scores.max() - reach))
                options = scores[rivals, None] + transitions[rivals]
                pointers.append(rivals[options.argmax(0)])
                scores = options.max(0) + emission
            path = [int((scores + end).argmax())]
            for pointer in reversed(pointers):
                path.append(int(pointer[path[-1]]))
            labels += reversed(path)
        return torch.tensor(labels, device=emissions.device)
