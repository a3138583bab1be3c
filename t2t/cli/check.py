"""The check command."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.formats.files import UTF_8, check_output, digest_of

if TYPE_CHECKING:
    from t2t.inference.checking import Finding

log = logging.getLogger("t2t.check")


def check(
    model: Annotated[Path, Argument(help="A folder that train wrote, or a phrasebook.toml.")],
    tables: Annotated[Path, Argument(help="A sheet that has texts.")],
    out: Annotated[Path | None, Option(help="A .csv, .tsv or .xlsx file: the input, and a column `stale`.")] = None,
    since: Annotated[Path | None, Option(help="The sheet as it was when its texts were right.")] = None,
    fix: Annotated[bool, Option("--fix", help="Write the input again, with only the stale words changed.")] = False,
    sheet: cli.SheetName = None,
    encoding: cli.Encoding = UTF_8,
    text_column: cli.TextColumn = None,
    rename: cli.Rename = None,
) -> None:
    """Find the texts that no longer agree with their rows. It exits with 1 if one remains."""
    process.prepare_to_generate()
    from t2t.cli import filling
    from t2t.inference import checking, output
    from t2t.inference.kinds import folders_for
    from t2t.inference.loading import load_engine

    filling.check_flags(tables, out, "--fix" * fix)
    if out:
        check_output(out, filling.KINDS if fix else output.SHEETS, tables)
    if out and since:
        check_output(out, filling.KINDS if fix else output.SHEETS, since)
    digest = digest_of(tables) if tables.is_file() else b""
    folders = folders_for(model, text_column)
    found: dict[tuple[int, int], Finding] = {}  # by row, and by text column
    labels, columns, unchecked = [], [], 0
    for index, folder in enumerate(folders):
        engine = load_engine(folder, Hardware("auto", "cpu"))
        schema = engine.schema(sheet, text_column, encoding, requires=bool(since), renames=rename or ())
        source, old = checking.opened(tables, schema), checking.opened(since, schema) if since else None
        fixes = []
        for finding, line in zip(checking.check(engine, source, old), source.lines(), strict=True):
            unchecked += finding.unchecked
            if finding.stale:
                found[line, index] = finding
            if finding.fixed:
                fixes.append((line, finding.fixed))
        labels.append(f"{source.text_column}: " * (len(folders) > 1))
        columns.append(filling.Column(schema, source, fixes))
    fixed = 0
    if out and fix:
        fixed, unchanged = filling.write_back(tables, digest, out, columns, as_typed=True)
        for cell in unchanged:
            found[cell] = replace(found[cell], fixed=None, changes=[], unsure="its cell cannot take the change")
    rows = {
        line: [(labels[index], found[line, index]) for _, index in cells]
        for line, cells in itertools.groupby(sorted(found), lambda cell: cell[0])
    }
    if out and not fix:
        output.write_sheet(out, source, "stale", ("; ".join(_names(rows.get(line, []))) for line in source.lines()))
    for line, own in rows.items():
        print("\n".join(_report(line, own, fix)))
    left = sum(not (fix and all(finding.fixed for _, finding in own)) for own in rows.values())
    if fix:
        log.info("Fixed %d texts in %s", fixed, out)
    log.info("Rows with a stale text%s: %d", " that only a person can mend" * fix, left)
    if unchecked and since:
        log.warning("Texts that were not checked, since no row of %s is surely theirs: %d", since, unchecked)
    elif unchecked:
        log.warning(
            "Texts with words that the phrasebook cannot read, and so cannot check: %d. "
            "To check any text, pass --since with the export that it was written for.",
            unchecked,
        )
    raise Exit(int(bool(left)))


def _names(findings: "list[tuple[str, Finding]]") -> list[str]:
    return [label + name for label, finding in findings for name in finding.stale]


def _report(line: int, findings: "list[tuple[str, Finding]]", fix: bool) -> Iterator[str]:
    name = next((f" ({finding.name})" for _, finding in findings if finding.name), "")
    yield f"row {line}{name}: {', '.join(_names(findings))}"
    for label, finding in findings if fix else ():
        for before, after in finding.changes:
            yield from (f"  - {label}{before}", f"  + {label}{after}")
        if not finding.fixed:
            yield f"  {label}not fixed: {finding.unsure}"
