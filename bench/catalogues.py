"""A catalogue's own texts against those that it gets back: python -m bench.catalogues COLUMN TEXTS FILE...

For each seed, TEXTS rows keep their text, or half the rows if that is fewer. Up to 200 others lose it, and are filled.
Only words are counted, so a row with `other words` may still be right, and two values that changed places go unseen.
"""

import argparse
import csv
import logging
import random
import re
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import t2t

FILLED = 200
OUTCOMES = ("exact", "reordered", "shorter", "other words", "held back")


def outcome_of(written: str, real: str) -> str:
    ours, theirs = (
        Counter(re.findall(r"\d+(?:[.,]\d+)*|[^\W\d]+", re.sub("<.*?>", " ", x).lower())) for x in (written, real)
    )
    if not written:
        return "held back"
    if written.split() == real.split():
        return "exact"
    return "reordered" if ours == theirs else "shorter" if ours < theirs else "other words"


def shares_of(path: Path, column: str, texts: int, seed: int) -> dict[str, float]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        dialect = "excel-tab" if "\t" in file.readline() else "excel"
        file.seek(0)
        rows = [row for row in csv.DictReader(file, dialect=dialect) if None not in row and (row[column] or "").strip()]
    random.Random(seed).shuffle(rows)
    count = min(texts, len(rows) // 2)
    blanked = rows[count:][:FILLED]
    sheet = rows[:count] + [row | {column: ""} for row in blanked]
    with tempfile.TemporaryDirectory() as out:
        results = t2t.fit(sheet, out=out, text_column=column).generate(sheet)[count:]
    outcomes = Counter(outcome_of(result.text, row[column]) for result, row in zip(results, blanked, strict=True))
    return {name: 100 * outcomes[name] / len(blanked) for name in OUTCOMES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("column")
    parser.add_argument("texts", type=int)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    runs = [shares_of(x, options.column, options.texts, seed) for x in options.files for seed in range(options.seeds)]
    print(", ".join(f"{name} {statistics.fmean(run[name] for run in runs):.1f}%" for name in OUTCOMES))


if __name__ == "__main__":
    main()
