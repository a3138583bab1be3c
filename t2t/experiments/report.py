"""A measured table as Markdown, CSV, LaTeX and a plot, beside the published figures."""

import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from t2t.experiments.paper_tables import Table
from t2t.experiments.rows import Row
from t2t.formats.files import replacing

Scores = dict[str, list[dict[str, Any]]]  # a row's name -> its scores for each seed
Cells = list[list[str]]  # a header, then a line for each row

COLUMNS = ("bleu", "omitted_values", "unsupported_values", "bleu_tokens", "rouge4", "parent", "chrf", "label_accuracy")
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "_&%$#{}"} | {"±": r"$\pm$", "\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
)


def _summary(runs: list[dict[str, Any]], metric: str) -> tuple[float, float | None] | None:
    values = [run[metric] for run in runs if metric in run]
    return (statistics.mean(values), statistics.stdev(values) if len(values) > 1 else None) if values else None


def _columns(table: Table, runs: Scores) -> tuple[list[str], list[str]]:
    """The metrics that were measured, and those that were published."""
    measured = [name for name in COLUMNS if any(_summary(runs[row.name], name) for row in table.rows)]
    return measured, [name for name in COLUMNS if any(name in row.published for row in table.rows)]


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _measured(runs: Scores, name: str | None, metric: str) -> float | None:
    summary = _summary(runs.get(name or "", []), metric)
    return summary[0] if summary else None


def _differences(table: Table, runs: Scores, row: Row) -> list[float | None]:
    """From its baseline, for each measured and each published column, if the baseline is among the table's rows."""
    measured, published = _columns(table, runs)
    base = next((each.published for each in table.rows if each.name == row.baseline), {})
    pairs = [(_measured(runs, row.name, name), _measured(runs, row.baseline, name)) for name in measured]
    pairs += [(row.published.get(name), base.get(name)) for name in published]
    return [None if own is None or other is None else own - other for own, other in pairs]


def _has_brackets(table: Table) -> bool:
    return not {row.baseline for row in table.rows}.isdisjoint(row.name for row in table.rows)


def legend(table: Table) -> str:
    spread = f"Mean and standard deviation of {table.seeds} seeds." if table.seeds > 1 else "One seed."
    return spread + (" In brackets, the difference from the last row above that has none." * _has_brackets(table))


def cells(table: Table, runs: Scores) -> Cells:
    """For reading: `mean ± deviation (difference)`."""
    measured, published = _columns(table, runs)
    lines = [["Row", *measured, *(f"published {name}" for name in published)]]
    for row in table.rows:
        summaries = [_summary(runs[row.name], name) or () for name in measured]
        figures = [" ± ".join(filter(None, map(_figure, summary))) for summary in summaries]
        figures += [_figure(row.published.get(name)) for name in published]
        brackets = ["" if each is None else f" ({each:+.2f})" for each in _differences(table, runs, row)]
        lines.append([row.name, *map("".join, zip(figures, brackets, strict=True))])
    return lines


def grid(table: Table, runs: Scores) -> Cells:
    """For a program: each mean, standard deviation and difference in a column of its own."""
    measured, published = _columns(table, runs)
    published_names = [f"published_{name}" for name in published]
    lines = [["row", *(name + end for name in measured for end in ("", "_sd")), *published_names]]
    if _has_brackets(table):
        lines[0] += [f"{name}_difference" for name in (*measured, *published_names)]
    for row in table.rows:
        figures = [figure for name in measured for figure in _summary(runs[row.name], name) or (None, None)]
        figures += map(row.published.get, published)
        figures += _differences(table, runs, row) if _has_brackets(table) else []
        lines.append([row.name, *map(_figure, figures)])
    return lines


def with_chosen_values(lines: Cells, chosen: dict[str, dict[str, Any]]) -> Cells:
    """A further column for each setting that was searched. `chosen` has each row's values."""
    names = list(dict.fromkeys(name for values in chosen.values() for name in values))
    header, *rows = lines
    return [header + names, *(line + [str(chosen[line[0]].get(name, "")) for name in names] for line in rows)]


def latex(lines: Cells) -> str:
    """A tabular that needs no package."""
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in lines)
    begin = r"\begin{tabular}{l" + "r" * (len(lines[0]) - 1) + "}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def markdown(lines: Cells) -> str:
    header, *rows = lines
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))


def plot(table: Table, runs: Scores, path: Path) -> None:
    """Measured and published figures get an axis each, since on other data they share no scale."""
    _, published = _columns(table, runs)
    panels = [(metric, side) for metric in published for side in ("measured", "published")] or [("bleu", "measured")]
    figure = Figure(figsize=(3.5 + 2.2 * len(panels), 1.4 + 0.35 * len(table.rows)), layout="constrained")
    every_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for (metric, side), axes in zip(panels, every_axes, strict=True):
        for place, row in enumerate(table.rows):
            if side == "measured" and (summary := _summary(runs[row.name], metric)):
                axes.errorbar(summary[0], place, xerr=summary[1], fmt="o", color="C0", capsize=3)
            if side == "published" and metric in row.published:
                axes.plot(row.published[metric], place, "D", color="gray")
        axes.set_xlabel(f"{metric}, measured" if side == "measured" else "published, WikiBio")
        axes.grid(axis="y", alpha=0.3)
    every_axes[0].set_yticks(range(len(table.rows)), [row.name for row in table.rows], parse_math=False)
    every_axes[0].invert_yaxis()
    figure.suptitle(table.title)
    with replacing(path) as partial:
        figure.savefig(partial)
