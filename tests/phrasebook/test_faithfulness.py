from t2t.data.facts import fact_words, quoted_fields
from t2t.data.faithfulness import FactChecker, copied_spans, unsupported_spans
from t2t.data.sources import read_corpus
from t2t.data.tokens import tokenize
from t2t.data.vocabulary import Vocabulary


def test_copied_values_and_numbers_are_facts_and_boilerplate_is_not():
    rows = [
        {
            "name": name,
            "price": 20 + n,
            "text": f"The {name} costs {20 + n}, with a 2 year Acme warranty{' of 99' * (n == 0)}.",
        }
        for n, name in enumerate(["Oak", "The Elm", "Ash"] * 4)
    ]
    corpus = read_corpus(rows)
    assert set(fact_words(corpus, corpus.words)) == {"Oak", "Elm", "Ash", "99", *map(str, range(20, 32))}


def test_spans_name_their_field_and_unsupported_facts_are_listed():
    table = [("name", tokenize("The Zed's Inn")), ("near", tokenize("The Oak")), ("seats", ["1200"])]
    text = "The Zed's Inn, near The Oak, has 1,200 seats. The Golden Curry costs £20-25."
    tokens = tokenize(text)
    vocabulary = Vocabulary(
        [t for t in dict.fromkeys(tokens) if t != "Zed"], [], ["Oak", "Golden", "Curry", "20", "25", "1,200"]
    )
    trace = FactChecker(vocabulary).trace(tokens, [-1] * len(tokens), table)
    spans = copied_spans(tokens, trace.records, table)
    assert [(span.text, span.field) for span in spans] == [("The Zed's Inn", "name"), ("The Oak", "near")]
    assert all(text[span.start : span.end] == span.text for span in spans)
    assert unsupported_spans(tokens, trace) == ["Golden Curry", "20-25"]


def test_a_field_is_quoted_if_texts_never_use_a_part_of_it():
    rows = [
        {"shop": f"S{n} T{n}", "owner": f"A{n} B{n}", "text": f"S{n} T{n} is run by A{n} B{n}. B{n} is old."}
        for n in range(9)
    ]
    assert quoted_fields(read_corpus(rows), set()) == ["shop"]
