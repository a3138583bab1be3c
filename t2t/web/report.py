"""The read-only page of `explain`: a run of products and the held-back ones, with the counts of the whole input."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from t2t.data.exports import has_word
from t2t.data.sources import Input
from t2t.inference.descriptions import Places, Typed
from t2t.inference.engine import Engine
from t2t.inference.generation import required_fields, writer_of
from t2t.inference.search import Search
from t2t.web.catalogue import WINDOW, Outcome, Product, outcomes_of, products_of
from t2t.web.view import Json, View

MOST_ROWS, ROWS_WITH_MAPS = 10_000, 200  # a row adds a kilobyte to the page, and its heat maps add several
MOST_HELD = 1000  # beyond the chosen run


class Report(NamedTuple):
    content: Json
    counts: Counter[str]  # by status
    left_off: int  # held-back rows for which there was no room


def report_of(engine: Engine, source: Input, search: Search, chosen: range, descriptions: Sequence[Typed]) -> Report:
    """`chosen` holds the products' numbers, from 1."""
    write = writer_of(engine, search, source.fields)
    typed = Places(source)(descriptions, engine) if descriptions and source.sheet else {}
    remaining = products_of(source)
    # A researcher looks at a free model's texts for a corpus in which every row has one.
    if not engine.grammar and all(example.text for example in source.examples if example.table):
        remaining = (product._replace(text="") for product in remaining)
    counts: Counter[str] = Counter()
    products: list[Product] = []
    outcomes: list[Outcome] = []
    beyond = 0
    while window := list(itertools.islice(remaining, WINDOW)):
        for product, outcome in zip(window, outcomes_of(window, engine, search, write, typed), strict=True):
            counts[outcome.status] += 1
            is_chosen, is_held = counts.total() in chosen, outcome.status == "held"
            beyond += is_held and not is_chosen
            if is_chosen or (is_held and beyond <= MOST_HELD):
                products.append(product)
                outcomes.append(outcome)

    columns = _columns_to_show(engine, source, search)
    view = View(engine, products, outcomes, columns)
    with_maps = view.having("written", "held")[: ROWS_WITH_MAPS if engine.grammar else None]
    left_off = max(beyond - MOST_HELD, 0)
    hidden = [name for name in source.fields if name not in columns]
    content = {
        "overview": view.overview() | {"counts": counts, "hiddenColumns": hidden, "leftOff": left_off},
        "index": view.index(),
        "products": [view.product(at, bool(with_maps) and at <= with_maps[-1]) for at in range(len(products))],
        "leftOut": {"columns": view.unsaid_columns()},
    }
    return Report(content, counts, left_off)


def _columns_to_show(engine: Engine, source: Input, search: Search) -> list[str]:
    """The page may be passed on. So beside a phrasebook's columns, it has only those by which a product is found."""
    if not engine.grammar:
        return list(source.fields)
    known = {*engine.named_fields, *required_fields(search.require, [*engine.vocabulary.fields, *source.fields])}
    return [name for name in source.fields or engine.vocabulary.fields if name in known or has_word(name, "articles")]
