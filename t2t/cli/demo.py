"""The demo command."""

import tempfile
from typing import Annotated

from typer import Option

import t2t
from t2t.cli import process
from t2t.data.builtin import invented_people


def demo(minutes: Annotated[float, Option(help="How long to train.")] = 1.0) -> None:
    """Train on a built-in corpus of invented people, then describe people that the model has not seen."""
    process.prepare_to_learn()
    with tempfile.TemporaryDirectory() as folder:
        model = t2t.fit(invented_people(), out=folder, max_minutes=minutes, hidden_size=128, word_size=64)
    unseen = [{name: value for name, value in row.items() if name != "text"} for row in invented_people(5, seed=1)]
    for row, result in zip(unseen, model.generate(unseen), strict=True):
        print("\n" + " | ".join(f"{name}: {value}" for name, value in row.items()) + f"\n  -> {result.text}")
