"""An ordinary LSTM language model, with the two lines that fuse it: python examples/language_model.py [STEPS]"""

import itertools
import sys
import time
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import nn

import t2t_kernels

WORDS, SIZE, BATCH, LENGTH = 10_000, 256, 32, 35


def losses(fused: bool) -> Iterator[float]:
    """Trains on made-up text, in which each word is a little after the one before."""
    torch.manual_seed(0)
    embedding, lstm, output = model = nn.ModuleList(
        [nn.Embedding(WORDS, SIZE), nn.LSTM(SIZE, SIZE, num_layers=2), nn.Linear(SIZE, WORDS)]
    )
    if fused:
        t2t_kernels.fuse_lstms(model)  # the first line
    optimiser = torch.optim.Adam(model.parameters(), lr=0.003, fused=True)
    generator = torch.Generator().manual_seed(0)
    while True:
        text = torch.randint(1, 9, (LENGTH + 1, BATCH), generator=generator).cumsum(0)
        states, _ = lstm(embedding(text[:-1]))
        if fused:
            loss = t2t_kernels.linear_cross_entropy(states, output.weight, output.bias, text[1:], reduction="mean")
        else:
            loss = F.cross_entropy(output(states).flatten(0, 1), text[1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 30
    for fused in (False, True):
        start = time.perf_counter()
        curve = [round(loss, 3) for loss in itertools.islice(losses(fused), steps)]
        print("fused" if fused else "stock", f"{time.perf_counter() - start:.1f} s", curve[:: max(steps // 6, 1)])
