"""Describing a file of any length in bounded memory: a window of rows at a time, sorted by length within it."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterator

from t2t.cli.progress import ProgressDisplay
from t2t.data.corpus import Corpus
from t2t.data.sources import Input
from t2t.inference.generation import Result, concerns, warn_about


def results_of(source: Input, describe: Callable[[Corpus], list[Result]], only_missing: bool) -> Iterator[Result]:
    """One result for each row of a spooled input, in its order."""
    return source.by_row(_for_each_table(source, describe, only_missing), Result())


def _for_each_table(source: Input, describe: Callable[[Corpus], list[Result]], only_missing: bool) -> Iterator[Result]:
    counts = Counter[str]()
    done = 0
    started = time.monotonic()
    with ProgressDisplay() as show:
        for window in source.windows():
            wanted = [not (only_missing and example.text) for example in window]
            corpus = Corpus.from_examples(itertools.compress(window, wanted), source.pretokenized, source.fields)
            results = describe(corpus)
            counts.update(concerns(results, corpus))
            written = iter(results)
            yield from (next(written) if flag else Result() for flag in wanted)
            done += len(window)
            seconds = time.monotonic() - started
            show(f"row {done}  {done / seconds:.0f} rows/s", done / len(source), seconds)
    warn_about(counts)
