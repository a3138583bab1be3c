"""nn.LSTM's time over ours on a grid of shapes: python -m bench.lstm_grid [--most-gflop N]

Each cell has the ratio for forward and backward, and then for forward without gradients.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable

import torch

from bench.test_drop_in import forward_and_backward, modules
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware

BATCHES, WIDTHS, STEPS = (1, 4, 32, 256), (32, 128, 512, 1024), (1, 20, 500)


def ratio(stock: Callable[[int], object], fused: Callable[[int], object], seconds: float = 0.7) -> float:
    """The median over rounds in which they take turns. There are five at least, unless those take too long."""
    ratios, began = [], time.perf_counter()
    while time.perf_counter() - began < (seconds if len(ratios) >= 5 else 20 * seconds):
        start = time.perf_counter()
        stock(0)
        between = time.perf_counter()
        fused(0)
        ratios.append((between - start) / (time.perf_counter() - between))
    return statistics.median(ratios)


def cell(batch: int, width: int, steps: int) -> str:
    pair, inputs = modules(width), torch.randn(steps, batch, width, requires_grad=True)
    training = ratio(*(forward_and_backward(module, [inputs]) for module in pair))
    with torch.no_grad():
        return f"{training:.2f}, {ratio(*(lambda _, module=module: module(inputs) for module in pair)):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most-gflop", type=float, default=float("inf"), help="skip the shapes that take more")
    most = parser.parse_args().most_gflop * 1e9
    prepare_to_train(Hardware())
    print("| Batch | Steps |", " | ".join(f"Width {width}" for width in WIDTHS), "|\n" + "|---:" * 6 + "|")
    for batch, steps in itertools.product(BATCHES, STEPS):
        cells = (cell(batch, width, steps) if 48 * batch * steps * width**2 <= most else "" for width in WIDTHS)
        print(f"| {batch} | {steps} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
