"""The equations of nn.LSTM's documentation, for one direction of one layer."""

import torch
import torch.nn.functional as F
from torch import Tensor


def lstm_layer(
    batch_sizes: list[int], reverse: bool, inputs: Tensor, h: Tensor | None, c: Tensor | None,
    weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor | None, bias_hh: Tensor | None, weight_hr: Tensor | None,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    h = inputs.new_zeros(batch_sizes[0], weight_hh.shape[1]) if h is None else h
    c = inputs.new_zeros(batch_sizes[0], len(weight_hh) // 4) if c is None else c
    order = slice(None, None, -1 if reverse else 1)
    states = []
    for x in inputs.split(batch_sizes)[order]:
        rows = len(x)
        i, f, g, o = (F.linear(x, weight_ih, bias_ih) + F.linear(h[:rows], weight_hh, bias_hh)).chunk(4, 1)
        new_c = f.sigmoid() * c[:rows] + i.sigmoid() * g.tanh()
        new_h = o.sigmoid() * new_c.tanh()
        states.append(new_h if weight_hr is None else F.linear(new_h, weight_hr))
        h, c = torch.cat([states[-1], h[rows:]]), torch.cat([new_c, c[rows:]])
    return torch.cat(states[order]), h, c
