"""python -m t2t.demo"""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from t2t import command_line as cli

SMALL = {"word_size": 64, "hidden_size": 128, "min_tables": 5, "learning_rate": 3e-3, "schedule": "linear"}


def demo(minutes: Annotated[float, Option(help="How long to train.")] = 1.0) -> None:
    """Train on a built-in corpus of invented people, then describe people that the model has not seen."""
    runtime = cli.start_runtime("auto", "auto", None, "auto")
    from t2t.data.builtin import builtin_examples
    from t2t.data.corpus import Corpus
    from t2t.data.tokens import detokenize
    from t2t.decoding.generation import generate, search_of
    from t2t.model.folder import load_model
    from t2t.training.fit import choose_settings, fit

    with tempfile.TemporaryDirectory() as folder:
        fit(None, Path(folder), choose_settings(None, None, SMALL | {"max_minutes": minutes}, None), runtime)
        model = load_model(Path(folder))
    unseen = builtin_examples(5, seed=1)
    for (table, _), result in zip(unseen, generate(model, Corpus.from_examples(unseen), search_of(model)), strict=True):
        print("\n" + " | ".join(f"{field}: {detokenize(tokens)}" for field, tokens in table) + f"\n  -> {result.text}")


if __name__ == "__main__":
    cli.run(demo)
