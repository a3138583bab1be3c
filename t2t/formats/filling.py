"""A CSV or TSV file again, with some cells filled in. Every other character stays as it was."""

import codecs
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.delimited import inert, separator_of
from t2t.formats.files import UTF_8, codec_name

BULLETS = ("- ", "+ ")


def guarded(text: str, bare_bullets: tuple[str, ...]) -> str:
    """A shop would publish a formula guard, so a bullet gets none where the column's own texts have it bare."""
    return text if text.startswith(bare_bullets) else inert(text)


def bare_bullets_of(present: Iterable[str]) -> tuple[str, ...]:
    return tuple({text[:2] for text in present}.intersection(BULLETS))


def fill_delimited(source: Path, out: Path, encoding: str, texts: Iterable[tuple[int, int, str]]) -> None:
    """`texts` holds ascending numbers of the lines on which rows start, each with a cell's place and its text."""
    separator = separator_of(source, encoding)
    codec = _codec_that_keeps_the_mark(source, encoding)
    with (
        source.open(encoding=codec, newline="") as original,
        out.open("w", encoding=codec, newline="") as filled,
    ):
        lines = enumerate(original, 1)
        for start, own in itertools.groupby(texts, lambda text: text[0]):
            number, line = next(lines)
            while number < start:
                filled.write(line)
                number, line = next(lines)
            cells, ending = _raw_cells(line, (later for _, later in lines), separator)
            for _, place, text in own:
                cells += [""] * (place + 1 - len(cells))
                cells[place] = _quoted(text, separator)
            try:
                filled.write(separator.join(cells) + ending)
            except UnicodeEncodeError as error:
                raise InputError(
                    f"{source}, row {start}: its text has {error.object[error.start]!r}, which {encoding} cannot hold. "
                    "Save the file as UTF-8."
                ) from None
        filled.writelines(line for _, line in lines)


def _codec_that_keeps_the_mark(source: Path, encoding: str) -> str:
    """One that takes a byte-order mark for a character like any other."""
    name = codec_name(encoding)
    if name not in ("utf-16", "utf-32"):
        return UTF_8 if name == "utf-8-sig" else name
    with source.open("rb") as file:
        return f"{name}-le" if file.read(2) == codecs.BOM_LE else f"{name}-be"


def _raw_cells(line: str, later_lines: Iterator[str], separator: str) -> tuple[list[str], str]:
    """A row's cells with their quotes, and its line end. The reader has found the row well formed."""
    row, cells = _patterns(separator)
    while not (match := row.fullmatch(line)):
        line += next(later_lines)
    return cells.findall(match[1] + separator), match[2]


@functools.cache
def _patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    mark = re.escape(separator)
    cell = rf'(?: *+"(?:[^"]++|"")*+"|(?! *")[^{mark}\r\n]*+)'
    return re.compile(rf"({cell}(?:{mark}{cell})*+)([\r\n]*)"), re.compile(rf"({cell}){mark}")


def _quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if any(map(text.__contains__, f'{separator}"\r\n')) else text
