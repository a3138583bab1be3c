"""The sizes and schedule of the `default` preset, from the data alone, so that a run repeats on any machine."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from t2t.config.settings import Settings
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import Vocabulary

# Table and text tokens to train on. The smaller is for the smallest corpora, and two slow cores take about four
# minutes over the larger.
FEWEST_TOKENS, MOST_TOKENS = 600_000, 4_500_000
EPOCHS, VALIDATIONS = 45, 8
MANY_WORDS, SAMPLED_WORDS = 10_000, 2000
SEEN_FOR_100_ROWS = 7000  # examples, under planning
FEWEST_FOR_MUON = 10_000  # examples. With fewer, steps are cheap, and the danger is that of reciting them.
MUONS_SHARE = 0.4  # of the examples that Adam needs to see
GOING_ON = 0.15  # of a fresh run's steps


def settings_from_data(corpus: Corpus, given: Mapping[str, Any]) -> dict[str, Any]:
    examples = len(corpus)
    tokens = len(corpus.table_symbols) + len(corpus.text_symbols)
    distinct = len(corpus.distinct_tables)
    hidden = 128 if tokens < 10_000_000 else 256
    epochs = max(min(max(EPOCHS, FEWEST_TOKENS // tokens), 300, round(MOST_TOKENS / tokens)), 2)
    batch_size = given.get("batch_size") or (8 if examples < 300 else 16 if examples < 5000 else 64)
    steps = min((given.get("epochs") or epochs) * math.ceil(examples / batch_size), given.get("max_steps") or math.inf)
    most_epochs = max(epochs, EPOCHS) if given.get("max_minutes") else epochs  # a budget may be used in full
    return {
        "hidden_size": hidden,
        "word_size": hidden // 2,
        "dropout": 0.5 if epochs > 20 else 0.3 if epochs > 8 else 0.1,
        "renaming": 0.1 if given.get("copying") else 0.0,
        "min_tables": 2 if distinct < 100 else 3 if distinct < 300 else 5,
        "max_table_tokens": max(100, min(int(1.5 * np.percentile(corpus.table_lengths, 99)), 2000)),
        "learning_rate": 1 / hidden,
        "batch_size": batch_size,
        "epochs": most_epochs,
        "validate_every": math.ceil(steps / min(VALIDATIONS, epochs)),
        "patience": VALIDATIONS // 2 * most_epochs // epochs,  # or a long run stops before its rate has decayed
        "tune_search": not {"beam", "length_penalty"} & given.keys(),
        "no_repeat": shortest_unrepeated_run(corpus),
    }


def settings_for_plans(examples: Corpus, real: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """`real` of the examples are not repeats. Longer training would recite their rare turns of phrase, and slips."""
    tokens = len(examples.table_symbols) + len(examples.text_symbols)
    optimizer = given.get("optimizer") or ("muon" if real >= FEWEST_FOR_MUON else "adam")
    to_see = SEEN_FOR_100_ROWS * (real / 100) ** 0.55 * (MUONS_SHARE if optimizer == "muon" else 1)
    passes = min(to_see / len(examples), MOST_TOKENS * 1.5 / tokens)
    epochs = max(int(passes), 1) if optimizer == "muon" and real >= FEWEST_FOR_MUON else max(round(passes), 2)
    dropout = 0.6 if real < 150 else 0.5 if real < 1000 else 0.3 if real < 10_000 else 0.1
    sees_twice = (given.get("epochs") or epochs) > 1 or real < len(examples)  # or it has nothing to recite
    batch_size = given.get("batch_size") or (32 if real < 5000 else 64)
    steps = (given.get("epochs") or epochs) * math.ceil(len(examples) / batch_size)
    hidden = 64 if real < 1000 else 128 if tokens < 20_000_000 else 256
    return {
        "hidden_size": hidden,
        "word_size": hidden // 2,
        "dropout": dropout if sees_twice else 0.0,
        "min_tables": 2 + min(real // 1500, 18),
        "max_table_tokens": None,
        "optimizer": optimizer,
        "learning_rate": min(1 / hidden, 0.008) * (2.5 if optimizer == "muon" else 1),
        "batch_size": batch_size,
        "epochs": epochs,
        "validate_every": math.ceil(min(steps, given.get("max_steps") or steps) / min(VALIDATIONS // 2, epochs)),
        "tune_search": not {"fact_bonus", "length_penalty"} & given.keys(),
        "beam": 10,
        "no_repeat": shortest_unrepeated_run(examples),
    }


def settings_for_going_on(fresh: Settings, examples: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """A model that starts from another takes few steps, unless their number was given."""
    if {"epochs", "max_steps"} & given.keys():
        return {}
    steps = math.ceil(GOING_ON * fresh.epochs * examples / fresh.batch_size)
    return {"max_steps": steps, "validate_every": given.get("validate_every", steps)}


def settings_from_vocabulary(vocabulary: Vocabulary) -> dict[str, Any]:
    return {"sampled_words": SAMPLED_WORDS if vocabulary.word_count >= MANY_WORDS else 0}


def shortest_unrepeated_run(corpus: Corpus) -> int:
    """The least n, from 3, for which 19 of 20 training texts repeat no run of n tokens. A longer repeat is a loop."""
    texts = [corpus.text(example) for example in range(0, len(corpus), math.ceil(len(corpus) / 1000))]
    allowed = len(texts) / 20
    n = 3
    while True:
        texts = [
            text for text in texts if len({tuple(text[i : i + n]) for i in range(len(text) - n + 1)}) <= len(text) - n
        ]
        if len(texts) <= allowed:
            return n
        n += 1 + n // 8
