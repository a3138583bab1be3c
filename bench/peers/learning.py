"""How a peer that runs on torch is trained.

python -m bench.peers.NAME THREADS train EXAMPLES.json FOLDER MINUTES...    saves FOLDER/MINUTES for each budget
"""

import copy
import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch

from bench.peers.protocol import Writer, serve_writer

WARM_UP_STEPS, DECAY_SHARE = 10, 0.2

Pair = tuple[list[int], list[int]]


class Learner(NamedTuple):
    model: torch.nn.Module
    pairs: list[Pair]
    loss: Callable[[list[Pair]], torch.Tensor]
    save: Callable[[Path], None]
    batch_size: int
    learning_rate: float


def similar_length_batches(pairs: list[Pair], size: int) -> Iterator[list[Pair]]:
    generator = random.Random(0)
    while True:
        order = generator.sample(pairs, len(pairs))
        for start in range(0, len(order), 20 * size):
            pool = sorted(order[start : start + 20 * size], key=lambda pair: len(pair[0]) + len(pair[1]))
            batches = [pool[first : first + size] for first in range(0, len(pool), size)]
            yield from generator.sample(batches, len(batches))


def train(learner: Learner, folder: Path, budgets: list[str]) -> None:
    """One run at a constant rate, from which each budget branches off to decay to zero over its last fifth.

    Only the steps' processor time counts, so a peer pays nothing for loading, tokenising or saving.
    """
    model, batches = learner.model.train(), similar_length_batches(learner.pairs, learner.batch_size)
    adam = torch.optim.AdamW(model.parameters(), weight_decay=0.0, fused=True)

    def step(factor: float) -> float:
        start = time.process_time()
        adam.param_groups[0]["lr"] = factor * learner.learning_rate
        adam.zero_grad()
        learner.loss(next(batches)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
        adam.step()
        return (time.process_time() - start) / torch.get_num_threads() / 60

    minutes, steps = 0.0, 0
    for budget in sorted(budgets, key=float):
        while minutes < (1 - DECAY_SHARE) * float(budget):
            steps += 1
            minutes += step(min(steps / WARM_UP_STEPS, 1))
        trunk, left = copy.deepcopy((model.state_dict(), adam.state_dict())), float(budget) - minutes
        while left > 0:
            left -= step(left / (DECAY_SHARE * float(budget)))
        learner.save(folder / budget)
        print(f"{budget} minutes: {steps * learner.batch_size} examples before the decay", file=sys.stderr)
        model.load_state_dict(trunk[0])
        adam.load_state_dict(trunk[1])


def serve(writer: Callable[[Path], Writer], learner: Callable[[list[list[str]]], Learner] | None = None) -> None:
    threads, job, examples, folder, *budgets = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    if job == "train" and learner:
        return train(learner(json.loads(Path(examples).read_text("utf-8"))), Path(folder), budgets)
    with torch.inference_mode():
        serve_writer(writer)
