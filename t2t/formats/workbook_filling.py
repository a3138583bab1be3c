"""A workbook again, with some cells filled in. Only those cells' XML changes, so nothing else can be lost."""

import html
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple
from xml.parsers import expat

from t2t.errors import InputError
from t2t.formats.workbook_writing import for_excel

CHUNK = 1 << 20
ROW, CELL, IN_CELL = 3, 4, 5  # depths under the worksheet's root


class Edit(NamedTuple):
    start: int  # bytes
    stop: int
    cell: str


def fill_workbook(source: Path, out: Path, part: str, texts: Iterable[tuple[int, int, str]]) -> None:
    """`texts` holds row numbers, each with a cell's place and its text."""
    by_place: dict[int, dict[int, str]] = defaultdict(dict)
    for row, place, text in texts:
        by_place[place][row] = text
    with zipfile.ZipFile(source) as original:
        if any(name.startswith("_xmlsignatures/") for name in original.namelist()):
            raise InputError(f"{source} is signed, and filling it would lose the signature. Save an unsigned copy.")
        edits = []
        for place, own in sorted(by_place.items()):
            with original.open(part) as sheet:
                edits += _Editor(source, place, own).edits_of(sheet)
        edits.sort(key=lambda edit: edit.start)
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as filled:
            for entry in original.infolist():
                copied = zipfile.ZipInfo(entry.filename, entry.date_time)
                copied.compress_type = zipfile.ZIP_DEFLATED
                copied.file_size = 2 * entry.file_size  # from this, zipfile decides on its 64-bit form
                with original.open(entry) as old, filled.open(copied, "w") as new:
                    _copy(old, new, edits if entry.filename == part else [])


def _copy(old: IO[bytes], new: IO[bytes], edits: list[Edit]) -> None:
    for start, stop, cell in edits:
        while old.tell() < start:
            new.write(old.read(min(start - old.tell(), CHUNK)))
        old.read(stop - start)
        new.write(cell.encode("ascii", "xmlcharrefreplace"))
    shutil.copyfileobj(old, new)


class _Editor:
    """Finds in each wanted row the cell to replace, or the place where it is missing."""

    def __init__(self, source: Path, place: int, texts: dict[int, str]) -> None:
        self.source = source
        self.column = place + 1
        self.texts = texts
        self.edits: list[Edit] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.depth = self.row = self.last_column = 0
        self.prefix = self.style = ""
        self.old_cell: int | None = None  # where it starts

    def edits_of(self, sheet: IO[bytes]) -> list[Edit]:
        self.parser.ParseFile(sheet)
        return self.edits

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        from openpyxl.utils import coordinate_to_tuple, range_boundaries

        self.depth += 1
        name = tag.rpartition(":")[2]
        if (self.depth, name) == (ROW, "row"):
            self.row = int(attributes.get("r", self.row + 1))
            self.prefix = tag.removesuffix(name)
            self.last_column = 0
            self.old_cell = None
            self.style = ""
        elif (self.depth, name) == (IN_CELL, "f") and attributes.get("t") in ("array", "dataTable"):
            left, top, right, bottom = range_boundaries(attributes["ref"])
            covered = (row for row in self.texts if top <= row <= bottom) if left <= self.column <= right else ()
            for row in covered:
                raise self._formula_in(row)
        elif self.row not in self.texts:
            return
        elif self.depth == CELL:
            self.last_column = coordinate_to_tuple(attributes["r"])[1] if "r" in attributes else self.last_column + 1
            if name != "c" or self.last_column > self.column:
                self._put_text()
            elif self.last_column == self.column:
                self.old_cell = self.parser.CurrentByteIndex
                self.style = f' s="{int(attributes["s"])}"' if "s" in attributes else ""
        elif (self.depth, name) == (IN_CELL, "f") and self.old_cell is not None:
            raise self._formula_in(self.row)

    def _formula_in(self, row: int) -> InputError:
        return InputError(
            f"{self.source}, cell {self._address(row)}: it holds a formula, which its text would replace. Clear it."
        )

    def _end(self, tag: str) -> None:
        if self.depth == ROW and self.row in self.texts:
            self._put_text()
        self.depth -= 1

    def _address(self, row: int) -> str:
        from openpyxl.utils import get_column_letter

        return f"{get_column_letter(self.column)}{row}"

    def _put_text(self) -> None:
        [text] = for_excel(0, [self.texts.pop(self.row)])
        x = self.prefix
        content = f'<{x}is><{x}t xml:space="preserve">{html.escape(text, quote=False)}</{x}t></{x}is>'
        here = self.parser.CurrentByteIndex
        cell = f'<{x}c r="{self._address(self.row)}"{self.style} t="inlineStr">{content}</{x}c>'
        self.edits.append(Edit(here if self.old_cell is None else self.old_cell, here, cell))
