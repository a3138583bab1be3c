import itertools

import numpy as np
import pytest
import torch
from nltk.lm import KneserNeyInterpolated

from t2t.data.corpus import offsets_of
from t2t.data.vocabulary import END, START
from t2t.model.comparison.ngrams import KneserNey


def counted(texts, order, size, discounts=None):
    model = KneserNey(order, size)
    model.count(np.concatenate(texts), offsets_of(np.array(list(map(len, texts)))), discounts)
    return model


@pytest.fixture(scope="module")
def texts():
    generator = np.random.default_rng(0)
    return [4 + generator.zipf(1.7, generator.integers(1, 9)) % 6 for _ in range(60)]


@pytest.mark.parametrize("order", [2, 3, 5])
def test_the_probabilities_are_nltks(texts, order):
    """NLTK has one discount for every order, and none for single words."""
    padded = [[str(token) for token in (*[START] * (order - 1), *text, END)] for text in texts]
    grams = [
        [tuple(text[end - n : end]) for end in range(order, len(text) + 1) for n in range(1, order + 1)]
        for text in padded
    ]
    theirs = KneserNeyInterpolated(order, discount=0.6)
    theirs.fit(grams, itertools.chain(*padded))
    seen = [gram[:-1] for text in grams[:4] for gram in text if len(gram) == order]
    contexts = [*seen, ("9",) * (order - 1), ("4", "9", "8", "5")[: order - 1]]
    ours = counted(texts, order, 10, [0.0] + [0.6] * (order - 1))
    found = ours(torch.tensor([[int(token) for token in reversed(context)] for context in contexts]))
    words = [END, *range(4, 10)]
    expected = [[theirs.score(str(word), context) for word in words] for context in contexts]
    torch.testing.assert_close(found[:, words], torch.tensor(expected))


def test_with_estimated_discounts_every_token_is_possible_and_they_sum_to_one(texts):
    found = counted(texts, 5, 12)(torch.randint(12, (200, 4), generator=torch.Generator().manual_seed(0)))
    assert found.min() > 0
    torch.testing.assert_close(found.sum(1), torch.ones(200))
