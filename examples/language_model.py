"""An ordinary LSTM language model, with the two lines that fuse it: python examples/language_model.py [STEPS]"""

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
    runs = {"stock": losses(fused=False), "fused": losses(fused=True)}
    curves = {name: [next(run)] for name, run in runs.items()}  # the first step builds the model
    seconds = dict.fromkeys(runs, 0.0)
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 30):
        for name, run in runs.items():
            start = time.perf_counter()
            curves[name].append(next(run))
            seconds[name] += time.perf_counter() - start
    for name, curve in curves.items():
        print(f"{name}: {seconds[name]:.2f} s, losses", *(f"{loss:.3f}" for loss in curve[::5]))
