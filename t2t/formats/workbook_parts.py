"""What openpyxl's streaming reader does not tell of a workbook, from the XML files inside it."""

import contextlib
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from t2t.errors import InputError
from t2t.formats.sheet import Merge

CHUNK = 1 << 20
MOST_GROWTH, ALWAYS_UNPACKED = 100, 50_000_000  # a real workbook unpacks to about ten times its size

_UNDERSCORE = b"_x005F_"
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_FAMILY = re.compile(re.escape(_STRICT) + rb"(\w+)/")
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
_RECALCULATES = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_ROW_END = re.compile(rb"</(?:\w+:)?(?:row|si)>")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_FORMULA_CELL = re.compile(
    rb"""<(?:\w+:)?c\b(?P<attributes>[^>]*)>\s*
    <(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[^>]*>)\s*
    (?:<(?:\w+:)?v\b[^>]*>(?P<result>[^<]*))?""",
    re.VERBOSE,
)


class Survey(NamedTuple):
    merges: list[Merge]
    uncomputed: str | None  # the first cell whose formula has no result


@contextlib.contextmanager
def opened_for_openpyxl(path: Path) -> Iterator[IO[bytes]]:
    """The file, or a copy without what openpyxl would misread.

    A strict workbook has other names for its namespaces. And of a shared string's escapes, openpyxl undoes just one.
    """
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > max(
            MOST_GROWTH * path.stat().st_size, ALWAYS_UNPACKED
        ):
            raise InputError(
                f"{path} unpacks to over {ALWAYS_UNPACKED // 10**6} MB and {MOST_GROWTH} times its size, which is the "
                "limit. Save it as .csv."
            )
        strings = (piece for name in archive.namelist() if "sharedStrings" in name for piece in _pieces(archive, name))
        if _STRICT not in archive.read("_rels/.rels") and not any(_UNDERSCORE in piece for piece in strings):
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            with zipfile.ZipFile(copy, "w") as converted:
                for name in filter(lambda name: name.endswith((".xml", ".rels")), archive.namelist()):
                    with converted.open(name, "w", force_zip64=True) as part:
                        for piece in _pieces(archive, name):
                            usual = _STRICT_FAMILY.sub(rb"http://schemas.openxmlformats.org/\1/2006/", piece)
                            part.write(usual.replace(_UNDERSCORE, _UNDERSCORE.lower()))
            yield copy


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A part in pieces of whole rows or strings."""
    rest = b""
    with archive.open(name) as part:
        while chunk := part.read(CHUNK):
            last_end = _ROW_END.search(chunk, max(len(chunk) - CHUNK // 8, 0))
            if last_end:
                yield rest + chunk[: last_end.end()]
            rest = chunk[last_end.end() :] if last_end else rest + chunk
    yield rest


def survey(file: IO[bytes], sheet_part: str) -> Survey:
    """A program that cannot compute saves a 0 or nothing, and asks Excel to calculate on loading."""
    from openpyxl.utils import range_boundaries

    merges = []
    uncomputed = None
    with zipfile.ZipFile(file) as archive:
        books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        has_placeholders = any(_RECALCULATES.search(archive.read(name)) for name in books)
        for piece in _pieces(archive, sheet_part):
            for cells in _MERGE.findall(piece):
                left, top, right, bottom = range_boundaries(cells.decode())
                merges.append(Merge(rows=range(top, bottom + 1), columns=range(left - 1, right)))
            if not uncomputed and _FORMULA.search(piece):
                uncomputed = next(_uncomputed_cells(piece, has_placeholders), None)
    return Survey(merges, uncomputed)


def _uncomputed_cells(piece: bytes, has_placeholders: bool) -> Iterator[str]:
    for cell in _FORMULA_CELL.finditer(piece):
        attributes = dict(re.findall(r"""(\w+)=["']([^"']*)""", cell["attributes"].decode()))
        result = (cell["result"] or b"").strip()
        is_missing = not result and attributes.get("t", "n") == "n"  # a text result may be empty
        if is_missing or (has_placeholders and result == b"0"):
            yield attributes.get("r", "without an address")
