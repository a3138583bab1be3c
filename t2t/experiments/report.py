"""A measured table as Markdown, CSV, LaTeX and a plot, beside the published figures."""

import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from t2t.experiments.paper_tables import Table
from t2t.formats.files import replacing

Runs = dict[str, list[dict[str, Any]]]  # a row's name -> its scores for each seed

COLUMNS = ("bleu", "omitted_values", "unsupported_values", "bleu_tokens", "rouge4", "parent", "label_accuracy")
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "_&%$#{}"} | {"±": r"$\pm$", "\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
)


def _summary(runs: list[dict[str, Any]], metric: str) -> tuple[float, float | None] | None:
    values = [run[metric] for run in runs if metric in run]
    return (statistics.mean(values), statistics.stdev(values) if len(values) > 1 else None) if values else None


def _columns(table: Table, runs: Runs) -> tuple[list[str], list[str]]:
    """The metrics that were measured, and those that were published."""
    measured = [name for name in COLUMNS if any(_summary(runs[row.name], name) for row in table.rows)]
    return measured, [name for name in COLUMNS if any(name in row.published for row in table.rows)]


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _cells(table: Table, runs: Runs) -> list[list[str]]:
    measured, published = _columns(table, runs)
    lines = [["Row", *measured, *(f"published {name}" for name in published)]]
    for row in table.rows:
        summaries = [_summary(runs[row.name], name) or () for name in measured]
        cells = [" ± ".join(filter(None, map(_figure, summary))) for summary in summaries]
        lines.append([row.name, *cells, *(_figure(row.published.get(name)) for name in published)])
    return lines


def grid(table: Table, runs: Runs) -> list[list[str]]:
    """With each mean and standard deviation in a column of its own."""
    measured, published = _columns(table, runs)
    lines = [
        ["row", *(name + end for name in measured for end in ("", "_sd")), *(f"published_{name}" for name in published)]
    ]
    for row in table.rows:
        figures = [figure for name in measured for figure in _summary(runs[row.name], name) or (None, None)]
        lines.append([row.name, *map(_figure, [*figures, *map(row.published.get, published)])])
    return lines


def latex(table: Table, runs: Runs) -> str:
    """A tabular that needs no package."""
    cells = _cells(table, runs)
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in cells)
    begin = r"\begin{tabular}{l" + "r" * (len(cells[0]) - 1) + "}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def markdown(table: Table, runs: Runs, caveat: str) -> str:
    lines = _cells(table, runs)
    lines.insert(1, ["---"] + ["---:"] * (len(lines[0]) - 1))
    seeds = len(runs[table.rows[0].name])
    spread = f"Mean and standard deviation of {seeds} seeds." if seeds > 1 else "One seed."
    return f"## {table.title}\n\n{spread} {caveat}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plot(table: Table, runs: Runs, path: Path) -> None:
    """Measured and published figures get an axis each, since on other data they share no scale."""
    _, metrics = _columns(table, runs)
    figure = Figure(figsize=(3 + 4.4 * len(metrics), 1.4 + 0.35 * len(table.rows)), layout="constrained")
    panels = figure.subplots(1, 2 * len(metrics), sharey=True)
    for metric, ours, theirs in zip(metrics, panels[::2], panels[1::2], strict=True):
        for place, row in enumerate(table.rows):
            if summary := _summary(runs[row.name], metric):
                ours.errorbar(summary[0], place, xerr=summary[1], fmt="o", color="C0", capsize=3)
            if metric in row.published:
                theirs.plot(row.published[metric], place, "D", color="gray")
        ours.set_xlabel(f"{metric}, measured")
        theirs.set_xlabel("published, WikiBio")
    for axes in panels:
        axes.grid(axis="y", alpha=0.3)
    panels[0].set_yticks(range(len(table.rows)), [row.name for row in table.rows], parse_math=False)
    panels[0].invert_yaxis()
    figure.suptitle(table.title)
    with replacing(path) as partial:
        figure.savefig(partial)
