"""Invented catalogues in which a row has one right text, so that a mended text can be held to it."""

import random
from collections.abc import Callable
from typing import NamedTuple

from tests.shop import SYLLABLES


class Catalogue(NamedTuple):
    cells: Callable
    text: Callable

    def __call__(self, count, seed=0):
        draw = random.Random(seed)
        rows = [
            {"name": f"{''.join(draw.sample(SYLLABLES, 3)).title()} X{draw.randint(10, 99)}"} | self.cells(draw)
            for _ in range(count)
        ]
        return [row | {"text": self.text(row)} for row in rows]


def listed(items):
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _bag(draw):
    return {
        "kind": draw.choice(["tote", "satchel", "rucksack", "holdall"]),
        "colour": draw.choice(["navy", "olive", "red", "amber", "black"]),
        "material": draw.choice(["felt", "leather", "waxed cotton", "cork"]),
        "pockets": str(draw.randint(1, 5)),
        "lined": draw.choice(["yes", "no"]),
        "sizes": ", ".join(sorted(draw.sample(["32", "34", "36", "38", "40"], draw.randint(1, 3)))),
        "weight": str(draw.randint(300, 990)),
        "price": str(draw.randint(20, 290)),
    }


def _bag_text(row):
    sizes = row["sizes"].split(", ")
    return (
        f"The {row['name']} is a{'n' * (row['colour'][0] in 'aeiou')} {row['colour']} {row['kind']}. "
        f"It is made of {row['material']}. You get {row['pockets']} pocket{'s' * (row['pockets'] != '1')}. "
        f"This model {'is lined throughout' if row['lined'] == 'yes' else 'has no lining'}. "
        f"We stock size{'s' * bool(sizes[1:])} {listed(sizes)}. It weighs {row['weight']} g and costs ${row['price']}."
    )


def _loaf(draw):
    return {"grams": str(draw.randint(200, 900))} | {
        name: "x" * (draw.random() < 0.35) for name in (*ALLERGENS, "vegan")
    }


def _loaf_text(row):
    allergens = [name for name in ALLERGENS if row[name]]
    warning = f"Contains {listed(allergens)}." if allergens else "Free from listed allergens."
    return f"Our {row['name']} weighs {row['grams']} g. {warning}{' Suitable for vegans.' * bool(row['vegan'])}"


ALLERGENS = ("nuts", "sesame", "milk")
bags, loaves = Catalogue(_bag, _bag_text), Catalogue(_loaf, _loaf_text)

BAG = {"name": "Bako X12", "kind": "tote", "colour": "navy", "material": "felt", "pockets": "3", "lined": "yes"}
BAG |= {"sizes": "34, 36", "weight": "900", "price": "204"}
BAG_TEXT = _bag_text(BAG)
LOAF = {"name": "Bako X12", "grams": "500", "nuts": "", "sesame": "", "milk": "x", "vegan": ""}
