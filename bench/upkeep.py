"""Keeping a catalogue true: python -m bench.upkeep HOUSE_STYLE.py LAPTOPS_FOLDER [check] [advice] [stability]

HOUSE_STYLE.py is the yardstick of bench.styles. The folder has train.jsonl and valid.jsonl.
"""

import argparse
import json
import logging
import random
import runpy
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import t2t
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.data.sources import read_input
from t2t.inference.advice import Advice
from t2t.inference.generation import writer_of
from t2t.inference.loading import load_engine
from t2t.inference.search import search_of

Row = dict[str, str]
SEEDS = range(5)


def trained(rows: list[Row], scratch: Path, start_from: Path | None = None) -> Path:
    out = Path(tempfile.mkdtemp(dir=scratch))
    t2t.fit(rows, out=out, start_from=start_from)
    return out


def only(rows: list[Row], described: range | set[int], column: str = "text") -> list[Row]:
    return [row if index in described else row | {column: ""} for index, row in enumerate(rows)]


def check(
    folder: Path, rows: list[Row], values: dict[str, Callable[[random.Random], str]], is_right: Any = None
) -> str:
    """One cell changes in a fifth of the rows."""
    draw = random.Random(1)
    fields: dict[int, str] = {}
    changed = list(rows)
    for index in draw.sample(range(len(rows)), len(rows) // 5):
        while changed[index] == rows[index]:
            fields[index] = draw.choice([name for name in values if rows[index].get(name)])
            changed[index] = rows[index] | {fields[index]: values[fields[index]](draw)}
    findings = t2t.load(folder).check(changed)
    found = sum(name in findings[index].stale for index, name in fields.items())
    alarms = sum(bool(each.stale) for index, each in enumerate(findings) if index not in fields)
    fixed = [(changed[index], findings[index].fixed) for index in fields if findings[index].fixed]
    wrong = f", {sum(not is_right(*pair) for pair in fixed)} of them wrong" if is_right else ""
    return (
        f"found {found} of {len(fields)}, {alarms} false alarms in {len(rows) - len(fields)}, fixed {len(fixed)}{wrong}"
    )


def suggested(folder: Path, rows: list[Row], described: set[int]) -> list[int]:
    engine, advice = load_engine(folder, Hardware()), Advice()
    source = read_input(rows, engine.schema(), with_texts=False)
    texts = writer_of(engine, search_of(engine.settings), source.fields)([each.table for each in source.examples])
    for index, text in enumerate(texts):
        advice.add(frozenset() if index in described else text.needs, index, "")
    return [each.line for each in advice.suggestions()]


def advice(rows: list[Row], seed: int, scratch: Path) -> tuple[int, int]:
    """Rows with a text in the end: after three rounds of advice, and after describing 15 at random."""
    rows = random.Random(seed).sample(rows, 500)

    def with_text(folder: Path, described: set[int]) -> int:
        results = t2t.load(folder).generate(rows)
        return sum(index in described or not result.flagged for index, result in enumerate(results))

    described = set(range(10))
    folder = trained(only(rows, described), scratch)
    for _ in range(3):
        described.update(suggested(folder, rows, described))
        folder = trained(only(rows, described), scratch, folder)
    return with_text(folder, described), with_text(trained(only(rows, range(25)), scratch), set(range(25)))


def stability(rows: list[Row], count: int, column: str, scratch: Path) -> str:
    first = trained(only(rows, range(count), column), scratch)
    second = trained(only(rows, range(count + 10), column), scratch, first)
    before, after = (t2t.load(folder).generate(rows[count + 10 :]) for folder in (first, second))
    same = [old.text == new.text for old, new in zip(before, after, strict=True) if old.text]
    return f"from {count} texts, {sum(same)} of {len(same)} are unchanged"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick")
    parser.add_argument("laptops", type=Path)
    parser.add_argument("parts", nargs="*", default=["check", "advice", "stability"])
    options = parser.parse_args()
    prepare_to_train(Hardware())
    logging.disable(logging.WARNING)
    h = SimpleNamespace(**runpy.run_path(options.yardstick))
    train, valid = (
        list(map(json.loads, (options.laptops / f"{split}.jsonl").read_text("utf-8").splitlines()))
        for split in ("train", "valid")
    )
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "check" in options.parts:
            for name, style in h.STYLES.items():
                model, rows = trained(list(h.sheet(style, 100)), scratch), list(h.sheet(style, 1500, 77, 0))
                print(name, check(model, rows, style.values, lambda *pair, s=style: h.is_right(s, *pair)), flush=True)
            columns = {name: [row[name] for row in train if name in row] for name in sorted(set().union(*train))}
            values = {name: lambda draw, own=own: draw.choice(own) for name, own in columns.items() if name != "text"}
            print("laptops", check(trained(only(train[:1100], range(100)), scratch), valid, values), flush=True)
        for seed in SEEDS if "advice" in options.parts else ():
            print(f"seed {seed}: of 500 laptops, advised and at random:", *advice(train, seed, scratch), flush=True)
        for count in (30, 100) if "stability" in options.parts else ():
            for name, style in h.STYLES.items():
                print(name, stability(list(h.sheet(style, 600, 0, 0)), count, "description", scratch), flush=True)
            print("laptops", stability(train[:1100], count, "text", scratch), flush=True)


if __name__ == "__main__":
    main()
