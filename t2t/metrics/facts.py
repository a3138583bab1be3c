"""What texts leave out and make up, by an aligner that is learned from the references and owes nothing to any model."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from t2t.data.corpus import Corpus, Record
from t2t.data.facts import fact_words, supported_forms
from t2t.data.faithfulness import Trace, unsupported_spans
from t2t.data.quotes import Fact, Text
from t2t.data.references import References
from t2t.data.tokens import form_of, tokenize
from t2t.planning.alignment import Mention, learn_aligner, sources_of
from t2t.planning.language import Language
from t2t.planning.learning import language_of, sample_of, texts_of

FACT_METRICS = ("omitted_values", "unsupported_values", "clean_rows")
USUALLY = 0.35  # of the references mention a value; low, because the aligner misses some
LAST_ITEM = 3  # a list's later items count as this one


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
        texts = texts_of(self.sample)
        self.aligner = learn_aligner(tables, texts, [], Language(language_of(tables, texts)).factless)
        facts = map(self.aligner.fields.facts_of, tables)
        rows = [(own, self.aligner.read(own, text).mentions) for own, text in zip(facts, texts, strict=True)]
        self.rates = self._rates(rows)

    def _keys(self, fact: Fact) -> list[tuple[str, str | int]]:
        """Its field and place in a list, and its value if that recurs."""
        fields = self.aligner.fields
        is_known = fields.is_closed(fact) and not fields.is_list(fact)
        return [(fact.field, min(fact.item, LAST_ITEM)), *[(fact.field, fact.value)] * is_known]

    def _rates(self, rows: list[tuple[list[Fact], list[Mention]]]) -> dict[tuple[str, str | int], float]:
        chances = Counter(key for facts, _ in rows for fact in facts for key in self._keys(fact))
        uses = Counter(key for _, mentions in rows for mention in mentions for key in self._keys(mention.fact))
        return {key: count / (chances[key] + 1) for key, count in uses.items()}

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
        wanted = {fact for fact in facts if self.rates.get(self._keys(fact)[-1], 0) >= USUALLY}
        unsaid = wanted - {mention.fact for mention in reading.mentions}
        supported = supported_forms(table)
        quoted = [mention.fact for mention in reading.mentions if mention.manner == "quoted"]
        sources = sources_of((mention.fact for mention in reading.mentions), quoted)
        is_false = [
            token in factual
            and form_of(token) not in supported
            and not self.aligner.cues.belongs(form_of(token), sources)
            for token in tokens
        ]
        for place in (*reading.strays, *(mention.start for mention in reading.misstated)):
            is_false[place] = True
        return Count(len(wanted), len(unsaid), len(unsupported_spans(tokens, Trace([], is_false))))
