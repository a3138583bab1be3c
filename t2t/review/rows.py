"""What there is to show about each row: its text, the text's sources, and the attention behind each word."""

from dataclasses import dataclass, field

from t2t.data.corpus import Corpus
from t2t.data.tokens import bare, detokenize, spellings
from t2t.inference.engine import Engine
from t2t.inference.search import Search, tokens_of
from t2t.planning.faithfulness import unsupported_spans


@dataclass
class Explanation:
    records: list[tuple[str, str]] = field(default_factory=list)  # field and value
    cells: list[tuple[int, str]] = field(default_factory=list)  # the record and spelling of each token that was read
    words: list[str] = field(default_factory=list)  # each with the space before it
    sources: list[int | None] = field(default_factory=list)  # the record that each word was copied from
    flagged: list[bool] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    maps: dict[str, list[list[float]]] = field(default_factory=dict)  # [words, cells]; the last is the one in use


def explain_rows(engine: Engine, corpus: Corpus, search: Search) -> list[Explanation]:
    """A model without the papers' attention gets no heat maps."""
    batcher = engine.batcher(corpus)
    rows = [Explanation() for _ in range(len(corpus))]
    for example, table, hypotheses in engine.search(batcher, search):
        for best in hypotheses[:1]:
            tokens = tokens_of(best, table, engine.vocabulary)
            trace = engine.checker.trace(tokens, best.sources, table)
            cells = [(record, bare(token)) for record, (_, value) in enumerate(table) for token in value]
            maps = engine.heat_maps(batcher.tables(batcher.corpus.select([example])), best.ids) if tokens else {}
            rows[example] = Explanation(
                records=[(name, detokenize(value)) for name, value in table],
                cells=cells[: batcher.cut],
                words=spellings(tokens),
                sources=trace.records,
                flagged=trace.unsupported,
                unsupported=unsupported_spans(tokens, trace),
                maps={name: weights.astype(float).round(3).tolist() for name, weights in maps.items()},
            )
    return rows
