import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu import CHRF, corpus_bleu

from t2t.data.references import references_of
from t2t.metrics.bleu import Bleu
from t2t.metrics.parent import _table_recall, parent
from t2t.metrics.rouge import rouge4
from t2t.metrics.scores import METRICS, score

PREDICTION = "ann lee -lrb- born 4 may 1950 -rrb- is a british poet ."
REFERENCE = "ann marie lee -lrb- born 4 may 1950 -rrb- is an english poet ."


def test_the_standard_scorers_values():
    assert round(Bleu([[REFERENCE]], "none").score([PREDICTION.upper()]), 2) == 57.99
    assert round(100 * rouge4(PREDICTION, [REFERENCE]), 2) == 52.63
    plain = [text.replace("-lrb-", "(").replace("-rrb-", ")") for text in (PREDICTION, REFERENCE)]
    assert rouge4(plain[0], plain[1:]) == pytest.approx(0.4)


def test_rouge_stems_and_pools_its_references():
    assert rouge4("a b c Painted", ["a b c painting d", "v w x y z"]) == 0.33333
    assert rouge4("", ["a b c d"]) == 0


def test_tables_may_have_different_numbers_of_references():
    predictions, references = [PREDICTION, "a b c d e"], [[REFERENCE], ["a b c d", "b c d e"]]
    streams = [[REFERENCE, "a b c d"], [REFERENCE, "b c d e"]]
    assert Bleu(references, "13a").score(predictions) == pytest.approx(corpus_bleu(predictions, streams).score)


def test_chrf_is_sacrebleus_without_case(corpus):
    references = references_of(corpus)
    predictions = [texts[0][: 20 + n].upper() for n, texts in enumerate(references.texts)]
    references.texts[0].append(predictions[0])
    streams = [[texts[0] for texts in references.texts], [texts[-1] for texts in references.texts]]
    expected = CHRF(lowercase=True).corpus_score(predictions, streams).score
    assert score(predictions, corpus, references, 0)["chrf"] == pytest.approx(expected)


def test_parent_worked_out():
    precision = (2 / 3 * (1 + 0.5) / 2 * 2 / 3 * 1e-5) ** 0.25
    recall = math.sqrt((2 / 3 * 1 / 2 * 1e-5 * 1) ** 0.25 * (1 + 0) / 2)
    result = parent(["a", "b", "x"], [["a", "b", "c"], ["q"] * 9 + ["c"]], [["a", "b"], ["c"]])
    assert result == pytest.approx((2 * precision * recall / (precision + recall), precision, recall), rel=1e-6)


@settings(derandomize=True)
@given(st.text("abc", max_size=9), st.text("abc", min_size=1, max_size=6))
def test_the_bit_parallel_subsequence_is_the_longest(text, value):
    def longest(a, b):
        return (
            0
            if not (a and b)
            else 1 + longest(a[1:], b[1:])
            if a[0] == b[0]
            else max(longest(a[1:], b), longest(a, b[1:]))
        )

    assert _table_recall(text, [value]) == (longest(text, value) / len(value) or 1e-5)


def test_intervals_surround_the_scores_and_repeat(corpus):
    references = references_of(corpus)
    predictions = [texts[0][: 30 + 2 * n] for n, texts in enumerate(references.texts)]
    scores = score(predictions, corpus, references, 200)
    assert all(scores["intervals"][name][0] < scores[name] < scores["intervals"][name][1] for name in METRICS)
    assert scores == score(predictions, corpus, references, 200)
