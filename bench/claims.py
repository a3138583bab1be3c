"""The papers' claims, as paired tests: python -m bench.claims CONFIG DATA... [--search FILE] [--out DIR] [--no-runs]

It trains the rows as `t2t reproduce` does, stage by stage and seed by seed, and prints what is complete. So it can be
stopped at any time, and goes on when it is run again.

A difference is of mean BLEU over the seeds. Its margin is the half-width of a 95% interval, which adds the spread of
the difference between seeds (Student's t) to that of a paired bootstrap over the tables.
"""

import argparse
import functools
import itertools
import math
from pathlib import Path

import numpy as np

from t2t.config.hardware import Hardware
from t2t.data.references import references_of
from t2t.experiments.paper_tables import TABLES
from t2t.experiments.report import markdown
from t2t.experiments.reproduction import Reproduction, settings_for_every_row
from t2t.experiments.rows import Row, row_named
from t2t.experiments.tuning import best_of, candidates, read_grid
from t2t.metrics.bleu import Bleu
from t2t.model.placement import Placement, take_over_torch

SEEDS, RESAMPLES = 5, 1000
STUDENT, NORMAL = 2.776, 1.960  # the first for the 4 degrees of freedom of five pairs
SEARCH = {"beam": 5, "length_penalty": 1.0}  # the comparison systems' own, so every row gets it

BEST, GREEDY = "best", "structure-aware+beam=1"
STAGES = [
    ["flat", "two-level", "coarse-to-fine", "labelling", "structure-aware", GREEDY],
    ["auto-encoder", "hierarchical"],
    ["structure-aware+no-positions", "hierarchical+positions"],
    [BEST, "table-nlm"],
    ["structure-aware+copying", f"{BEST}+copying"],
    ["seq2seq", "seq2seq-field", "seq2seq-field-pos", "field-gating"],
    ["hierarchical+copying"],
    ["seq2seq+shuffled", "structure-aware+shuffled"],
    ["kn", "template-kn", "nlm"],
    ["order-planning"],
]
# What `best` is chosen from. Each is tried once, with the values that the search gave its preset.
COMBINATIONS = [
    "structure-aware+two-level",
    "structure-aware+two-level+labelling",
    "structure-aware+autoencoder",
    "structure-aware+multilabel",
    "coarse-to-fine+positions",
    "coarse-to-fine+gating+positions",
    "coarse-to-fine+gating+positions+labelling",
]

# Each is said to be positive: the rows on the left, less those on the right.
CLAIMS = {
    "Templates help an n-gram model": "template-kn - kn",
    "The table helps a neural model": "table-nlm - nlm",
    "Paper 1's model beats `table-nlm`": "structure-aware - table-nlm",
    "It does when it copies too": "structure-aware+copying - table-nlm",
    "Fields help": "seq2seq-field - seq2seq",
    "Positions help": "seq2seq-field-pos - seq2seq-field",
    "The field gate beats concatenation": "field-gating - seq2seq-field-pos",
    "Dual attention helps": "structure-aware - field-gating",
    "Greedy search beats a beam": f"{GREEDY} - structure-aware",
    "Shuffled records cost `seq2seq`": "seq2seq - seq2seq+shuffled",
    "They cost it more than paper 1's model": "seq2seq structure-aware+shuffled - seq2seq+shuffled structure-aware",
    "Two levels beat one": "two-level - flat",
    "Coarse-to-fine attention helps": "coarse-to-fine - two-level",
    "Labelling beats concatenation": "labelling - coarse-to-fine",
    "The auto-encoder helps": "auto-encoder - labelling",
    "The multi-label loss helps": "hierarchical - auto-encoder",
    "Paper 2's model beats `order-planning`": "hierarchical - order-planning",
    "Paper 2's model beats paper 1's": "hierarchical - structure-aware",
    "It does when neither has positions": "hierarchical - structure-aware+no-positions",
    "It does when both have them": "hierarchical+positions - structure-aware",
    "It does when both copy": "hierarchical+copying - structure-aware+copying",
    "The best combination beats paper 1's model": f"{BEST} - structure-aware",
    "So it does when both copy": f"{BEST}+copying - structure-aware+copying",
}


