"""What texts leave out and make up, by an aligner that is learned from the references and owes nothing to any model."""

from collections.abc import Sequence
from typing import NamedTuple

from t2t.data.corpus import Corpus, Record
from t2t.data.facts import fact_form, fact_words, supported_forms
from t2t.data.references import References
from t2t.data.tokens import tokenize
from t2t.planning.alignment import learn_aligner
from t2t.planning.facts import Text, form_of
from t2t.planning.faithfulness import Trace, unsupported_spans
from t2t.planning.planner import Step, learn_planner
from t2t.planning.teaching import sample_of

FACT_METRICS = ("omitted_values", "unsupported_values", "clean_rows")


class Count(NamedTuple):
    values: int
    omitted: int
    unsupported: int


class FactCounter:
    """Learning the aligner is the slow part, so one counter serves every system that is scored on a corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.sample = sample_of(corpus.select((corpus.text_lengths > 0).nonzero()[0]))
        tables = self.sample.tables()
        texts = [Text(self.sample.text(example)) for example in range(len(self.sample))]
        self.aligner = learn_aligner(tables, texts, [])
        facts = map(self.aligner.fields.facts_of, tables)
        rows = [(own, self.aligner.read(own, text).mentions) for own, text in zip(facts, texts, strict=True)]
        self.planner = learn_planner(rows, self.aligner.fields)

    def __call__(self, predictions: Sequence[str], references: References) -> dict[str, float]:
        """In percent. The first two are of the values that the references usually mention."""
        written = list(map(self._tokens, predictions))
        factual = set(fact_words(self.sample, list({token for tokens in written for token in tokens})))
        counts = [
            self._count(tokens, self.corpus.table(example), factual)
            for tokens, example in zip(written, references.examples.tolist(), strict=True)
        ]
        values = max(sum(each.values for each in counts), 1)
        return {
            "omitted_values": 100 * sum(each.omitted for each in counts) / values,
            "unsupported_values": 100 * sum(each.unsupported for each in counts) / values,
            "clean_rows": 100 * sum(1 for each in counts if not (each.omitted or each.unsupported)) / len(counts),
        }

    def _tokens(self, text: str) -> list[str]:
        return list(filter(None, text.split(" "))) if self.corpus.pretokenized else tokenize(text)

    def _count(self, tokens: list[str], table: list[Record], factual: set[str]) -> Count:
        facts = self.aligner.fields.facts_of(table)
        reading = self.aligner.read(facts, Text(tokens))
        wanted = {fact for fact, _ in self.planner.steps(facts)}
        unsaid = wanted - {mention.fact for mention in reading.mentions}
        supported = supported_forms(table)
        sources = {source for mention in reading.mentions for source in Step(mention.fact, mention.manner).sources}
        is_false = [
            token in factual
            and fact_form(token) not in supported
            and not self.aligner.cues.belongs(form_of(token), sources)
            for token in tokens
        ]
        for place in (*reading.strays, *(mention.start for mention in reading.misstated)):
            is_false[place] = True
        return Count(len(wanted), len(unsaid), len(unsupported_spans(tokens, Trace([], is_false))))
