"""Keeping a catalogue true: python -m bench.upkeep HOUSE_STYLE.py DATA [check] [real] [speed] [advice] [stability]

HOUSE_STYLE.py is the yardstick of bench.styles. DATA has the folders formulas, catalogues and laptops.
"""

import argparse
import functools
import json
import logging
import random
import runpy
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import t2t
from bench import stale
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.data.sources import read_input
from t2t.inference.advice import Advice
from t2t.inference.generation import writer_of
from t2t.inference.loading import load_engine
from t2t.inference.search import search_of

Row = dict[str, str]
SEEDS = range(5)


def trained(rows: list[Row] | Path, scratch: Path, start_from: Path | None = None, **settings: Any) -> Path:
    out = Path(tempfile.mkdtemp(dir=scratch))
    t2t.fit(rows, out=out, start_from=start_from, **settings)
    return out


def only(rows: list[Row], described: range | set[int], column: str = "text") -> list[Row]:
    return [row if index in described else row | {column: ""} for index, row in enumerate(rows)]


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
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["check", "real", "speed", "advice", "stability"])
    parser.add_argument("--fixes", type=Path, help="a .json file for every fix of a real text, to read")
    options = parser.parse_args()
    prepare_to_train(Hardware())
    logging.disable(logging.WARNING)
    h = SimpleNamespace(**runpy.run_path(options.yardstick))
    train = list(map(json.loads, (options.data / "laptops" / "train.jsonl").read_text("utf-8").splitlines()))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        fit = functools.partial(trained, scratch=scratch)
        fixes: list[dict[str, Any]] = []
        parts = {
            "check": stale.formulas_and_styles(options.data, h, fit),
            "real": stale.real(options.data, fit, scratch, fixes),
            "speed": stale.speed(h, fit, scratch),
        }
        for line in (line for name, lines in parts.items() if name in options.parts for line in lines):
            print(line, flush=True)
        if options.fixes:
            options.fixes.write_text(json.dumps(fixes, ensure_ascii=False, indent=1), "utf-8")
        for seed in SEEDS if "advice" in options.parts else ():
            print(f"seed {seed}: of 500 laptops, advised and at random:", *advice(train, seed, scratch), flush=True)
        for count in (30, 100) if "stability" in options.parts else ():
            for name, style in h.STYLES.items():
                print(name, stability(list(h.sheet(style, 600, 0, 0)), count, "description", scratch), flush=True)
            print("laptops", stability(train[:1100], count, "text", scratch), flush=True)


if __name__ == "__main__":
    main()
