"""The check command."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.formats.files import UTF_8, check_output, digest_of

log = logging.getLogger("t2t.check")


def check(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    tables: Annotated[Path, Argument(help="A sheet that has texts.")],
    out: Annotated[Path | None, Option(help="A .csv, .tsv or .xlsx file: the input, and a column `stale`.")] = None,
    fix: Annotated[bool, Option("--fix", help="Write the input again, with only the stale words changed.")] = False,
    sheet: cli.SheetName = None,
    encoding: cli.Encoding = UTF_8,
    text_column: cli.TextColumn = None,
    rename: cli.Rename = None,
) -> None:
    """Find the texts that no longer agree with their rows. It exits with 1 if one remains."""
    process.prepare_to_generate()
    from t2t.cli import filling
    from t2t.data.sources import read_input
    from t2t.inference import checking, output
    from t2t.inference.kinds import folders_for
    from t2t.inference.loading import load_engine

    filling.check_flags(tables, out, "--fix" * fix)
    if out:
        check_output(out, filling.KINDS if fix else output.SHEETS, tables)
    digest = digest_of(tables) if tables.is_file() else b""
    folders = folders_for(model, text_column)
    stale: dict[int, list[str]] = defaultdict(list)
    subjects: dict[int, str] = {}
    columns = []
    mended: dict[tuple[int, int], list[str]] = {}
    for index, folder in enumerate(folders):
        engine = load_engine(folder, Hardware("auto", "cpu"))
        schema = engine.schema(sheet, text_column, encoding, renames=rename or ())
        source = read_input(tables, schema, with_texts=False)
        fixes = []
        for finding, line in zip(checking.check(engine, source), source.lines(), strict=True):
            names = [f"{source.text_column}: {name}" if folders[1:] else name for name in finding.stale]
            if fix and finding.fixed:
                fixes.append((line, finding.fixed))
                mended[line, index] = names
            elif names:
                stale[line] += names
            if names:
                subjects.setdefault(line, f" ({finding.name})" if finding.name else "")
        columns += [filling.Column(schema, source, fixes)] * fix
    if out and fix:
        fixed, unchanged = filling.write_back(tables, digest, out, columns, as_typed=True)
        for line, index in unchanged:
            stale[line] += mended[line, index]
        log.info("Fixed %d texts in %s", fixed, out)
    elif out:
        output.write_sheet(out, source, "stale", ("; ".join(stale.get(line, ())) for line in source.lines()))
    for line, names in sorted(stale.items()):
        print(f"row {line}{subjects[line]}: {', '.join(names)}")
    log.info("Rows with a stale text%s: %d", " that only a person can mend" * fix, len(stale))
    raise Exit(int(bool(stale)))
