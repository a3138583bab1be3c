"""A system's texts: one on each line, or in a file that generate wrote."""

import contextlib
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.files import read_lines
from t2t.formats.outputs import output_columns
from t2t.formats.reading import read_sheet


def read_predictions(path: Path) -> list[str]:
    if path.suffix.lower() in (".csv", ".tsv"):
        with contextlib.suppress(InputError):  # plain lines may have these endings too
            return _texts_of_sheet(path)
    if path.suffix.lower() in (".xlsx", ".jsonl"):
        return _texts_of_sheet(path)
    return list(read_lines(path))


def _texts_of_sheet(path: Path) -> list[str]:
    """The latest run's, if there are several."""
    sheet = read_sheet(path, None)
    places = [place for place, kind in output_columns(sheet.columns).items() if kind == "generated"]
    if not places and path.suffix.lower() == ".jsonl" and "text" in sheet.columns:
        places = [sheet.columns.index("text")]
    if not places:
        raise InputError(f"{path} has no generated texts. Pass a file that generate wrote, or one text on each line.")
    return [row[places[-1]] for row in sheet.rows()]
