"""A CSV or TSV file again, with some cells filled in. Every other character stays as it was."""

import codecs
import csv
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.delimited import inert, separator_of
from t2t.formats.files import UTF_8, codec_name

BULLETS = ("- ", "+ ")
SIGNS = ("-0", "+0")  # with 0 for any digit

_CALL = re.compile(r"^\s*=|\w\(|\|.*!", re.DOTALL)  # of a function, or of another program


def _start_of(text: str) -> str:
    return re.sub(r"\d", "0", text[:2])


def guarded(text: str, bare_starts: tuple[str, ...]) -> str:
    """A shop would publish a formula guard, so a bullet or a sign gets none where the column's own texts have none."""
    start = _start_of(text)
    return text if start in bare_starts and (start in BULLETS or not _CALL.search(text)) else inert(text)


def begins_as(text: str, old: str) -> bool:
    """Whether a changed text is no more of a formula than its cell was."""
    return text.startswith("'") or (text[:1] == old[:1] and bool(_CALL.search(old) or not _CALL.search(text)))


def guarded_for_a_shop(text: str) -> str:
    """Its importer publishes a guard, even one that its exporter adds. So only what could do harm gets one."""
    return guarded(text, BULLETS) if _CALL.search(text) else text


def bare_starts_of(present: Iterable[str]) -> tuple[str, ...]:
    return tuple({_start_of(text) for text in present if text.startswith(("-", "+"))}.intersection(BULLETS + SIGNS))


def fill_delimited(source: Path, out: Path, encoding: str, texts: Iterable[tuple[int, int, str]]) -> None:
    """`texts` holds ascending row numbers, each with a cell's place and its text."""
    separator = separator_of(source, encoding)
    codec = _codec_that_keeps_the_mark(source, encoding)
    with (
        source.open(encoding=codec, newline="") as original,
        out.open("w", encoding=codec, newline="") as filled,
    ):
        rows = enumerate(_raw_rows(original, separator), 1)
        for start, own in itertools.groupby(texts, lambda text: text[0]):
            number, row = next(rows)
            while number < start:
                filled.write(row)
                number, row = next(rows)
            cells, ending = _raw_cells(row, separator)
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
        filled.writelines(row for _, row in rows)


def _codec_that_keeps_the_mark(source: Path, encoding: str) -> str:
    """One that takes a byte-order mark for a character like any other."""
    name = codec_name(encoding)
    if name not in ("utf-16", "utf-32"):
        return UTF_8 if name == "utf-8-sig" else name
    with source.open("rb") as file:
        return f"{name}-le" if file.read(2) == codecs.BOM_LE else f"{name}-be"


def _raw_rows(lines: Iterator[str], separator: str) -> Iterator[str]:
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for number, line in enumerate(lines):
            taken.append(line)
            yield line if number else line.removeprefix("\ufeff")

    for _ in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
        yield "".join(taken)
        taken.clear()


def _raw_cells(raw: str, separator: str) -> tuple[list[str], str]:
    """A row's cells with their quotes, and its line end. The reader has found the row well formed."""
    row, cells = _patterns(separator)
    match = row.fullmatch(raw)
    assert match
    return cells.findall(match[1] + separator), match[2]


@functools.cache
def _patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    mark = re.escape(separator)
    cell = rf'(?: *+"(?:[^"]++|"")*+"|(?! *")[^{mark}\r\n]*+)'
    return re.compile(rf"({cell}(?:{mark}{cell})*+)([\r\n]*)"), re.compile(rf"({cell}){mark}")


def _quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if any(map(text.__contains__, f'{separator}"\r\n')) else text
