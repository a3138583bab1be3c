"""The evaluate command."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.files import UTF_8, read_lines

log = logging.getLogger("t2t.evaluate")


@cli.with_hardware_flags
def evaluate(
    data: Annotated[Path, Argument(help="Tables with their texts: a file, or a folder of splits.")],
    model: Annotated[Path | None, Option(help="A folder that train wrote.")] = None,
    predictions: Annotated[Path | None, Option(help="UTF-8, one line per distinct table or row.")] = None,
    split: Annotated[str | None, Option(help="train, valid or test. Default: test if it has texts, or valid.")] = None,
    text_column: Annotated[str | None, Option(help="Default: the model's, or text, description or summary.")] = None,
    sheet: cli.SheetName = None,
    beam: cli.Beam = None,
    resamples: Annotated[int, Option(min=0, help="Bootstrap resamples for the 95% intervals; 0 for none.")] = 1000,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    encoding: cli.Encoding = UTF_8,
    *,
    hardware: Hardware,
) -> None:
    """Score a model, or a file of predictions, with BLEU, ROUGE-4, PARENT and counts of facts."""
    if (model is None) == (predictions is None):
        raise InputError("Pass either --model MODEL or --predictions FILE.")
    from t2t.data.columns import Schema
    from t2t.data.references import align_predictions, references_of
    from t2t.data.sources import read_corpus, split_to_score
    from t2t.data.splits import usable
    from t2t.metrics.facts import FACT_METRICS, FactCounter
    from t2t.metrics.scores import METRICS, score

    if model:
        process.prepare_to_generate()
        from t2t.experiments.evaluation import evaluate_model
        from t2t.inference.loading import load_engine

        engine = load_engine(model, hardware)
        schema = engine.schema(sheet, text_column, encoding)
        path = split_to_score(data, split, schema)
        corpus = usable(read_corpus(path, schema), path)
        log.info("%s\nScoring %s", engine.describe(), path)
        scores = evaluate_model(engine, corpus, beam, resamples, FactCounter(corpus))
    elif predictions:
        schema = Schema(text_column, sheet=sheet, encoding=encoding)
        path = split_to_score(data, split, schema)
        corpus = read_corpus(path, schema)
        usable(corpus, path)
        references = references_of(corpus)
        texts = align_predictions(list(read_lines(predictions)), corpus, references, predictions)
        log.info("Scoring %s", path)
        scores = score(texts, corpus, references, resamples) | FactCounter(corpus)(texts, references)

    if as_json:
        print(json.dumps(scores))
        return
    for name in filter(scores.__contains__, (*METRICS, "label_accuracy", *FACT_METRICS)):
        interval = scores.get("intervals", {}).get(name)
        print(
            f"{name:18}{scores[name]:6.2f}" + ("   95% interval {:.2f} to {:.2f}".format(*interval) if interval else "")
        )
    if "bleu_signature" in scores:
        print(f"{scores['tables']} tables. BLEU signature: {scores['bleu_signature']}")
