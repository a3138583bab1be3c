"""The same grid search for every row, decided on the validation rows."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from t2t.config.settings import Settings
from t2t.errors import InputError
from t2t.experiments.rows import ROW_SETTINGS, Row
from t2t.experiments.runs import Runs
from t2t.formats.files import read_json_object
from t2t.metrics.bleu import Bleu, tokenizers_for

Grid = dict[str, list[Any]]  # a setting -> the values to try


def read_grid(path: Path | None) -> Grid:
    grid = read_json_object(path) if path else {}
    for name, values in grid.items():
        if not (isinstance(values, list) and values):
            raise InputError(f'{path}: {name} must be a list of values to try, as in "learning_rate": [0.001, 0.01].')
        if name in ROW_SETTINGS or name == "seed":
            raise InputError(f"{path}: {name} tells rows or their runs apart, so it cannot be searched. Take it out.")
        for value in values:
            Settings().updated({name: value})
    return grid


def candidates(row: Row, grid: Grid) -> list[Row]:
    if row.only_counts:
        return [row]
    return [row.with_values(dict(zip(grid, values, strict=True))) for values in itertools.product(*grid.values())]


def validation_score(runs: Runs, row: Row) -> float:
    """Of its first run: BLEU, or for a labeller alone its accuracy."""
    system = runs.system(row, 0, "valid")
    if system.texts is None:
        return system.labels["label_accuracy"]
    references = system.references.texts
    return Bleu(references, tokenizers_for(references)["bleu"]).score(system.texts)


def best_of(runs: Runs, rows: Sequence[Row]) -> Row:
    return rows[0] if len(rows) == 1 else max(rows, key=lambda row: validation_score(runs, row))
