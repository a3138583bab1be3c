"""A workbook again, with some cells filled in. Only those cells' XML changes, so nothing else can be lost."""

import html
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat

from t2t.errors import InputError
from t2t.formats.rich_text import Run, reworded, runs_of
from t2t.formats.workbook_writing import for_excel

CHUNK = 1 << 20
ROW, CELL, IN_CELL = 3, 4, 5  # depths under the worksheet's root


class Edit(NamedTuple):
    start: int  # bytes
    stop: int
    cell: str


class Target(NamedTuple):
    """A cell to write, or the place where it is missing."""

    start: int  # bytes
    stop: int
    row: int
    place: int
    text: str
    prefix: str  # of the sheet's elements
    style: str
    old: list[Run] | int  # its present text, or the index of that among the shared strings


def fill_workbook(source: Path, out: Path, part: str, texts: Iterable[tuple[int, int, str]]) -> list[tuple[int, int]]:
    """`texts` holds row numbers, each with a cell's place and its text.

    It returns the rows and places of the cells that were left as they are, since they would have lost their fonts.
    """
    by_place: dict[int, dict[int, str]] = defaultdict(dict)
    for row, place, text in texts:
        by_place[place][row] = text
    with zipfile.ZipFile(source) as original:
        if any(name.startswith("_xmlsignatures/") for name in original.namelist()):
            raise InputError(f"{source} is signed, and filling it would lose the signature. Save an unsigned copy.")
        targets = []
        for place, own in sorted(by_place.items()):
            with original.open(part) as sheet:
                targets += _Finder(source, place, own).targets_in(sheet)
        shared = _shared_strings(original, {each.old for each in targets if isinstance(each.old, int)})
        edits, unchanged = [], []
        for target in sorted(targets, key=lambda each: each.start):
            if runs := reworded(shared.get(target.old, []) if isinstance(target.old, int) else target.old, target.text):
                edits.append(Edit(target.start, target.stop, _cell(target, runs)))
            else:
                unchanged.append((target.row, target.place))
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as filled:
            for entry in original.infolist():
                copied = zipfile.ZipInfo(entry.filename, entry.date_time)
                copied.compress_type = zipfile.ZIP_DEFLATED
                copied.file_size = 2 * entry.file_size  # from this, zipfile decides on its 64-bit form
                with original.open(entry) as old, filled.open(copied, "w") as new:
                    _copy(old, new, edits if entry.filename == part else [])
    return unchanged


def _shared_strings(archive: zipfile.ZipFile, wanted: set[int]) -> dict[int, list[Run]]:
    found = {}
    for name in (name for name in archive.namelist() if wanted and name.lower().endswith("sharedstrings.xml")):
        with archive.open(name) as part:
            strings = (each for _, each in ElementTree.iterparse(part) if each.tag.rpartition("}")[2] == "si")
            for index, string in enumerate(strings):
                if index in wanted:
                    found[index] = runs_of(string)
                string.clear()
    return found


def _address(row: int, place: int) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(place + 1)}{row}"


def _cell(target: Target, runs: list[Run]) -> str:
    x = target.prefix
    for_excel(0, [target.text])  # which refuses one that is too long

    def words(run: Run) -> str:
        return f'<{x}t xml:space="preserve">{html.escape(for_excel(0, [run.text])[0], quote=False)}</{x}t>'

    def with_font(run: Run) -> str:
        font = "".join(
            f"<{x}{name}" + "".join(f' {key}="{html.escape(value)}"' for key, value in attributes) + "/>"
            for name, attributes in run.font
        )
        return f"<{x}r>{font and f'<{x}rPr>{font}</{x}rPr>'}{words(run)}</{x}r>"

    content = "".join(map(with_font if any(run.font for run in runs) else words, runs))
    style = target.style and f' s="{int(target.style)}"'
    return f'<{x}c r="{_address(target.row, target.place)}"{style} t="inlineStr"><{x}is>{content}</{x}is></{x}c>'


def _copy(old: IO[bytes], new: IO[bytes], edits: list[Edit]) -> None:
    for start, stop, cell in edits:
        while old.tell() < start:
            new.write(old.read(min(start - old.tell(), CHUNK)))
        old.read(stop - start)
        new.write(cell.encode("ascii", "xmlcharrefreplace"))
    shutil.copyfileobj(old, new)


class _Finder:
    """Finds in each wanted row the cell to replace, or the place where it is missing."""

    def __init__(self, source: Path, place: int, texts: dict[int, str]) -> None:
        self.source = source
        self.column = place + 1
        self.texts = texts
        self.targets: list[Target] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters
        self.depth = self.row = self.last_column = 0
        self.prefix = self.style = self.column_style = ""
        self.old_cell: int | None = None  # where it starts
        self.builder: ElementTree.TreeBuilder | None = None  # of that cell, while it is being read
        self.old: list[Run] | int = []

    def targets_in(self, sheet: IO[bytes]) -> list[Target]:
        self.parser.ParseFile(sheet)
        return self.targets

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        from openpyxl.utils import coordinate_to_tuple, range_boundaries

        self.depth += 1
        name = tag.rpartition(":")[2]
        if (self.depth, name) == (ROW, "col") and int(attributes["min"]) <= self.column <= int(attributes["max"]):
            self.column_style = attributes.get("style", "")
        elif (self.depth, name) == (ROW, "row"):
            self.row = int(attributes.get("r", self.row + 1))
            self.prefix = tag.removesuffix(name)
            self.last_column = 0
            self.old_cell = None
            self.old = []
            # Excel shows a cell that the file lacks in its row's style, or else in its column's.
            has_style = attributes.get("customFormat") in ("1", "true")
            self.style = attributes.get("s", "") if has_style else self.column_style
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
                self.style = attributes.get("s", "")
                self.builder = ElementTree.TreeBuilder()
        elif (self.depth, name) == (IN_CELL, "f") and self.old_cell is not None:
            raise self._formula_in(self.row)
        if self.builder:
            self.builder.start(name, attributes)

    def _characters(self, text: str) -> None:
        if self.builder:
            self.builder.data(text)

    def _formula_in(self, row: int) -> InputError:
        cell = _address(row, self.column - 1)
        return InputError(f"{self.source}, cell {cell}: it holds a formula, which its text would replace. Clear it.")

    def _end(self, tag: str) -> None:
        if self.builder:
            element = self.builder.end(tag.rpartition(":")[2])
            if self.depth == CELL:
                index = element.findtext("v") if element.get("t") == "s" else None
                self.old = int(index) if index else [run for each in element.iterfind("is") for run in runs_of(each)]
                self.builder = None
        if self.depth == ROW and self.row in self.texts:
            self._put_text()
        self.depth -= 1

    def _put_text(self) -> None:
        here = self.parser.CurrentByteIndex
        start, text = here if self.old_cell is None else self.old_cell, self.texts.pop(self.row)
        self.targets.append(Target(start, here, self.row, self.column - 1, text, self.prefix, self.style, self.old))
