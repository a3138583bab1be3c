import dataclasses
import itertools

import numpy as np
import pytest
import torch

from t2t.data.corpus import Corpus, Example
from t2t.data.sources import read_corpus
from t2t.data.tokens import tokenize
from t2t.data.vocabulary import END, FIRST_WORD, UNKNOWN
from t2t.inference.generation import generate
from t2t.inference.pytorch.loading import engine_of, load_model
from t2t.inference.search import Search, tokens_of
from t2t.model.batch import TensorBatcher
from tests.tiny import tiny_model


def search(model, corpus, examples, *arguments, **options):
    engine = engine_of(model)
    batcher = engine.batcher(corpus.select(examples))
    found = {example: best for example, _, best in engine.search(batcher, Search(*arguments, **options))}
    return [found[row] for row in range(len(examples))]


def log_probability(model, table, text):
    pair = Corpus.from_examples([Example(table, list(text))])
    return -model(TensorBatcher(pair, model.vocabulary, model.settings).batch(np.array([0])))["text"].item()


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_equals_exhaustive_search(corpus, penalty):
    model = tiny_model(corpus, max_words=2).eval()
    texts = [text for n in (1, 2, 3) for text in itertools.product([*model.vocabulary.words, "?unknown"], repeat=n)]
    scores = sorted(
        (log_probability(model, corpus.table(0), text) / (len(text) + 1) ** penalty for text in texts), reverse=True
    )
    [found] = search(model, corpus, [0], 200, 3, length_penalty=penalty, n_best=200)
    assert [hypothesis.score(penalty) for hypothesis in found if hypothesis.ended] == pytest.approx(scores, rel=1e-5)


def test_a_beam_of_one_takes_the_best_word_at_each_step(corpus, trained):
    """Run over its own greedy text as in training, the model ranks each of that text's words first."""
    model = load_model(trained)
    [[best]] = search(model, corpus, [0], 1, 60, min_length=0)
    text = ["?unknown" if word == UNKNOWN else model.vocabulary.words[word - FIRST_WORD] for word in best.ids]
    outputs = []
    model.dropout.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    log_probability(model, corpus.table(0), text)
    assert best.ended
    assert (model.output(outputs[0])[:, END:].argmax(1) + END).tolist() == [*best.ids, END]


def test_an_unknown_word_is_replaced_from_its_own_table(corpus):
    model = tiny_model(corpus).eval()
    model.output.bias.data[UNKNOWN] = 50
    for example, result in enumerate(generate(engine_of(model), corpus, Search(2, 3))):
        tokens = tokenize(result.text)
        assert tokens
        assert result.truncated
        assert set(tokens) <= {token for _, value in corpus.table(example) for token in value}


def test_the_minimum_length_holds(corpus):
    model = tiny_model(corpus).eval()
    model.output.bias.data[END] = 50
    assert {len(found[0].ids) for found in search(model, corpus, range(9), 2, 9, min_length=4)} == {4}


def test_a_copying_models_scores_are_its_training_losses(corpus):
    model = tiny_model(corpus, "default").eval()
    model.output.bias.data[END] = 4
    for example, result in enumerate(generate(engine_of(model), corpus.select(range(4)), Search(3, 9, min_length=3))):
        [best, *_] = search(model, corpus, [example], 3, 9, min_length=3)[0]
        tokens = tokens_of(best, corpus.table(example), model.vocabulary)
        assert result.score == pytest.approx(log_probability(model, corpus.table(example), tokens), rel=1e-4)


def test_a_model_that_would_loop_cannot(corpus):
    model = tiny_model(corpus, no_repeat=3).eval()
    model.output.bias.data[[END, 4, 5]] = torch.tensor([-50.0, 9, 8])
    [[best]] = search(model, corpus, [0], 1, 30)
    runs = [tuple(best.ids[start : start + 3]) for start in range(28)]
    assert len(set(runs)) == 28


def test_a_quoted_value_comes_out_whole_or_not_at_all(corpus):
    model = tiny_model(corpus, "default", no_repeat=2).eval()
    model.vocabulary = dataclasses.replace(model.vocabulary, quoted_fields=["name"])
    model.copier.gate.bias.data -= 9  # an untrained model that copies at random
    name = "Zed O'Qux's Zed-Yab"
    rows = read_corpus([{"job": "poet", "name": name}], with_texts=False)
    results = generate(engine_of(model), rows, Search(8, 12, n_best=8))
    texts = [result.text for result in (results[0], *results[0].alternatives) if "Zed" in result.text]
    assert texts
    for text in texts:
        before, first, after = text.replace(name, "").partition("Zed")
        assert not any(part in before for part in ("Qux", "Yab"))
        assert name.startswith(first + after)  # only the maximum length may cut it short
