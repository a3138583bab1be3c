"""How a peer's writing is timed. Peers run in environments of their own, so nothing here imports t2t or torch.

python -m bench.peers.NAME THREADS write MODEL SOURCES.json RESULT.json
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from bench.memory import peak_megabytes

BEAM, MAX_TOKENS = 5, 100


class Writer(NamedTuple):
    write: Callable[[list[Any]], list[str]]
    weights: Path


def write(writer: Writer, sources: list[Any], result: Path) -> None:
    """Time all that a user waits for once the model is loaded: tokenising, searching and joining."""
    writer.write(sources[:1])
    start = time.perf_counter()
    texts = writer.write(sources)
    figures = {
        "rows_per_second": len(sources) / (time.perf_counter() - start),
        "memory_megabytes": peak_megabytes(),
        "model_megabytes": writer.weights.stat().st_size / 2**20,
    }
    result.write_text(json.dumps(figures | {"texts": texts}), "utf-8")


def in_sorted_batches(items: list[Any], size: int, function: Callable[[list[Any]], list[str]]) -> list[str]:
    order = sorted(range(len(items)), key=lambda index: -len(items[index]))
    batches = ([items[index] for index in order[start : start + size]] for start in range(0, len(order), size))
    return [text for _, text in sorted(zip(order, (x for batch in batches for x in function(batch)), strict=True))]


def serve_writer(writer: Callable[[Path], Writer]) -> None:
    model, sources, result = map(Path, sys.argv[3:])
    write(writer(model), json.loads(sources.read_text("utf-8")), result)
