"""What the sampled output layer and bfloat16 cost in quality: python -m bench.sampling TEXT_FILE

The text is any long one in UTF-8. Each sentence is an example, whose table is its rarest words. The runs take the same
steps on the same batches, and are compared by the exact loss on held-out sentences.
"""

import argparse
import itertools
import json
import random
import re
import time
from collections import Counter
from pathlib import Path

import torch

from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.data import prepare_data
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks
from t2t.training.validation import Validator

SHORTEST, LONGEST = 5, 60  # words in a sentence
TABLE_WORDS, HELD_OUT, CHECKS = 3, 1000, 10
SETTINGS = {"word_size": 64, "hidden_size": 128, "learning_rate": 0.003, "schedule": "linear", "attention_scale": 0.1}
RUNS = {"exact": {}, "sampled": {"sampled_words": 2000}, "bf16": {}}


def examples_of(text: str) -> list[dict[str, str]]:
    sentences = [re.findall(r"\w+|[^\w\s]", each) for each in re.split(r"(?<=[.!?])\s", text.lower())]
    sentences = [list(words) for words in dict.fromkeys(map(tuple, sentences)) if SHORTEST <= len(words) <= LONGEST]
    counts = Counter(word for words in sentences for word in words)
    rows = []
    for words in sentences:
        rarest = sorted(dict.fromkeys(words), key=counts.__getitem__)[:TABLE_WORDS]
        rows.append({"words": " ".join(sorted(rarest, key=words.index)), "text": " ".join(words)})
    random.Random(0).shuffle(rows)
    return rows


def curve(rows: list[dict[str, str]], run: str, seed: int, steps: int) -> dict[str, object]:
    """The exact validation loss at each check, and the seconds of training before it."""
    placement = Placement(Hardware(device="cpu", precision="bf16" if run == "bf16" else "fp32"))
    given = SETTINGS | RUNS[run] | {"seed": seed, "max_steps": steps}
    data = prepare_data(rows[HELD_OUT:], rows[:HELD_OUT], given)
    torch.manual_seed(seed)
    model = TableToText(data.settings, data.vocabulary)
    model.start_from(data.examples)
    learner = Learner(model, data, placement, Ranks())
    validator = Validator(model, data, placement)
    seconds = 0.0
    points = []
    for number in range(steps):
        start = time.perf_counter()
        learner.learn(number, number / steps)
        seconds += time.perf_counter() - start
        if (number + 1) % (steps // CHECKS) == 0:
            points.append([round(seconds, 1), round(validator.losses()["loss"], 4)])
    words = len(set(data.train.text_symbols.tolist()))
    return {"run": run, "seed": seed, "distinct words": words, "seconds and losses": points}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=["exact", "sampled"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--steps", type=int, default=1000)
    options = parser.parse_args()
    prepare_to_train(Hardware())
    rows = examples_of(options.text.read_text("utf-8"))
    for seed, run in itertools.product(options.seeds, options.runs):
        print(json.dumps(curve(rows, run, seed, options.steps)), flush=True)


if __name__ == "__main__":
    main()
