"""From a shop's export to its import: python -m bench.shop MAGENTO_CSV FOLDER [--seed N]

The sample's variants lose their descriptions, and so do a quarter of its products. It is filled twice, with no flag:
from HTML descriptions that are generated here from its columns, and from its own marketing texts.
"""

import argparse
import csv
import html
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

Row = dict[str, str]


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def products_of(rows: list[Row]) -> dict[str, list[Row]]:
    products: dict[str, list[Row]] = {}
    for row in rows:
        products.setdefault(row["sku"].partition("-")[0], []).append(row)
    return products


def facts_of(rows: list[Row]) -> dict[str, list[str]]:
    facts = {"name": [min((row["name"] for row in rows), key=len)], "price": [rows[0]["price"]]}
    for row in rows:
        for pair in filter(None, row["additional_attributes"].split(",")):
            key, _, values = pair.partition("=")
            if key in ("material", "climate", "size", "color"):
                facts[key] = list(dict.fromkeys(facts.get(key, []) + values.split("|")))
    return {key: [" ".join(html.unescape(value).split()) for value in values] for key, values in facts.items()}


def description_of(rows: list[Row], generator: random.Random) -> str:
    def listed(values: list[str]) -> str:
        return html.escape(" and ".join(filter(None, [", ".join(values[:-1]), values[-1]])), quote=False)

    facts = {key: listed(values) for key, values in facts_of(rows).items()}
    opening = generator.choice(
        ["The <strong>{name}</strong> is made of {material}.", "Meet the {name}, in {material}."]
    )
    price = generator.choice(["It costs ${price}.", "The price is ${price}."])
    items = {"color": "Colours", "size": "Sizes", "climate": "Climate"}
    bullets = "".join(f"<li>{label}: {{{key}}}</li>" for key, label in items.items() if key in facts)
    link = '<a href="https://shop.example/{name}"><img src="{name}.jpg"></a>'
    return f'<p class="lead">{opening} {price}</p>\n<ul>{bullets}</ul>{link}'.format(**facts)


def shaped(products: dict[str, list[Row]], generated: bool, seed: int) -> list[Row]:
    generator = random.Random(seed)
    blank = set(generator.sample(list(products), round(len(products) / 4)))
    export = []
    for parent, rows in products.items():
        text = description_of(rows, generator) if generated else rows[0]["description"]
        export += [row | {"description": text if row["sku"] == parent and parent not in blank else ""} for row in rows]
    return export


def is_right(text: str, facts: dict[str, list[str]], every_value: set[str]) -> bool:
    """Balanced, with each of the product's values and none of another's."""
    rest = " ".join(ElementTree.fromstring(f"<root>{text}</root>").itertext())
    for value in sorted((value for values in facts.values() for value in values), key=len, reverse=True):
        rest, count = re.subn(rf"(?<!\w){re.escape(value)}(?!\w)", " ", rest, count=1)
        if not count:
            return False
    return not any(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", rest) for value in every_value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", default=["generated", "marketing"])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    products = products_of(read(options.sample))
    every_value = {value for rows in products.values() for values in facts_of(rows).values() for value in values}
    for kind in options.kinds:
        before = shaped(products, kind == "generated", options.seed)
        model = options.folder / kind
        export, filled = model.with_suffix(".csv"), model.with_suffix(".filled.csv")
        with export.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([list(before[0]), *(row.values() for row in before)])
        start = time.monotonic()
        flags = "--seed", str(options.seed), "--overwrite"
        subprocess.run([sys.executable, "-m", "t2t", "train", export, "--out", model, *flags], check=True)
        seconds = time.monotonic() - start
        subprocess.run([sys.executable, "-m", "t2t", "generate", model, export, "--fill", "--out", filled], check=True)
        changed = [(old, new) for old, new in zip(before, read(filled), strict=True) if old != new]
        assert all(old == new | {"description": ""} for old, new in changed)
        right = sum(is_right(new["description"], facts_of(products[new["sku"]]), every_value) for _, new in changed)
        print(f"{kind}: {seconds:.0f} s; of {round(len(products) / 4)} blank, {len(changed)} filled, {right} right")


if __name__ == "__main__":
    main()
