"""The papers' claims, as paired tests of `t2t reproduce`'s runs: python -m bench.claims DATA RUNS [--text-column NAME]

A difference is of mean BLEU over the seeds. Its margin is the half-width of a 95% interval, which adds the spread
between seeds (Student's t) to that of a paired bootstrap over the tables. A claim whose rows RUNS lacks is skipped.
"""

import argparse
import functools
import logging
import math
from pathlib import Path

import numpy as np

from t2t.config.hardware import Hardware
from t2t.data.references import references_of
from t2t.experiments.evaluation import System
from t2t.experiments.reproduction import Reproduction
from t2t.inference.loading import load_engine
from t2t.metrics.bleu import Bleu
from t2t.model.placement import Placement

SEEDS, RESAMPLES = 3, 1000
STUDENT, NORMAL = 2.776, 1.960  # the first for the 4 degrees of freedom of two rows

# Each is said to be positive: the rows on the left, less those on the right.
CLAIMS = {
    "Templates help an n-gram model": "template-kn - kn",
    "The table helps a neural model": "table-nlm - nlm",
    "Paper 1's model beats `table-nlm`": "structure-aware - table-nlm",
    "Fields help": "seq2seq-field - seq2seq",
    "Positions help": "seq2seq-field-pos - seq2seq-field",
    "The field gate beats concatenation": "field-gating - seq2seq-field-pos",
    "Dual attention helps": "structure-aware - field-gating",
    "Greedy search beats a beam": "structure-aware/greedy - structure-aware",
    "Shuffled records cost `seq2seq`": "seq2seq - seq2seq+shuffled",
    "They cost it more than paper 1's model": "seq2seq structure-aware+shuffled - seq2seq+shuffled structure-aware",
    "Two levels beat one": "two-level - flat",
    "Coarse-to-fine attention helps": "coarse-to-fine - two-level",
    "Labelling beats concatenation": "labelling - coarse-to-fine",
    "The auto-encoder helps": "auto-encoder - labelling",
    "The multi-label loss helps": "hierarchical - auto-encoder",
    "Paper 2's model beats paper 1's": "hierarchical - structure-aware",
    "Paper 2's model beats `order-planning`": "hierarchical - order-planning",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--text-column")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    hardware = Hardware().exact()
    corpus = Reproduction(options.data, options.runs, {"text_column": options.text_column}, Placement(hardware)).scored
    references = references_of(corpus)
    bleu, tables = Bleu(references.texts, "13a"), len(references.texts)
    draws = np.random.default_rng(0).multinomial(tables, np.full(tables, 1 / tables), RESAMPLES)
    counts = np.vstack([np.ones(tables, int), draws])

    @functools.cache
    def scores(row: str) -> np.ndarray:
        """`[seeds, 1 + resamples]`, of which the first column has each table once."""
        name, _, greedy = row.partition("/")
        engines = (load_engine(options.runs / name / f"seed-{seed}", hardware) for seed in range(SEEDS))
        texts = (System.of_model(engine, corpus, 1 if greedy else None).texts for engine in engines)
        return np.array([list(map(bleu.from_totals, counts @ bleu.statistics(own))) for own in texts])

    print("| Claim | BLEU gained | Margin | Verdict |\n|---|---:|---:|---|")
    for claim, formula in CLAIMS.items():
        more, less = map(str.split, formula.split(" - "))
        if not all((options.runs / row.partition("/")[0] / f"seed-{SEEDS - 1}").exists() for row in more + less):
            continue
        gain, *resampled = sum(scores(row).mean(0) for row in more) - sum(scores(row).mean(0) for row in less)
        of_seeds = sum(scores(row)[:, 0].var(ddof=1) / SEEDS for row in more + less)
        margin = math.sqrt(STUDENT**2 * of_seeds + NORMAL**2 * np.var(resampled))
        verdict = "Within noise" if abs(gain) < margin else "Holds" if gain > 0 else "Does not hold"
        print(f"| {claim} | {gain:+.1f} | {margin:.1f} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
