"""Explanations as one self-contained page, or one row's heat maps as a picture."""

import json
from importlib import resources
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.files import replacing, write_text
from t2t.review.batch import Review
from t2t.review.rows import Explanation


def write_page(path: Path, review: Review) -> None:
    # A row's entries that are empty are left out, since a page may have ten thousand rows.
    rows = [{name: value for name, value in vars(row).items() if value or value == 0} for row in review.rows]
    content = vars(review) | {"rows": rows}
    # Without a "<", nothing in the data can close its script element. The page inserts it only as text.
    data = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    names = "page.html", "page.css", "page.js", "maps.js", "wording.js", "rows.js"
    page, style, *scripts = (resources.files(__package__).joinpath(name).read_text("utf-8") for name in names)
    script = "\n".join(scripts)
    write_text(path, page.replace("/* page.css */", style).replace("/* page.js */", script).replace("__DATA__", data))


def write_picture(path: Path, row: Explanation) -> None:
    from matplotlib.figure import Figure

    if not row.maps:
        raise InputError(
            "That row has no heat map: it has no text, or the model has no network with attention. Try another --row."
        )
    labels = [f"{row.records[record][0][:20]}: {token[:20]}" for record, token in row.cells]
    size = 3.5 + len(row.maps) * (0.5 + 0.17 * len(row.words)), 2 + 0.17 * len(labels)
    figure = Figure(figsize=size, dpi=min(100, 16_000 / max(size)), layout="constrained")
    panels = figure.subplots(1, len(row.maps), sharey=True, squeeze=False)[0]
    for axes, (name, weights) in zip(panels, row.maps.items(), strict=True):
        image = axes.imshow(list(zip(*weights, strict=True)), cmap="Blues", vmin=0, vmax=100, aspect="auto")
        axes.set_title(f"{name} attention")
        axes.set_xticks(range(len(row.words)), [word[:20] for word in row.words], rotation=90, size=8, parse_math=False)
        axes.set_yticks(range(len(labels)), labels, size=8, parse_math=False)
    figure.colorbar(image, ax=panels, label="weight, %", fraction=0.02)
    with replacing(path) as partial:
        figure.savefig(partial)
