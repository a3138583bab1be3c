"""The runtime's search under a grammar, against a listing of all that the phrasebook allows."""

import itertools
import random
import re
from dataclasses import replace

import pytest

from t2t.inference.counts import CountsEngine
from t2t.inference.pytorch.loading import engine_of
from t2t.phrasebook.book import Field, Kind, Line, Part, Phrasebook
from t2t.phrasebook.file import as_toml
from tests.phrasebooks import by_counts, described

FIELDS = "abcd"


@pytest.fixture(scope="module")
def untrained():
    rows = described(lambda draw: {key: f"{key}{draw.random()}" for key in FIELDS}, "{name} {a} {b} {c} {d}.")
    return by_counts(rows, max_steps=1, hidden_size=16, word_size=16)


def random_book(draw):
    def lines(lead, count, most):
        slots = (draw.sample(FIELDS, draw.randint(1, most)) for _ in range(count))
        return [Line(f"{lead}{' x' * n} {' '.join(f'{{{key}}}' for key in own)}") for n, own in enumerate(slots)]

    parts = [Part([Line("{name}"), Line("{name} with [k]")][draw.randint(0, 1) :]), Part(lines("s", 2, 3))]
    fields = {key: Field(required=True) for key in ("name", *FIELDS)}
    return Phrasebook("en", parts, {"k": Kind("A, B and C", lines("p", 2, 2))}, fields, subject="name", fewest_facts=1)


def all_texts(book, row):
    def choices(lines):
        return itertools.chain.from_iterable(itertools.permutations(lines, n) for n in range(len(lines) + 1))

    for opening, phrases, sentences in itertools.product(
        book.openings, choices(book.phrases["k"].lines), choices(book.parts[1].lines)
    ):
        said = [field for line in (opening, *phrases, *sentences) for field in line.fields]
        if sorted(said) == sorted(row) and bool(phrases) == bool(opening.places):
            first = opening.text.replace("[k]", " and ".join(line.text for line in phrases))
            yield " ".join([first, *(line.text for line in sentences)]).format(**row)


@pytest.mark.parametrize("backend", ["cpu", "reference", "counts"])
@pytest.mark.parametrize("seed", range(12))
def test_a_wide_search_finds_exactly_the_derivable_texts(untrained, seed, backend):
    book = random_book(random.Random(seed))
    network = untrained.module
    network.backend = backend
    description = untrained._engine.description
    metadata = replace(description.metadata, phrasebook=as_toml(book), has_network=backend != "counts")
    description = description._replace(book=book, metadata=metadata)
    model = type(untrained)(CountsEngine(description) if backend == "counts" else engine_of(network, None, description))
    subsets = itertools.chain.from_iterable(itertools.combinations(FIELDS, n) for n in range(5))
    rows = [{"name": "N"} | {key: key.upper() for key in subset} for subset in subsets]
    for row, result in zip(rows, model.generate(rows, beam=30, n_best=30), strict=True):
        found = {each.text for each in (result, *result.alternatives) if each.text}
        derivable = set(all_texts(book, row))
        if backend == "counts":  # it gives each set of lines in one order
            assert found <= derivable
            found, derivable = (
                {frozenset(re.split(" (?:with|and) | (?=s)", x)) for x in own} for own in (found, derivable)
            )
        assert found == derivable
        assert bool(result.held_back) != bool(result.text)
