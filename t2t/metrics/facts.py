"""What texts leave out and make up, by an aligner that is learned from the references and owes nothing to any model."""

from collections.abc import Sequence

from t2t.data.corpus import Corpus
from t2t.data.facts import fact_form, fact_words, supported_forms
from t2t.data.references import References
from t2t.data.tokens import tokenize
from t2t.planning.alignment import learn_aligner
from t2t.planning.facts import Text, form_of
from t2t.planning.faithfulness import Trace, unsupported_spans
from t2t.planning.planner import Step, learn_planner
from t2t.planning.teaching import sample_of

FACT_METRICS = ("omitted_values", "unsupported_values", "clean_rows")


def fact_scores(predictions: Sequence[str], corpus: Corpus, references: References) -> dict[str, float]:
    """In percent. The first two are of the values that the references usually mention."""
    sample = sample_of(corpus.select((corpus.text_lengths > 0).nonzero()[0]))
    tables = sample.tables()
    texts = [Text(sample.text(example)) for example in range(len(sample))]
    aligner = learn_aligner(tables, texts, [])
    rows = [
        (facts, aligner.read(facts, text).mentions)
        for facts, text in zip(map(aligner.fields.facts_of, tables), texts, strict=True)
    ]
    planner = learn_planner(rows, aligner.fields)

    written = [list(filter(None, text.split(" "))) if corpus.pretokenized else tokenize(text) for text in predictions]
    factual = set(fact_words(sample, list({token for tokens in written for token in tokens})))
    values = omitted = unsupported = clean = 0
    for tokens, example in zip(written, references.examples.tolist(), strict=True):
        table = corpus.table(example)
        facts = aligner.fields.facts_of(table)
        reading = aligner.read(facts, Text(tokens))
        wanted = {fact for fact, _ in planner.steps(facts)}
        unsaid = wanted - {mention.fact for mention in reading.mentions}
        supported = supported_forms(table)
        sources = {source for mention in reading.mentions for source in Step(mention.fact, mention.manner).sources}
        is_false = [
            token in factual and fact_form(token) not in supported and not aligner.cues.belongs(form_of(token), sources)
            for token in tokens
        ]
        for place in (*reading.strays, *(mention.start for mention in reading.misstated)):
            is_false[place] = True
        false = unsupported_spans(tokens, Trace([], is_false))
        values += len(wanted)
        omitted += len(unsaid)
        unsupported += len(false)
        if not (unsaid or false):
            clean += 1
    shares = omitted / max(values, 1), unsupported / max(values, 1), clean / len(written)
    return {name: 100 * share for name, share in zip(FACT_METRICS, shares, strict=True)}
