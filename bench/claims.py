"""The papers' claims, as paired tests: python -m bench.claims CONFIG DATA... [--search FILE] [--seeds N]

It trains the rows as `t2t reproduce` does, one seed of all before the next, and goes on when it is run again. A figure
from fewer than five seeds has their number in brackets.

A difference is of mean BLEU over the seeds. Its margin is the half-width of a 95% interval, which adds the spread of
the difference between seeds (Student's t) to that of a paired bootstrap over the tables.
"""

import argparse
import functools
import itertools
import math
from pathlib import Path

import numpy as np

from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.data.references import references_of
from t2t.experiments.paper_tables import TABLES
from t2t.experiments.report import markdown
from t2t.experiments.reproduction import Reproduction, settings_for_every_row
from t2t.experiments.rows import Row, row_named
from t2t.experiments.tuning import best_of, read_grid
from t2t.metrics.bleu import Bleu
from t2t.model.placement import Placement

SEEDS, RESAMPLES = 5, 1000
NORMAL = 1.960
STUDENT = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776}  # by the number of pairs
SEARCH = {"beam": 5, "length_penalty": 1.0}  # the comparison systems' own, so every row gets it

BEST, GREEDY = "best", "structure-aware+beam=1"
# `hierarchical` reads no tags, so it would ignore positions. This has all its losses, and tags joined to the words.
WITH_POSITIONS = "coarse-to-fine+positions+labelling+autoencoder+multilabel"
ROWS = [
    *("kn", "template-kn", "nlm", "table-nlm", "order-planning"),
    *("seq2seq", "seq2seq-field", "seq2seq-field-pos", "field-gating", "structure-aware", GREEDY),
    *("seq2seq+shuffled", "structure-aware+shuffled"),
    *("flat", "two-level", "coarse-to-fine", "labelling", "auto-encoder", "hierarchical"),
    *("structure-aware+no-positions", WITH_POSITIONS, BEST),
    *("structure-aware+copying", "hierarchical+copying", f"{BEST}+copying"),
]
# What `best` is chosen from, by one run each.
COMBINATIONS = [
    "structure-aware+two-level",
    "structure-aware+two-level+labelling",
    "structure-aware+autoencoder+multilabel",
    "coarse-to-fine+gating+positions",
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
    "It does when both have them": f"{WITH_POSITIONS} - structure-aware",
    "It does when both copy": "hierarchical+copying - structure-aware+copying",
    "The best combination beats paper 1's model": f"{BEST} - structure-aware",
    "So it does when both copy": f"{BEST}+copying - structure-aware+copying",
}


class Undecided(Exception):
    """A choice waits for runs that have not been made."""


