"""The peers' table and plot."""

from pathlib import Path

from matplotlib.figure import Figure

Results = dict[str, dict[str, dict[str, dict[str, float]]]]  # data set, system, training minutes, figure

FACTS = {"omitted_values": "Omitted, %", "unsupported_values": "Unsupported, %", "clean_rows": "Clean rows, %"}
CURVES = {"bleu": "BLEU", "parent": "PARENT", "clean_rows": "clean rows, %"}
COSTS = {"rows_per_second": "Rows/s", "memory_megabytes": "Memory, MB", "model_megabytes": "Model, MB"}


def rounded(cost: float) -> str:
    return f"{cost:,.{int(cost < 100)}f}"


def markdown(results: Results, minutes: list[str]) -> str:
    """All but BLEU is of the longest-trained model."""
    header = ["Data", "System", *(f"BLEU, {budget} min" for budget in minutes), "PARENT"]
    header += [*FACTS.values(), *COSTS.values()]
    lines = [header, ["---", "---"] + ["---:"] * (len(header) - 2)]
    for data, systems in results.items():
        for name, runs in systems.items():
            last = runs[minutes[-1]]
            scores = [f"{runs[budget]['bleu']:.1f}" if budget in runs else "" for budget in minutes]
            scores += [f"{last[key]:.1f}" for key in ("parent", *FACTS)]
            lines.append([data, name, *scores, *(rounded(last[key]) for key in COSTS)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(14, 2.9 * len(results)), layout="constrained")
    names = dict.fromkeys(name for systems in results.values() for name in systems)
    colours = {name: f"C{index}" for index, name in enumerate(names)}
    for (*curves, bars), (data, systems) in zip(
        figure.subplots(len(results), len(CURVES) + 1, squeeze=False), results.items(), strict=True
    ):
        for axes, (metric, title) in zip(curves, CURVES.items(), strict=True):
            for name, runs in systems.items():
                axes.semilogx(list(map(float, runs)), [run[metric] for run in runs.values()], "o-", color=colours[name])
            ticks = sorted({minutes for runs in systems.values() for minutes in runs}, key=float)
            axes.set(title=f"{data}: {title}", xlabel="training minutes on one core")
            axes.set_xticks(list(map(float, ticks)), ticks)
            axes.minorticks_off()
            axes.grid(alpha=0.3)
        speeds = [list(runs.values())[-1]["rows_per_second"] for runs in systems.values()]
        drawn = bars.barh(list(systems), speeds, color=[colours[name] for name in systems], log=True)
        bars.bar_label(drawn, fmt=rounded, padding=2)
        bars.set(title=f"{data}: rows a second")
        bars.set_xlim(min(1, min(speeds) / 2), 5 * max(speeds))
        bars.invert_yaxis()
    figure.savefig(path, dpi=90)
