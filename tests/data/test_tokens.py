import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t.data.tokens import bare, detokenize, plain_tokens, tokenize


@settings(derandomize=True, max_examples=500)
@given(st.text() | st.text("aé1.,:-'\"( )£中。ก้한\t\u200d\u0301"))
def test_tokenising_is_reversible(text):
    assert detokenize(tokenize(text)) == " ".join(text.split())


@pytest.mark.parametrize("value", ["McDonald's", "£20-25", "007", "10:30", "São Paulo", "Yahoo!", "東京タワー", "-5"])
@pytest.mark.parametrize("sentence", ["It is {}.", "({}),", 'Say "{}" twice', "这是{}的"])
def test_a_value_has_the_same_tokens_inside_a_sentence(value, sentence):
    inside, alone = tokenize(sentence.format(value)), tokenize(value)
    assert any(inside[start : start + len(alone)] == alone for start in range(len(inside)))


def test_numbers_stay_whole_and_unspaced_scripts_split():
    assert [bare(token) for token in tokenize("1,250.5kg, 东京")] == ["1,250.5", "kg", ",", " ", "东", "京"]


def test_a_cell_for_a_pretokenised_model_keeps_the_tokens_that_such_corpora_have_whole():
    tokens = ["34th", "u.s.", "singer-songwriter", "-lrb-", "1984", "--", "1995", "-rrb-", "''"]
    assert plain_tokens(" ".join(tokens)) == tokens
    assert plain_tokens("Rolla, the 34th.") == ["Rolla", ",", "the", "34th", "."]


@pytest.mark.parametrize("unit", ["1,", "a."])
def test_the_longest_cell_of_a_run_that_is_no_such_token_is_split_as_any_other(unit):
    cell = unit * 49_999 + "1"
    assert plain_tokens(cell) == [bare(token) for token in tokenize(cell)]
