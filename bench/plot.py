"""The decoding races beside the machine's limits."""

import statistics
from pathlib import Path

from matplotlib.figure import Figure

from bench.race import Race


def draw_decoding(races: list[Race], path: Path) -> None:
    figure = Figure(figsize=(2 + 2.6 * len(races), 3.2), layout="constrained")
    for axes, race in zip(figure.subplots(1, len(races), sharey=True, squeeze=False)[0], races, strict=True):
        speeds = [race.examples / statistics.mean(seconds) for seconds in race.seconds.values()]
        bars = axes.barh(
            list(race.seconds), speeds, color=["C0" if "fused" in name else "silver" for name in race.seconds]
        )
        axes.bar_label(bars, fmt="%.0f", padding=2)
        bound, seconds = max(race.limits().items(), key=lambda limit: limit[1])
        axes.axvline(race.examples / seconds, color="C3", linestyle="--", linewidth=1)
        axes.set(title=race.title.removeprefix("Decoding, "), xlabel=f"tables/s\ndashed: float32 {bound}")
        axes.margins(x=0.15)
    axes.invert_yaxis()
    figure.savefig(path, dpi=90)
