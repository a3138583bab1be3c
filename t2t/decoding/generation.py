"""From a corpus of tables to their texts."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from t2t.data.batches import Batcher, similar_length_batches
from t2t.data.corpus import Corpus, Record
from t2t.data.tokens import detokenize
from t2t.data.transfer import to_device
from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.decoding.faithfulness import FactChecker, Span, copied_spans, unsupported_spans
from t2t.decoding.search import Hypothesis, Search, beam_search
from t2t.decoding.stepper import ModelStepper
from t2t.errors import InputError
from t2t.model.table_to_text import TableToText

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    text: str = ""
    score: float = 0.0  # the log-probability, after the length penalty
    spans: list[Span] = field(default_factory=list)  # what was copied, and from which field
    unsupported: list[str] = field(default_factory=list)  # numbers and names that the row lacks
    truncated: bool = False  # the table was cut, or the text reached the maximum length
    alternatives: list["Result"] = field(default_factory=list)  # the next best, when asked for


def search_of(
    model: TableToText,
    beam: int | None = None,
    min_length: int = 1,
    max_length: int | None = None,
    faithful: bool = False,
) -> Search:
    settings = model.settings.updated(
        {name: x for name, x in {"beam": beam, "max_length": max_length}.items() if x is not None}
    )
    if settings.labeller_only:
        raise InputError("This model was trained with --labeller-only, so it writes no text. Train one without.")
    if max_length and min_length > max_length:
        raise InputError(f"--min-length {min_length} is above --max-length {max_length}. Lower it.")
    return Search(
        settings.beam, max(settings.max_length or 100, min_length), min_length, settings.length_penalty, faithful
    )


def search_tables(
    model: TableToText, batcher: Batcher, search: Search, batch_size: int
) -> Iterator[tuple[int, list[Record], list[Hypothesis]]]:
    """Each example that has a table, with that table as the model read it and its hypotheses, longest first."""
    checker, filled = FactChecker(model.vocabulary), np.flatnonzero(batcher.table_lengths)
    for batch in similar_length_batches(batcher.table_lengths[filled], batch_size):
        part = batcher.corpus.select(filled[batch])
        tables = [part.table(row) for row in range(len(part))]
        forbidden = torch.as_tensor(checker.forbidden(tables), device=model.device) if search.faithful else None
        with torch.inference_mode():
            stepper = ModelStepper(model, to_device(batcher.tables(part), model.device), forbidden)
            found = beam_search(stepper, len(part), search)
        yield from zip(filled[batch].tolist(), tables, found, strict=True)


def tokens_of(hypothesis: Hypothesis, table: list[Record], vocabulary: Vocabulary) -> list[str]:
    cells = [token for _, tokens in table for token in tokens]
    pairs = zip(hypothesis.ids, hypothesis.sources, strict=True)
    return [cells[source] if source >= 0 else vocabulary.words[word - FIRST_WORD] for word, source in pairs]


def generate(model: TableToText, corpus: Corpus, search: Search, batch_size: int = 64, n_best: int = 1) -> list[Result]:
    """One result per example, in order. An empty table gets an empty text."""
    if not 1 <= n_best <= search.beam or batch_size < 1:
        raise InputError(f"--n-best must be from 1 to the beam, which is {search.beam}, and --batch-size at least 1.")
    batcher, checker = Batcher(corpus, model.vocabulary, model.settings), FactChecker(model.vocabulary)
    results, cut = [Result() for _ in range(len(corpus))], corpus.table_lengths > batcher.cut
    for example, table, hypotheses in search_tables(model, batcher, search, batch_size):
        ranked = []
        for hypothesis in hypotheses[:n_best]:
            tokens = tokens_of(hypothesis, table, model.vocabulary)
            trace = checker.trace(tokens, hypothesis.sources, table)
            spans, unsupported = copied_spans(tokens, trace, table), unsupported_spans(tokens, trace)
            truncated = bool(cut[example]) or not hypothesis.ended
            ranked.append(
                Result(detokenize(tokens), hypothesis.score(search.length_penalty), spans, unsupported, truncated)
            )
        if ranked:
            results[example] = replace(ranked[0], alternatives=ranked[1:])
    return results


def warn_about(results: list[Result], corpus: Corpus) -> None:
    counts = {
        "rows are empty, and get an empty text": int((corpus.table_lengths == 0).sum()),
        "rows were truncated: the table passed the model's cut, or the text --max-length": sum(
            r.truncated for r in results
        ),
        "texts state something that their row lacks; --faithful prevents that": sum(
            bool(r.unsupported) for r in results
        ),
    }
    for what, count in counts.items():
        if count:
            log.warning("%d %s.", count, what)
