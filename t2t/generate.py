"""python -m t2t.generate"""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from t2t import command_line as cli
from t2t.errors import InputError
from t2t.files import write_text

log = logging.getLogger("t2t.generate")


def generate(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    tables: Annotated[Path, Argument(help="The tables to describe.")],
    out: Annotated[Path | None, Option(help="A .txt or .jsonl file. Default: standard output.")] = None,
    beam: cli.Beam = None,
    batch_size: Annotated[int, Option(min=1, help="Tables decoded together.")] = 64,
    min_length: Annotated[int, Option(min=0, help="Fewest tokens in a text.")] = 1,
    max_length: Annotated[int | None, Option(min=1, help="Most tokens in a text. Default: the model's.")] = None,
    backend: cli.Backend = "auto",
    device: cli.Device = "auto",
    threads: cli.Threads = None,
    precision: cli.Precision = "auto",
) -> None:
    """Write a text for each table, one line per input row."""
    if out and out.suffix.lower() not in (".txt", ".jsonl"):
        raise InputError(f"{out} is not a kind of file that t2t writes. Use .txt or .jsonl.")
    runtime = cli.start_runtime(backend, device, threads, precision)
    from t2t.data.sources import read_corpus, require_split
    from t2t.decoding import generation
    from t2t.model.folder import load_model

    description = runtime.describe()
    loaded = load_model(model, backend).to(runtime.device)
    search = generation.search_of(loaded, beam, min_length, max_length)
    corpus = read_corpus(require_split(tables, "test"), with_texts=False)
    log.info(description)
    with runtime.autocast():
        results = generation.generate(loaded, corpus, search, batch_size)
    if empty := int((corpus.table_lengths == 0).sum()):
        log.warning("%d rows are empty, and get an empty text.", empty)
    if truncated := sum(result.truncated for result in results):
        log.warning("%d rows were truncated: the table passed the model's cut, or the text --max-length.", truncated)
    if out and out.suffix.lower() == ".jsonl":
        lines = [json.dumps({"generated": r.text, "score": r.score, "truncated": r.truncated}) for r in results]
    else:
        lines = [" ".join(result.text.splitlines()) for result in results]
    if out:
        write_text(out, "".join(line + "\n" for line in lines))
    else:
        print(*lines, sep="\n")


if __name__ == "__main__":
    cli.run(generate)
