"""Describing a file of any length in bounded memory: a window of rows at a time, sorted by length within it."""

import itertools
import logging
import time
from collections.abc import Collection, Iterator

from t2t.data.sources import Input
from t2t.inference.advice import Advice
from t2t.inference.generation import Writer, name_of
from t2t.inference.results import Concerns, Result
from t2t.progress import ProgressDisplay

log = logging.getLogger(__name__)


def results_of(source: Input, write: Writer, only_missing: bool, typed: Collection[int] = ()) -> Iterator[Result]:
    """One result for each row of a spooled input, in its order. The rows with the `typed` numbers get none."""
    return source.by_row(_for_each_table(source, write, only_missing, typed), Result())


def _for_each_table(source: Input, write: Writer, only_missing: bool, typed: Collection[int]) -> Iterator[Result]:
    concerns = Concerns()
    advice, lines, keys = Advice(), source.first_lines(), source.keys()
    done = 0
    started = time.monotonic()
    with ProgressDisplay() as show:
        for window in source.windows():
            rows = list(zip(window, lines, keys, strict=False))
            wanted = [not (only_missing and example.text) and line not in typed for example, line, _ in rows]
            tables = [example.table for example in itertools.compress(window, wanted)]
            labels = list(itertools.compress(rows, wanted))
            texts = write(tables, [key for _, _, key in labels])
            results = [text.result for text in texts]
            for text, (example, line, key) in zip(texts, labels, strict=True):
                if text.needs:
                    advice.add(text.needs, line, name_of(example.table, write) or key)
            concerns.add(results, tables.count([]))
            written = iter(results)
            yield from (next(written) if flag else Result() for flag in wanted)
            done += len(window)
            seconds = time.monotonic() - started
            show(f"row {done}  {done / seconds:.0f} rows/s", done / len(source), seconds)
    concerns.warn()
    write.warn_of_unused_lines()
    if advice.counts:
        log.info(advice.describe())
