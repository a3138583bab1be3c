"""The evaluate command."""

import functools
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.files import UTF_8, check_output

if TYPE_CHECKING:
    from t2t.experiments.evaluation import System

log = logging.getLogger("t2t.evaluate")


@cli.with_hardware_flags
def evaluate(
    data: Annotated[Path, Argument(help="Tables with their texts: a file, or a folder of splits.")],
    model: Annotated[
        list[Path] | None, Option(help="A folder that train wrote, or a phrasebook.toml. Repeat it to compare.")
    ] = None,
    predictions: Annotated[
        list[Path] | None, Option(help="A line per table or row, or generate's output. Likewise.")
    ] = None,
    split: Annotated[str | None, Option(help="train, valid or test. Default: test if it has texts, or valid.")] = None,
    text_column: Annotated[str | None, Option(help="Default: the model's, or text, description or summary.")] = None,
    sheet: cli.SheetName = None,
    beam: cli.Beam = None,
    resamples: Annotated[int, Option(min=0, help="Bootstrap resamples for the 95% intervals; 0 for none.")] = 1000,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object, or a list for several systems.")] = False,
    encoding: cli.Encoding = UTF_8,
    per_example: Annotated[Path | None, Option(help="A .csv, .tsv or .jsonl file for each table's scores.")] = None,
    rename: cli.Rename = None,
    *,
    hardware: Hardware,
) -> None:
    """Score models, or files of predictions, with BLEU, chrF, ROUGE-4, PARENT and counts of facts."""
    if not (model or predictions):
        raise InputError("Pass either --model MODEL or --predictions FILE, or several of them.")
    for source in [data, *(predictions or ())] if per_example else ():
        check_output(cast(Path, per_example), (".csv", ".tsv", ".jsonl"), source)
    process.prepare_to_generate()
    from t2t.data.columns import Schema
    from t2t.data.sources import read_corpus, read_input, split_to_score
    from t2t.data.splits import usable
    from t2t.experiments.evaluation import System
    from t2t.inference.kinds import folders_for
    from t2t.inference.loading import load_engine

    systems = []
    for folder in model or ():
        engine = load_engine(folders_for(folder, text_column)[0], hardware.exact())
        schema = engine.schema(sheet, text_column, encoding, renames=rename or ())
        path = split_to_score(data, split, schema)
        log.info("%s\nScoring %s", engine.describe(), path)
        systems.append(System.of_model(engine, usable(read_corpus(path, schema), path), beam))
    if predictions:
        schema = Schema(text_column, sheet=sheet, encoding=encoding)
        path = split_to_score(data, split, schema)
        opened = read_input(path, schema)
        corpus = opened.corpus()
        usable(corpus, path)
        log.info("Scoring %s", path)
        systems += [System.of_file(file, corpus, opened.examples_by_row()) for file in predictions]

    names = list(map(str, [*(model or ()), *(predictions or ())]))
    if per_example:
        _write_rows(
            per_example,
            [{"system": name} | row for name, each in zip(names, systems, strict=True) for row in each.by_table()],
        )
    summaries = _summaries(names, systems, resamples)
    if as_json:
        print(json.dumps(summaries if len(summaries) > 1 else summaries[0]))
    else:
        print("\n\n".join("\n".join(_lines(summary)) for summary in summaries))


def _summaries(names: list[str], systems: list["System"], resamples: int) -> list[dict[str, Any]]:
    """Each later system is tested against the first."""
    from t2t.metrics.facts import FactCounter

    counter_of = functools.cache(FactCounter)
    summaries = [system.summary(resamples, counter_of(system.corpus)) for system in systems]
    if len(systems) == 1:
        return summaries
    first = systems[0]
    for name, system, summary in zip(names, systems, summaries, strict=True):
        summary["system"] = name
        if system is first or not (resamples and system.texts and first.texts):
            continue
        if system.references.texts == first.references.texts:
            summary["p_values"] = system.scores.p_values(first.scores, resamples)
        else:
            log.warning("%s reads the data as other tables than %s does, so there is no paired test.", name, names[0])
    return summaries


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    from t2t.metrics.facts import FACT_METRICS
    from t2t.metrics.scores import METRICS

    if "system" in summary:
        yield summary["system"]
    for name in filter(summary.__contains__, (*METRICS, "label_accuracy", *FACT_METRICS)):
        line = f"{name:18}{summary[name]:6.2f}"
        if interval := summary.get("intervals", {}).get(name):
            line += "   95% interval {:.2f} to {:.2f}".format(*interval)
        if p := summary.get("p_values", {}).get(name):
            line += f"   p = {p:.3f} against the first"
        yield line
    if "bleu_signature" in summary:
        yield f"{summary['tables']} tables. BLEU signature: {summary['bleu_signature']}"


def _write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    from t2t.formats.delimited import write_delimited
    from t2t.formats.json_rows import write_json_lines

    if path.suffix.lower() == ".jsonl":
        write_json_lines(path, rows)
    else:
        write_delimited(path, [*map(list, rows[:1]), *(list(map(str, row.values())) for row in rows)])
