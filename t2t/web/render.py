"""The page as one self-contained file, or one row's heat maps as a picture."""

import base64
import hashlib
import json
from importlib import resources
from pathlib import Path
from typing import Any

from t2t.errors import InputError
from t2t.formats.files import replacing
from t2t.web.explanation import Explanation

SCRIPTS = "page", "source", "editing", "questions", "wording", "products", "maps", "findings", "start"  # as their views


def page_of(content: dict[str, Any] | None = None) -> str:
    """Without `content`, it asks the server that it came from. It can run no other script, and reach nothing else."""

    def read(name: str) -> str:
        return resources.files(__package__).joinpath("page", name).read_text("utf-8")

    script = "\n".join(read(f"{name}.js") for name in SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; img-src data:"
    parts = {
        "__POLICY__": policy + "; connect-src 'self'" * (content is None),
        "__STYLE__": read("page.css"),
        "__SCRIPT__": script,
        # Without a "<", nothing in the data can close its script element. The page inserts it only as text.
        "__DATA__": json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    }
    page = read("page.html")
    for name, part in parts.items():
        page = page.replace(name, part)
    return page


def write_picture(path: Path, row: Explanation) -> None:
    from matplotlib.figure import Figure

    if not row.maps:
        raise InputError(
            "That row has no heat map: it has no text, or the model has no network with attention. "
            "Try another --row. A model without a network gets one from train --resume --epochs N."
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
