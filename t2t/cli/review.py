"""The review command."""

import logging
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.cli.generate import generate
from t2t.config.merging import choose_settings
from t2t.errors import InputError
from t2t.formats.files import UTF_8

log = logging.getLogger("t2t.review")

ON_THE_CPU = {"backend": "auto", "device": "cpu", "threads": None, "precision": "auto"}


def review(
    tables: Annotated[Path, Argument(help="A .csv, .tsv or .xlsx export. It is never written.")],
    model: Annotated[Path, Option(help="The model's folder. If it has no model, one is made there.")],
    since: Annotated[Path | None, Option(help="An earlier export, from when its texts were right.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    sheet: cli.SheetName = None,
    encoding: cli.Encoding = UTF_8,
    text_column: cli.TextColumn = None,
    rename: cli.Rename = None,
    key: Annotated[str | None, Option(help="Of a new model: rows that share this column are one product.")] = None,
    columns: Annotated[str | None, Option(help="Of a new model: the only columns to read, between commas.")] = None,
    ignore: Annotated[str | None, Option(help="Of a new model: columns not to read, between commas.")] = None,
    language: Annotated[str | None, Option(help="Of a new model: its texts' language, such as de.")] = None,
) -> None:
    """Serve a page on this machine that takes an export to its import file: describe, reword, check and download."""
    process.prepare_to_generate()
    from t2t.cli.filling import KINDS
    from t2t.inference.kinds import folders_for
    from t2t.inference.loading import read_model
    from t2t.web.export import Reading
    from t2t.web.opening import has_model, make_model
    from t2t.web.server import server_of
    from t2t.web.session import Session

    if not tables.is_file() or tables.suffix.lower() not in KINDS:
        cause = "is no .csv, .tsv or .xlsx file. Export it as one" if tables.exists() else "does not exist"
        raise InputError(f"{tables} {cause}.")
    if model.is_file():
        raise InputError(f"{model} is a file, but --model names a folder. A phrasebook.toml in it is opened.")
    reading = Reading(sheet, text_column, encoding, rename or ())
    settings = cli.given({"key": key, "columns": columns, "ignore": ignore, "language": language})
    _warn_of_each_thing_once()
    if not has_model(model):
        given = choose_settings(None, None, settings | cli.given({"text_column": text_column}), None)
        make_model(tables, model, reading, given)
    folder = folders_for(model, text_column)[0]
    own = read_model(folder).settings
    for name in (name for name, value in settings.items() if getattr(own, name) != value):
        raise InputError(f"--{name} is for a new model, and {model} has one. Leave it out, or choose a new folder.")

    def fill(out: Path) -> None:
        flags = {"sheet": sheet, "encoding": encoding, "text_column": text_column, "rename": rename}
        generate(model=model, tables=tables, out=out, fill=True, **flags, **ON_THE_CPU)

    server, address = server_of(Session(tables, folder, reading, since), fill, port)
    print(address, flush=True)
    log.info("Each change is saved in %s as it is kept. Ctrl-C ends the review.", folder)
    if browser:
        webbrowser.open(address)
    server.serve_forever()


def _warn_of_each_thing_once() -> None:
    """The sheet is read again for each description."""
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        is_known = record.levelno == logging.WARNING and record.getMessage() in seen
        seen.add(record.getMessage())
        return not is_known

    for handler in logging.getLogger("t2t").handlers:
        handler.addFilter(is_new)
