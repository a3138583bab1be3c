"""Which rows of an input go on the page: a run of rows that the user chose, and those that are flagged."""

from dataclasses import dataclass, field

from t2t.data.sources import Input
from t2t.inference.engine import Engine
from t2t.inference.generation import writer_of
from t2t.inference.search import Search
from t2t.review.rows import Explanation, explain

MOST_FLAGGED = 1000  # beyond the chosen run; each adds some kilobytes to the page


@dataclass
class Review:
    rows: list[Explanation] = field(default_factory=list)
    total: int = 0  # the counts are of the whole input
    flagged: int = 0
    omitting: int = 0
    unsupported: int = 0
    left_off: int = 0  # flagged rows for which there was no room


def review(engine: Engine, source: Input, search: Search, chosen: range) -> Review:
    """`chosen` holds row numbers, from 1."""
    found = Review()
    room = MOST_FLAGGED
    write = writer_of(engine, search, source.fields)
    for window in source.windows():
        tables = [example.table for example in window]
        for table, text in zip(tables, write(tables), strict=True):
            found.total += 1
            if text.result.omitted:
                found.omitting += 1
            if text.result.unsupported:
                found.unsupported += 1
            if text.result.flagged:
                found.flagged += 1
            if found.total not in chosen:
                if not text.result.flagged:
                    continue
                if not room:
                    found.left_off += 1
                    continue
                room -= 1
            found.rows.append(explain(engine, found.total, table, text, source.fields))
    return found
