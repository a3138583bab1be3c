"""Writing freely, as the papers' models do."""

from collections.abc import Collection, Sequence

from t2t.data import markup
from t2t.data.corpus import Corpus, Example, Record
from t2t.data.faithfulness import copied_spans, unquoted_fields, unsupported_spans
from t2t.data.tokens import detokenize
from t2t.inference.engine import Engine
from t2t.inference.results import CUT, Result, Written
from t2t.inference.search import Hypothesis, Search, tokens_of


class FreeWriter:
    subject = ""

    def __init__(self, engine: Engine, search: Search, required: Collection[str]) -> None:
        self.engine = engine
        self.search = search
        self.required = set(required)

    def __call__(self, tables: list[list[Record]], keys: Sequence[str] = ()) -> list[Written]:
        return self.of_corpus(Corpus.from_examples(Example(table, []) for table in tables))

    def warn_of_unused_lines(self) -> None:
        """It has no lines."""

    def of_corpus(self, corpus: Corpus) -> list[Written]:
        """Equal tables are searched once."""
        distinct = corpus.distinct_tables
        batcher = self.engine.batcher(corpus.select(distinct))
        is_cut = (batcher.corpus.table_lengths > batcher.cut).tolist()
        texts = dict.fromkeys(distinct.tolist(), Written(Result(), [], []))
        for example, table, hypotheses in self.engine.search(batcher, self.search):
            written = [self._written(each, table, is_cut[example]) for each in hypotheses]
            best, *others = written or [Written(Result(omitted=unquoted_fields([], table, self.required)), [], [])]
            texts[int(distinct[example])] = best.with_alternatives(others)
        return list(map(texts.__getitem__, corpus.first_with_same_table.tolist()))

    def _written(self, hypothesis: Hypothesis, table: list[Record], is_cut: bool) -> Written:
        tokens = tokens_of(hypothesis, table, self.engine.vocabulary)
        trace = self.engine.checker.trace(tokens, hypothesis.sources, table)
        shown, records = tokens, trace.records
        if self.engine.layout.is_html:
            pieces = list(markup.as_html(tokens))
            shown = [token for token, _ in pieces]
            records = [None if place is None else records[place] for _, place in pieces]
        result = Result(
            text=detokenize(shown),
            score=hypothesis.score(self.search.length_penalty),
            spans=copied_spans(shown, records, table),
            unsupported=unsupported_spans(tokens, trace),
            truncated=is_cut or not hypothesis.ended,
            held_back="" if hypothesis.ended else CUT,
            omitted=unquoted_fields(tokens, table, self.required),
        )
        return Written(result, table, hypothesis.ids, (tokens, trace))
