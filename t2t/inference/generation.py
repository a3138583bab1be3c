"""From a corpus of tables to their texts."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from t2t.data.corpus import Corpus, Record
from t2t.data.tokens import detokenize
from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.inference.engine import Engine
from t2t.inference.search import Hypothesis, Search
from t2t.planning.faithfulness import Span, copied_spans, unsupported_spans

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    text: str = ""
    score: float = 0.0  # the log-probability, after the length penalty
    spans: list[Span] = field(default_factory=list)  # what was copied, and from which field
    unsupported: list[str] = field(default_factory=list)  # numbers and names that the row lacks
    truncated: bool = False  # the table was cut, or the text reached the maximum length
    alternatives: list["Result"] = field(default_factory=list)  # the next best, when asked for


def tokens_of(hypothesis: Hypothesis, table: list[Record], vocabulary: Vocabulary) -> list[str]:
    cells = [token for _, tokens in table for token in tokens]
    pairs = zip(hypothesis.ids, hypothesis.sources, strict=True)
    return [cells[source] if source >= 0 else vocabulary.words[word - FIRST_WORD] for word, source in pairs]


def generate(engine: Engine, corpus: Corpus, search: Search) -> list[Result]:
    """One result per example, in order. An empty table gets an empty text, and equal tables are searched once."""
    distinct = corpus.distinct_tables
    batcher = engine.batcher(corpus.select(distinct))
    is_cut = (batcher.corpus.table_lengths > batcher.cut).tolist()
    results = [Result()] * len(distinct)
    for example, table, hypotheses in engine.search(batcher, search):
        ranked = [_result(engine, hypothesis, table, search, is_cut[example]) for hypothesis in hypotheses]
        if ranked:
            results[example] = replace(ranked[0], alternatives=ranked[1:]) if ranked[1:] else ranked[0]
    return [results[index] for index in np.searchsorted(distinct, corpus.first_with_same_table).tolist()]


def _result(engine: Engine, hypothesis: Hypothesis, table: list[Record], search: Search, is_cut: bool) -> Result:
    tokens = tokens_of(hypothesis, table, engine.vocabulary)
    trace = engine.checker.trace(tokens, hypothesis.sources, table)
    return Result(
        text=detokenize(tokens),
        score=hypothesis.score(search.length_penalty),
        spans=copied_spans(tokens, trace, table),
        unsupported=unsupported_spans(tokens, trace),
        truncated=is_cut or not hypothesis.ended,
    )


def concerns(results: list[Result], corpus: Corpus) -> Counter[str]:
    """What a user should be warned of, with the number of rows for each."""
    empty = int(np.count_nonzero(corpus.table_lengths == 0))
    truncated = sum(1 for result in results if result.truncated)
    unsupported = sum(1 for result in results if result.unsupported)
    return Counter(
        {
            "rows are empty, and get an empty text": empty,
            "rows were truncated: the table passed the model's cut, or the text --max-length": truncated,
            "texts state something that their row lacks; --faithful prevents that": unsupported,
        }
    )


def warn_about(counts: Counter[str]) -> None:
    for what, count in counts.items():
        if count:
            log.warning("%d %s.", count, what)
