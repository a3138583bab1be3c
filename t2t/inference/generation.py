"""From a corpus of tables to their texts."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace

from t2t.data.batches import Batcher
from t2t.data.corpus import Corpus, Record
from t2t.data.tokens import detokenize
from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.errors import InputError
from t2t.inference.engine import Engine
from t2t.inference.search import Search
from t2t.planning.faithfulness import Span, copied_spans, unsupported_spans
from t2t_kernels.search import Hypothesis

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


def generate(engine: Engine, corpus: Corpus, search: Search, batch_size: int = 64, n_best: int = 1) -> list[Result]:
    """One result per example, in order. An empty table gets an empty text."""
    if not 1 <= n_best <= search.beam or batch_size < 1:
        raise InputError(f"--n-best must be from 1 to the beam, which is {search.beam}, and --batch-size at least 1.")
    vocabulary = engine.model.vocabulary
    batcher = Batcher(corpus, vocabulary, engine.model.settings)
    results, cut = [Result() for _ in range(len(corpus))], corpus.table_lengths > batcher.cut
    for example, table, hypotheses in engine.search(batcher, search, batch_size):
        ranked = []
        for hypothesis in hypotheses[:n_best]:
            tokens = tokens_of(hypothesis, table, vocabulary)
            trace = engine.checker.trace(tokens, hypothesis.sources, table)
            spans, unsupported = copied_spans(tokens, trace, table), unsupported_spans(tokens, trace)
            truncated = bool(cut[example]) or not hypothesis.ended
            ranked.append(
                Result(detokenize(tokens), hypothesis.score(search.length_penalty), spans, unsupported, truncated)
            )
        if ranked:
            results[example] = replace(ranked[0], alternatives=ranked[1:]) if n_best > 1 else ranked[0]
    return results


def concerns(results: list[Result], corpus: Corpus) -> Counter[str]:
    """What a user should be warned of, with the number of rows for each."""
    empty, truncated = int((corpus.table_lengths == 0).sum()), sum(result.truncated for result in results)
    unsupported = sum(bool(result.unsupported) for result in results)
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
