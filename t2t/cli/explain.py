"""The explain command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.files import check_output
from t2t.formats.folders import require_split

log = logging.getLogger("t2t.explain")


@cli.with_hardware_flags
def explain(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    tables: Annotated[Path, Argument(help="The tables to describe.")],
    out: Annotated[Path, Option(help="An .html page, or a .png of one row's heat maps.")] = Path("explanation.html"),
    row: Annotated[int, Option(min=1, help="The first row to show, counted from 1 below the header.")] = 1,
    limit: Annotated[int, Option(min=1, help="The most rows on the page.")] = 200,
    beam: cli.Beam = None,
    faithful: cli.Faithful = False,
    sheet: cli.SheetName = None,
    *,
    hardware: Hardware,
) -> None:
    """Show where each word of each text came from."""
    process.prepare_to_generate()
    from t2t.data.sources import read_corpus
    from t2t.inference.loading import load_engine
    from t2t.inference.search import search_of
    from t2t.review import render
    from t2t.review.rows import explain_rows

    tables = require_split(tables, "test")
    as_picture = out.suffix.lower() == ".png"
    check_output(out, (".html", ".png"), tables)
    engine = load_engine(model, hardware)
    corpus = read_corpus(tables, engine.schema(sheet), with_texts=False)
    shown = range(len(corpus))[row - 1 :][: 1 if as_picture else limit]
    if not shown:
        raise InputError(f"--row is {row}, but {tables} has {len(corpus)} rows.")
    log.info(engine.describe())
    if len(shown) < len(corpus):
        log.info("Showing rows %d to %d of %d. --row and --limit choose others.", row, shown.stop, len(corpus))
    rows = explain_rows(engine, corpus.select(shown), search_of(engine.settings, beam, faithful=faithful))
    if as_picture:
        render.write_picture(out, rows[0])
    else:
        render.write_page(out, rows, row)
    print(f"Wrote {out}")
