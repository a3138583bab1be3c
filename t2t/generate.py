"""python -m t2t.generate"""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from t2t import command_line as cli
from t2t.errors import InputError
from t2t.files import check_output

log = logging.getLogger("t2t.generate")


def generate(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    tables: Annotated[Path, Argument(help="The tables to describe.")],
    out: Annotated[Path | None, Option(help="A .txt, .jsonl, .csv, .tsv or .xlsx file. Default: print.")] = None,
    beam: cli.Beam = None,
    n_best: Annotated[int, Option(min=1, help="Hypotheses to keep for each row, in .jsonl output.")] = 1,
    batch_size: Annotated[int, Option(min=1, help="Tables decoded together.")] = 64,
    min_length: Annotated[int, Option(min=0, help="Fewest tokens in a text.")] = 1,
    max_length: Annotated[int | None, Option(min=1, help="Most tokens in a text. Default: the model's.")] = None,
    only_missing: Annotated[
        bool, Option("--only-missing", help="Leave the output empty where a row has a text.")
    ] = False,
    faithful: cli.Faithful = False,
    sheet: cli.SheetName = None,
    backend: cli.Backend = "auto",
    device: cli.Device = "auto",
    threads: cli.Threads = None,
    precision: cli.Precision = "auto",
) -> None:
    """Write a text for each table, one line per input row."""
    runtime = cli.start_runtime(backend, device, threads, precision)
    from t2t.data import sources, wikibio
    from t2t.decoding import generation, output
    from t2t.model.folder import load_model, schema_of

    tables = sources.require_split(tables, "test")
    if out:
        check_output(out, output.KINDS, tables)
    if n_best > 1 and not (out and out.suffix.lower() == ".jsonl"):
        raise InputError("--n-best needs a file with room for several texts a row. Pass --out FILE.jsonl.")
    description, loaded = runtime.describe(), load_model(model, backend).to(runtime.device)
    search = generation.search_of(loaded, beam, min_length, max_length, faithful)
    with_texts = only_missing and tables.suffix.lower() == ".box" and wikibio.has_texts(tables)
    source = sources.read_input(tables, schema_of(loaded, sheet), with_texts)
    log.info(description)

    wanted = [row for row, length in enumerate(source.corpus.text_lengths) if not (only_missing and length)]
    corpus = source.corpus.select(wanted)
    with runtime.autocast():
        written = generation.generate(loaded, corpus, search, batch_size, n_best)
    generation.warn_about(written, corpus)
    by_row = dict(zip(wanted, written, strict=True))
    results = [by_row.get(row) or generation.Result() for row in range(len(source.corpus))]
    if out:
        output.write_results(out, results, source)
        log.info("Wrote %d texts to %s", len(written), out)
    else:
        print(output.as_lines(results), end="")


if __name__ == "__main__":
    cli.run(generate)
