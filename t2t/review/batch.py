"""What goes on the page: what `--fill` would do with a run of rows and the flagged ones, and the wording of all."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from t2t.data.corpus import Record
from t2t.data.markup import visible
from t2t.data.sources import Input
from t2t.data.tokens import detokenize
from t2t.inference.advice import Advice
from t2t.inference.engine import Engine
from t2t.inference.generation import name_of, required_fields, writer_of
from t2t.inference.results import Result, Written
from t2t.inference.search import Search
from t2t.review.rows import Explanation, explain
from t2t.review.wording import Wording

MOST_ROWS, ROWS_WITH_MAPS = 10_000, 200  # a row adds a kilobyte to the page, and its heat maps add several
MOST_FLAGGED = 1000  # beyond the chosen run

NOTHING = Written(Result(), [], [])


@dataclass
class Review:
    rows: list[Explanation] = field(default_factory=list)
    total: int = 0  # the counts are of the whole input
    described: int = 0
    flagged: int = 0
    left_off: int = 0  # flagged rows for which there was no room
    wording: dict[str, Any] | None = None
    suggestions: list[dict[str, Any]] = field(default_factory=list)


def review(engine: Engine, source: Input, search: Search, chosen: range, folder: Path) -> Review:
    """`chosen` holds row numbers, from 1."""
    found, advice = Review(), Advice()
    room = MOST_FLAGGED
    write = writer_of(engine, search, source.fields)
    wording = Wording(engine, folder) if engine.grammar else None
    columns = _columns_to_show(engine, source, search)
    # A researcher looks at a free model's texts for a corpus in which every row has one.
    writes_all = not wording and all(example.text for example in source.examples if example.table)
    lines, keys = source.first_lines(), source.keys()
    for window in source.windows():
        rows = list(zip(window, lines, keys, strict=False))
        wanted = [(example.table, key) for example, _, key in rows if writes_all or not example.text]
        texts = iter(write([table for table, _ in wanted], [key for _, key in wanted]))
        for (whole, present), line, key in rows:
            is_described = bool(present) and not writes_all
            text, name = NOTHING if is_described else next(texts), name_of(whole, write)
            found.total += 1
            found.described += is_described
            found.flagged += text.result.flagged
            advice.add(text.needs, line, name or key)
            if wording and is_described:
                wording.note_described(line, present)
            elif wording and text.result.text:
                wording.count(whole, text)
            if found.total not in chosen:
                found.left_off += text.result.flagged and not room
                if not (text.result.flagged and room):
                    continue
                room -= 1
            table: list[Record] = [record for record in whole if not wording or record[0] in columns]
            with_maps = not wording or found.total - found.described < chosen.start + ROWS_WITH_MAPS
            row = explain(engine, found.total, table, text, list(columns), with_maps)
            row.line, row.key, row.name = line, key, name
            if is_described:
                row.present = visible(detokenize(present), engine.layout.is_html)[0].strip() or " "
            elif wording and text.result.text:
                row.uses, row.owners = wording.owners(table, text)
            found.rows.append(row)
    found.wording = wording.content() if wording else None
    found.suggestions = [each._asdict() for each in advice.suggestions()]
    return found


def _columns_to_show(engine: Engine, source: Input, search: Search) -> dict[str, None]:
    """Under a phrasebook, only those that a text could say. The page may be passed on, and the others be private."""
    if not engine.grammar:
        return dict.fromkeys(source.fields)
    named = itertools.chain(engine.grammar.book.fields, engine.grammar.fields)
    known = {*named, *required_fields(search.require, [*engine.vocabulary.fields, *source.fields])}
    return dict.fromkeys(name for name in source.fields or engine.vocabulary.fields if name in known)
