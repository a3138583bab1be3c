"""The generate command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.files import UTF_8, check_output, digest_of
from t2t.formats.folders import require_split
from t2t.formats.spool import Spool

log = logging.getLogger("t2t.generate")


@cli.with_hardware_flags
def generate(
    model: Annotated[Path, Argument(help="A folder that train wrote, or a phrasebook.toml.")],
    tables: Annotated[Path, Argument(help="The tables to describe.")],
    out: Annotated[Path | None, Option(help="A .txt, .jsonl, .csv, .tsv or .xlsx file. Default: print.")] = None,
    beam: cli.Beam = None,
    n_best: Annotated[int, Option(min=1, help="Hypotheses to keep for each row, in .jsonl output.")] = 1,
    batch_size: Annotated[int, Option(min=1, help="Tables decoded together.")] = 64,
    min_length: cli.MinLength = 1,
    max_length: cli.MaxLength = None,
    only_missing: Annotated[
        bool, Option("--only-missing", help="Leave the output empty where a row has a text.")
    ] = False,
    faithful: cli.Faithful = False,
    sheet: cli.SheetName = None,
    require: cli.Require = None,
    max_characters: cli.MaxCharacters = None,
    fill: Annotated[bool, Option("--fill", help="Write the input again, with a text where it has none.")] = False,
    keep_flagged: Annotated[bool, Option("--keep-flagged", help="Give flagged texts too. Read each of them.")] = False,
    vary: cli.Vary = False,
    encoding: cli.Encoding = UTF_8,
    text_column: cli.TextColumn = None,
    rename: cli.Rename = None,
    *,
    hardware: Hardware,
) -> None:
    """Write a text for each table, one line per input row."""
    process.prepare_to_generate()
    from t2t.cli import filling, streaming
    from t2t.data import sources
    from t2t.formats import wikibio
    from t2t.inference import generation, output
    from t2t.inference.descriptions import Places, read_descriptions
    from t2t.inference.kinds import folders_for
    from t2t.inference.loading import load_engine
    from t2t.inference.search import search_of

    tables = require_split(tables, "test")
    filling.check_flags(tables, out, "--fill" * fill)
    if out:
        check_output(out, filling.KINDS if fill else output.KINDS, tables)
    if n_best > 1 and not (out and out.suffix.lower() == ".jsonl"):
        raise InputError("--n-best needs a file with room for several texts a row. Pass --out FILE.jsonl.")
    digest = digest_of(tables) if fill and tables.is_file() else b""
    with_texts = only_missing and tables.suffix.lower() == ".box" and wikibio.has_texts(tables)
    columns, left_out = [], list[int]()
    for folder in folders_for(model, text_column)[: None if fill else 1]:
        engine = load_engine(folder, hardware)
        search = search_of(
            engine.settings,
            beam,
            min_length=min_length,
            max_length=max_length,
            faithful=faithful,
            n_best=n_best,
            batch_size=batch_size,
            require=require,
            max_characters=max_characters,
            keep_flagged=keep_flagged,
            vary=vary,
        )
        schema = engine.schema(sheet, text_column, encoding, bool(require), rename or ())
        source = sources.read_input(tables, schema, with_texts).spooled()
        writer = generation.writer_of(engine, search, source.fields)
        descriptions = read_descriptions(folder) if fill else []
        typed = Places(source)(descriptions, engine) if descriptions else {}
        if descriptions:
            log.info("%d rows get the text that was typed or accepted for them in t2t review.", len(typed))
        results = streaming.results_of(source, writer, only_missing or fill, typed)
        texts = filling.fit_to_fill(source, results, search, left_out, typed)
        columns.append(filling.Column(schema, source, texts, typed))
    log.info(engine.describe())

    if out and fill:
        if columns[1:]:  # one progress bar at a time
            columns = [column._replace(texts=Spool(column.texts)) for column in columns]
        log.info("Filled in %d texts in %s", filling.write_back(tables, digest, out, columns).texts, out)
        if left_out:
            command = filling.explain_command(model, tables, schema, text_column, search)
            log.warning(
                "%d flagged texts were left out; --keep-flagged keeps them. To see them: %s", len(left_out), command
            )
    elif out:
        output.write_results(out, results, source)
        log.info("Wrote %d rows to %s", source.row_count, out)
    else:
        for result in results:
            print(output.as_line(result))