class Trial:
    """The rows on one corpus."""

    def __init__(self, work: Reproduction) -> None:
        self.work = work
        self.runs = work.runs
        self.name = work.corpora.folder.name
        references = references_of(work.corpora.test).texts
        self.bleu = Bleu(references, "13a")
        draws = np.random.default_rng(0).multinomial(
            len(references), np.full(len(references), 1 / len(references)), RESAMPLES
        )
        self.counts = np.vstack([np.ones(len(references), int), draws])
        self.row = functools.cache(self._row)
        self.scores = functools.cache(self._scores)

    def combinations(self) -> list[Row]:
        return [row_named(name).with_values(self.row(name.partition("+")[0]).varied) for name in COMBINATIONS]

    def _untuned(self, name: str) -> Row:
        if name.startswith(BEST):
            tried = self.combinations()
            name = name.replace(BEST, COMBINATIONS[tried.index(best_of(self.runs, tried))], 1)
        return row_named(name)

    def _row(self, name: str) -> Row:
        if name == GREEDY:
            return self.row("structure-aware").with_values({"beam": 1})
        return self.work.tuned(self._untuned(name))

    def is_complete(self, name: str) -> bool:
        """Without starting a run."""

        def validated(rows: list[Row]) -> bool:
            return len(rows) == 1 or all(self.runs.is_done(row, 0, "valid") for row in rows)

        if name.startswith(BEST) and not (all(map(self.is_complete, STAGES[0])) and validated(self.combinations())):
            return False
        searched = candidates(self._untuned("structure-aware" if name == GREEDY else name), self.work.grid)
        return validated(searched) and all(self.runs.is_done(self.row(name), run, "test") for run in range(SEEDS))

    def _scores(self, name: str) -> np.ndarray:
        """`[seeds, 1 + resamples]`, of which the first column has each table once."""
        texts = (self.runs.system(self.row(name), run, "test").texts or [] for run in range(SEEDS))
        return np.array([list(map(self.bleu.from_totals, self.counts @ self.bleu.statistics(own))) for own in texts])

    def summary(self, name: str) -> str:
        if not self.is_complete(name):
            return "not run"
        seeds = self.scores(name)[:, 0]
        return f"{seeds.mean():.1f} ± {seeds.std(ddof=1):.1f}"

    def verdict(self, formula: str) -> str:
        more, less = map(str.split, formula.split(" - "))
        if not all(map(self.is_complete, more + less)):
            return "not run"
        gain, margin = paired_test(sum(map(self.scores, more)) - sum(map(self.scores, less)))
        return (
            f"{gain:+.1f} ± {margin:.1f}, {'within noise' if abs(gain) <= margin else 'holds' if gain > 0 else 'fails'}"
        )


def paired_test(gains: np.ndarray) -> tuple[float, float]:
    """From `[seeds, 1 + resamples]` to the mean gain and its margin."""
    of_seeds = gains[:, 0].var(ddof=1) / len(gains)
    of_tables = gains[:, 1:].mean(0).var()
    return gains[:, 0].mean(), math.sqrt(STUDENT**2 * of_seeds + NORMAL**2 * of_tables)


def report(trials: list[Trial]) -> str:
    published = {row.name: row.published for number in ("1.3", "1.4", "2.2") for row in TABLES[number].rows}
    names = [name for stage in STAGES for name in stage]
    rows = [["Row", *(trial.name for trial in trials), "Published"]]
    for name in names:
        figure = published.get(name, {}).get("bleu_tokens")
        rows.append([f"`{name}`", *(trial.summary(name) for trial in trials), f"{figure:.2f}" if figure else ""])
    claims = [["Claim", *(trial.name for trial in trials)]]
    claims += [[claim, *(trial.verdict(formula) for trial in trials)] for claim, formula in CLAIMS.items()]
    chosen = [f"{trial.name}: {trial.row(name).name}" for trial in trials for name in names if trial.is_complete(name)]
    return "\n".join([markdown(rows), markdown(claims), *chosen])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--search", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/claims"))
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--no-runs", action="store_true", help="only print what is complete")
    options = parser.parse_args()
    hardware = Hardware(precision=options.precision)
    take_over_torch(hardware)
    settings = settings_for_every_row(options.config) | SEARCH
    grid = read_grid(options.search)
    trials = [
        Trial(Reproduction(data, options.out / data.name, settings, Placement(hardware), grid=grid))
        for data in options.data
    ]
    for stage in [] if options.no_runs else STAGES:
        for run, trial, name in itertools.product(range(SEEDS), trials, stage):
            trial.runs.system(trial.row(name), run, "test")
    print(report(trials))


if __name__ == "__main__":
    main()
