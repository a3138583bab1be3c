"""The explain command."""

import itertools
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.files import UTF_8, check_output, write_text
from t2t.formats.folders import require_split

log = logging.getLogger("t2t.explain")


@cli.with_hardware_flags
def explain(
    model: Annotated[Path, Argument(help="A folder that train wrote, or a phrasebook.toml.")],
    tables: Annotated[Path, Argument(help="The tables to describe.")],
    out: Annotated[Path, Option(help="An .html page, or a .png of one row's heat maps.")] = Path("explanation.html"),
    row: Annotated[int, Option(min=1, help="The first row to show, counted from 1 below the header.")] = 1,
    limit: Annotated[int | None, Option(min=1, help="The most rows on the page, besides 1,000 held back.")] = None,
    beam: cli.Beam = None,
    faithful: cli.Faithful = False,
    sheet: cli.SheetName = None,
    require: cli.Require = None,
    min_length: cli.MinLength = 1,
    max_length: cli.MaxLength = None,
    max_characters: cli.MaxCharacters = None,
    vary: cli.Vary = False,
    encoding: cli.Encoding = UTF_8,
    text_column: cli.TextColumn = None,
    rename: cli.Rename = None,
    *,
    hardware: Hardware,
) -> None:
    """Write a read-only page to pass on: the texts, their wording, what is held back, and each word's source."""
    process.prepare_to_generate()
    from t2t.data.sources import read_input
    from t2t.inference.descriptions import read_descriptions
    from t2t.inference.generation import writer_of
    from t2t.inference.kinds import folders_for
    from t2t.inference.loading import load_engine
    from t2t.inference.search import search_of
    from t2t.web import explanation, render, report

    tables = require_split(tables, "test")
    check_output(out, (".html", ".png"), tables)
    folder = folders_for(model, text_column)[0]
    engine = load_engine(folder, hardware)
    search = search_of(
        engine.settings,
        beam,
        min_length=min_length,
        max_length=max_length,
        faithful=faithful,
        require=require,
        max_characters=max_characters,
        keep_flagged=out.suffix.lower() == ".png",
        vary=vary,
    )
    # The columns that are set aside are read too, so that the page can find a product by its article number.
    schema = engine.schema(sheet, text_column, encoding, bool(require or engine.grammar), rename or ())
    source = read_input(tables, schema, with_texts=False).spooled()
    if row > len(source):
        raise InputError(f"--row is {row}, but {tables} has {len(source)} rows.")
    log.info(engine.describe())
    if out.suffix.lower() == ".png":
        [chosen] = itertools.islice(source.examples, row - 1, row)
        [text] = writer_of(engine, search, source.fields)([chosen.table])
        render.write_picture(out, explanation.explain(engine, chosen.table, text))
    else:
        limit = limit or (report.MOST_ROWS if engine.grammar else report.ROWS_WITH_MAPS)
        shown = range(row, min(row + limit, len(source) + 1))
        content, counts, left_off = report.report_of(engine, source, search, shown, read_descriptions(folder))
        log.info("%d of %d rows are held back.", counts["held"], counts.total())
        if len(shown) < len(source):
            log.info("Showing rows %d to %d, and the held-back ones. --row and --limit choose others.", row, shown[-1])
        if left_off:
            log.warning("%d held-back rows are not on the page, which holds %d of them.", left_off, report.MOST_HELD)
        write_text(out, render.page_of(content))
    print(f"Wrote {out}")
