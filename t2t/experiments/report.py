"""A measured table as Markdown and as a plot, beside the published figures."""

import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from t2t.experiments.paper_tables import Table
from t2t.formats.files import replacing

Runs = dict[str, list[dict[str, Any]]]  # a row's name -> its scores for each seed

COLUMNS = ("bleu", "omitted_values", "unsupported_values", "bleu_tokens", "rouge4", "parent", "label_accuracy")


def _summary(runs: list[dict[str, Any]], metric: str) -> tuple[float, float | None] | None:
    values = [run[metric] for run in runs if metric in run]
    return (statistics.mean(values), statistics.stdev(values) if len(values) > 1 else None) if values else None


def markdown(table: Table, runs: Runs, caveat: str) -> str:
    measured = [name for name in COLUMNS if any(_summary(runs[row.name], name) for row in table.rows)]
    published = [name for name in COLUMNS if any(name in row.published for row in table.rows)]
    lines = [["Row", *measured, *(f"published {name}" for name in published)]]
    lines.append(["---"] + ["---:"] * (len(lines[0]) - 1))
    for row in table.rows:
        summaries = [_summary(runs[row.name], name) for name in measured]
        cells = ["" if not s else f"{s[0]:.2f}" + ("" if s[1] is None else f" ± {s[1]:.2f}") for s in summaries]
        lines.append([row.name, *cells, *(f"{row.published[n]:.2f}" if n in row.published else "" for n in published)])
    seeds = len(runs[table.rows[0].name])
    spread = f"Mean and standard deviation of {seeds} seeds." if seeds > 1 else "One seed."
    return f"## {table.title}\n\n{spread} {caveat}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plot(table: Table, runs: Runs, path: Path) -> None:
    """Measured and published figures get an axis each, since on other data they share no scale."""
    metrics = [name for name in COLUMNS if any(name in row.published for row in table.rows)]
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
