"""Phrasebooks learned from invented rows."""

import random
import tempfile

import t2t
from tests.shop import SYLLABLES


def described(cells, style, count=30):
    """`cells` draws a row. Its keys that begin with _ are only for the style."""
    draw = random.Random(0)
    rows = [{"name": "".join(draw.sample(SYLLABLES, 3)).capitalize()} | cells(draw) for _ in range(count)]
    return [{key: row[key] for key in row if key[0] != "_"} | {"text": style.format(**row)} for row in rows]


def by_counts(rows, **settings):
    """Counts choose, unless the settings ask for a network."""
    with tempfile.TemporaryDirectory() as folder:
        return t2t.fit(rows, out=folder, **settings)


def texts(model, *rows):
    return [result.text for result in model.generate(rows)]
