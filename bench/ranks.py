"""Two ranks of one thread against one process of two, and the bytes that a rank sends in a step:

python -m bench.ranks DATA [--preset NAME] [--sampled-words N] [--precision P]

The same two processes take both parts in turn, on the same batches. The second sleeps while the first trains alone.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist

from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.config.presets import preset_settings
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.data import prepare_data
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks


def seconds_of(learner: Learner, steps: range) -> float:
    start = time.perf_counter()
    for number in steps:
        learner.ranks.largest(number, 0, 0)  # as the training loop does
        learner.learn(number, 0)
    return time.perf_counter() - start


def megabytes_sent(learner: Learner, steps: range) -> float:
    """Of two ranks, each sends what it adds up once."""
    with mock.patch.object(dist, "all_reduce", wraps=dist.all_reduce) as sums:
        seconds_of(learner, steps)
    return sum(call.args[0].nbytes for call in sums.call_args_list) / len(steps) / 1e6


def race(options: argparse.Namespace) -> None:
    hardware = Hardware("cpu", "cpu", options.precision, 1)
    prepare_to_train(hardware)
    ranks = Ranks.join(torch.device("cpu"))
    sampled = {"sampled_words": options.sampled_words} if options.sampled_words else {}
    data = prepare_data(options.data, None, preset_settings(options.preset) | sampled)

    def learner(among: Ranks) -> Learner:
        torch.manual_seed(0)
        return Learner(TableToText(data.settings, data.vocabulary), data, Placement(hardware), among)

    alone, together = learner(Ranks()), learner(ranks)
    rates = []
    for first in range(0, (options.rounds + 1) * options.steps, options.steps):
        steps = range(first, first + options.steps)
        torch.set_num_threads(2)
        one = seconds_of(alone, steps) if ranks.leads else 1
        torch.set_num_threads(1)
        ranks.wait()
        rates.append([options.steps * data.settings.batch_size / each for each in (one, seconds_of(together, steps))])
    sent = megabytes_sent(together, range(options.steps))
    if ranks.leads:
        ratios = [two / one for one, two in rates[1:]]  # the first round faults the memory in
        one, two = map(statistics.median, zip(*rates[1:], strict=True))
        print(
            f"{options.preset}: one process {one:.0f} examples/s, two ranks {two:.0f}. The median ratio is "
            f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}). "
            f"A rank sends {sent:.1f} MB a step."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="structure-aware")
    parser.add_argument("--sampled-words", type=int, default=0)
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--steps", type=int, default=6, help="in a round")
    options = parser.parse_args()
    if "WORLD_SIZE" in os.environ:
        race(options)
        return
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    command = [*torchrun, "--nproc-per-node", "2", "-m", "bench.ranks", *sys.argv[1:]]
    subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "2", "GLOO_SOCKET_IFNAME": "lo"}, check=True)


if __name__ == "__main__":
    main()