class Trial:
    """The rows on one corpus."""

    def __init__(self, work: Reproduction) -> None:
        self.runs = work.runs
        self.grid = work.grid
        self.name = work.corpora.folder.name
        references = references_of(work.corpora.test).texts
        self.bleu = Bleu(references, "13a")
        tables = len(references)
        draws = np.random.default_rng(0).multinomial(tables, np.full(tables, 1 / tables), RESAMPLES)
        self.counts = np.vstack([np.ones(tables, int), draws])
        self.chosen: dict[str, Row] = {}
        self.scores = functools.cache(self._scores)

    def row(self, name: str, trains: bool = False) -> Row:
        """With the values that its search chose. Raises `Undecided` for a run that it may not start."""
        if name not in self.chosen:
            self.chosen[name] = self._choose(name, trains)
        return self.chosen[name]

    def _choose(self, name: str, trains: bool) -> Row:
        preset, *variations = name.split("+")
        if name == GREEDY:
            return self.row(preset, trains).with_values({"beam": 1})
        if preset == BEST:
            tried = [self.row(each, trains) for each in COMBINATIONS]
            winner = COMBINATIONS[tried.index(self._best(tried, trains))]
            return self.row("+".join([winner, *variations]), trains)
        return self._search(row_named(name), trains)

    def _search(self, row: Row, trains: bool) -> Row:
        """One setting after another, from their first values, which takes fewer runs than the whole grid."""
        if row.only_counts:
            return row
        best = {setting: values[0] for setting, values in self.grid.items()}
        for setting, values in self.grid.items():
            best = self._best([row.with_values(best | {setting: value}) for value in values], trains).varied
        return row.with_values(best)

    def _best(self, rows: list[Row], trains: bool) -> Row:
        if not (trains or len(rows) == 1 or all(self.runs.is_done(row, 0, "valid") for row in rows)):
            raise Undecided
        return best_of(self.runs, rows)

    def _scores(self, name: str) -> np.ndarray:
        """`[finished seeds, 1 + resamples]`, of which the first column has each table once."""
        try:
            row = self.row(name)
        except Undecided:
            return np.empty((0, len(self.counts)))
        finished = itertools.takewhile(lambda run: self.runs.is_done(row, run, "test"), range(SEEDS))
        texts = (self.runs.system(row, run, "test").texts or [] for run in finished)
        return np.array([list(map(self.bleu.from_totals, self.counts @ self.bleu.statistics(own))) for own in texts])

    def summary(self, name: str) -> str:
        scores = self.scores(name)
        if not len(scores):
            return "not run"
        spread = f" ± {scores[:, 0].std(ddof=1):.1f}" if len(scores) > 1 else ""
        return f"{scores[:, 0].mean():.1f}{spread}{seeds_if_few(len(scores))}"

    def verdict(self, formula: str) -> str:
        more, less = ([self.scores(name) for name in side.split()] for side in formula.split(" - "))
        seeds = min(map(len, more + less))
        if seeds < 2:
            return "not run"
        gain, margin = paired_test(sum(row[:seeds] for row in more) - sum(row[:seeds] for row in less))
        verdict = "within noise" if abs(gain) <= margin else "holds" if gain > 0 else "fails"
        return f"{gain:+.1f} ± {margin:.1f}{seeds_if_few(seeds)}, {verdict}"


def seeds_if_few(seeds: int) -> str:
    return f" ({seeds})" if seeds < SEEDS else ""


def paired_test(gains: np.ndarray) -> tuple[float, float]:
    """From `[seeds, 1 + resamples]` to the mean gain and its margin."""
    of_seeds = gains[:, 0].var(ddof=1) / len(gains)
    of_tables = gains[:, 1:].mean(0).var()
    return gains[:, 0].mean(), math.sqrt(STUDENT[len(gains)] ** 2 * of_seeds + NORMAL**2 * of_tables)


def report(trials: list[Trial]) -> str:
    published = {row.name: row.published for number in ("1.3", "1.4", "2.2") for row in TABLES[number].rows}
    rows = [["Row", *(trial.name for trial in trials), "Published"]]
    for name in ROWS:
        figure = published.get(name, {}).get("bleu_tokens")
        rows.append([f"`{name}`", *(trial.summary(name) for trial in trials), f"{figure:.2f}" if figure else ""])
    claims = [["Claim", *(trial.name for trial in trials)]]
    claims += [[claim, *(trial.verdict(formula) for trial in trials)] for claim, formula in CLAIMS.items()]
    chosen = [f"{trial.name}: {name} is {row.name}" for trial in trials for name, row in trial.chosen.items()]
    return "\n".join([markdown(rows), markdown(claims), *chosen])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--search", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/claims"))
    parser.add_argument("--rows", nargs="+", default=ROWS, choices=ROWS, metavar="ROW", help="the only ones to train")
    parser.add_argument("--seeds", type=int, default=SEEDS, choices=range(SEEDS + 1), help="0 only prints")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    hardware = Hardware(threads=options.threads)
    prepare_to_train(hardware)
    settings = settings_for_every_row(options.config) | SEARCH
    grid = read_grid(options.search)
    trials = [
        Trial(Reproduction(data, options.out / data.name, settings, Placement(hardware), grid=grid))
        for data in options.data
    ]
    for run, name, trial in itertools.product(range(options.seeds), options.rows, trials):
        trial.runs.system(trial.row(name, trains=True), run, "test")
    print(report(trials))


if __name__ == "__main__":
    main()
