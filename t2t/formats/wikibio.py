"""WikiBio, in the layouts of paper 1's release and of the official archive."""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from t2t.errors import InputError
from t2t.formats.files import UTF_8, read_lines

Table = list[tuple[str, list[str]]]  # each record's field and tokens

_KEY = re.compile(r"(.*)_([0-9]{1,9})", re.DOTALL)


def read_box(path: Path, with_texts: bool, encoding: str = UTF_8) -> Iterator[tuple[Table, list[str]]]:
    """Each table, and its text's tokens."""
    tables = (_parse_table(line, path, number) for number, line in enumerate(read_lines(path, encoding), 1))
    if not with_texts:
        yield from ((table, []) for table in tables)
        return
    source, texts = _texts_beside(path, encoding)
    table_count = text_count = 0
    for table, text in itertools.zip_longest(tables, texts):
        if table is not None:
            table_count += 1
        if text is not None:
            text_count += 1
        if table is not None and text is not None:
            yield table, [token for token in text.replace("\t", " ").split(" ") if token]
    if table_count != text_count:
        raise InputError(
            f"{path} has {table_count} lines but {source} has {text_count}. Each table needs one line there, in order."
        )


def text_files(path: Path) -> list[Path]:
    """Those that may hold a .box file's texts."""
    return [path.with_suffix(suffix) for suffix in (".summary", ".sent", ".nb")]


def has_texts(path: Path) -> bool:
    return any(file.exists() for file in text_files(path))


def read_vocabulary(path: Path) -> list[str]:
    """The first column of `word_vocab.txt` or `field_vocab.txt`."""
    return list(dict.fromkeys(name for line in read_lines(path) if (name := line.partition("\t")[0])))


@functools.lru_cache(1 << 18)
def _parse_key(key: str) -> tuple[str, int]:
    match = _KEY.fullmatch(key)
    return (match[1], int(match[2])) if match else (key, 1)


def _parse_table(line: str, path: Path, number: int) -> Table:
    table: Table = []
    last_field, last_position = None, 0
    for cell in line.strip(" ").split("\t"):
        key, colon, token = cell.partition(":")
        if token == "<none>":
            continue
        if cell and not colon:
            raise InputError(
                f"{path}, line {number}: the cell {cell[:40]!r} has no colon. Write cells as field_1:token."
            )
        field, position = _parse_key(key)
        if not (field and token):
            continue
        if field == last_field and position > last_position:
            table[-1][1].append(token)
        else:
            table.append((field, [token]))
        last_field = field
        last_position = position
    return table


def _texts_beside(path: Path, encoding: str) -> tuple[Path, Iterator[str]]:
    summary, sentences, counts = text_files(path)
    if summary.exists():
        return summary, read_lines(summary, encoding)
    if sentences.exists() and counts.exists():
        return counts, _first_sentences(sentences, counts, encoding)
    raise InputError(f"{path} has no texts. Put {summary.name} beside it, or {sentences.name} and {counts.name}.")


def _first_sentences(sentences: Path, counts: Path, encoding: str) -> Iterator[str]:
    lines = read_lines(sentences, encoding)
    promised = found = 0
    for number, count in enumerate(read_lines(counts, encoding), 1):
        if not re.fullmatch(r" *[0-9]{1,9} *", count):
            raise InputError(f"{counts}, line {number}: {count[:40]!r} is not a number of sentences.")
        article = list(itertools.islice(lines, int(count)))
        promised += int(count)
        found += len(article)
        yield article[0] if article else ""
    found += sum(1 for _ in lines)
    if promised != found:
        raise InputError(f"{counts} adds up to {promised} sentences but {sentences} has {found}. Use a matching pair.")
