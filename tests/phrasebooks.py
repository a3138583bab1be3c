"""Phrasebooks without the wait for training."""

import random

import t2t
from t2t.config.presets import preset_settings
from t2t.inference.pytorch.loading import engine_of
from t2t.model.building import build_model
from t2t.training.data import prepare_data
from tests.shop import SYLLABLES


def described(cells, style, count=30):
    """`cells` draws a row. Its keys that begin with _ are only for the style."""
    draw = random.Random(0)
    rows = [{"name": "".join(draw.sample(SYLLABLES, 3)).capitalize()} | cells(draw) for _ in range(count)]
    return [{key: row[key] for key in row if key[0] != "_"} | {"text": style.format(**row)} for row in rows]


def by_counts(rows, **settings):
    """A model whose network finds all words equally likely."""
    small = {"hidden_size": 8, "word_size": 4, "fewest_examples": 0}
    data = prepare_data(rows, None, preset_settings("default") | small | settings)
    network = build_model(data.settings, data.vocabulary, "cpu", None).eval()
    for weights in network.parameters():
        weights.data.zero_()
    return t2t.Model(engine_of(network, None, data.description))
