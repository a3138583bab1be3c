"""The parts of bench.upkeep that measure `check`. What is right is never judged by the model."""

import csv
import html
import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import t2t
from bench.formulas import FORMULAS, Row

CATALOGUES = {
    "resistors": "Description",
    "lamps": "Langtext",
    "jewellery": "Body (HTML)",
    "menswear": "description",
    "forecasts": "detailedForecast",
    "engines": "Engine Type",
}
LONGEST_CELL = 40  # characters. A longer one is prose or an address, and not a number or a word.

Train = Callable[..., Path]


def read(path: Path) -> list[Row]:
    if path.suffix == ".jsonl":
        rows = list(map(json.loads, path.read_text("utf-8").splitlines()))
        return [dict.fromkeys(sorted(set().union(*rows)), "") | row for row in rows]
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        delimiter = max(",\t", key=file.readline().count)
        file.seek(0)
        return [row for row in csv.DictReader(file, delimiter=delimiter) if None not in row]


def write(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def with_changes(
    rows: list[Row], column: str, seed: int, may_change: Callable[[Row, str, str], object]
) -> tuple[list[Row], dict[int, str]]:
    """In a fifth of the described rows, one cell takes the value of another row's. Also gives those cells."""
    draw = random.Random(seed)
    described = [index for index, row in enumerate(rows) if row[column].strip()]
    names = [name for name in rows[0] if name != column]
    changed, fields = list(rows), {}
    for index in draw.sample(described, len(described) // 5):
        for _ in range(1000):
            name, row = draw.choice(names), rows[index]
            value = rows[draw.choice(described)][name]
            if value != row[name] and may_change(row, name, value):
                changed[index], fields[index] = row | {name: value}, name
                break
    return changed, fields


def regular(model: Path, rows: list[Row], is_right: Callable[[Row, str], bool | None], seeds: range) -> Iterator[str]:
    """`is_right` gives None for a row that makes no sense. A cell is blanked or filled only if it is a tick."""
    loaded = t2t.load(model)

    def may_change(row: Row, name: str, value: str) -> bool:
        is_whole = (value and row[name]) or "x" in (value, row[name])
        return bool(is_whole) and is_right(row | {name: value}, "") is not None

    for since in None, rows:
        counts: Counter[str] = Counter()
        for seed in seeds:
            changed, _ = with_changes(rows, "description", seed, may_change)
            written = loaded.generate(changed)
            for row, finding, result in zip(changed, loaded.check(changed, since=since), written, strict=True):
                if is_right(row, row["description"]):
                    counts.update({"right": 1, "false alarms": bool(finding.stale)})
                    continue
                counts.update({"wrong": 1, "found": bool(finding.stale)})
                if finding.fixed:
                    counts["fixed rightly" if is_right(row, finding.fixed) else "fixed wrongly"] += 1
                elif finding.stale:
                    counts["listed" if result.text else "listed and held back"] += 1
        yield f"{'--since' if since else 'alone':8}{dict(+counts)}"


def formulas_and_styles(data: Path, styles: Any, train: Train) -> Iterator[str]:
    for name, formula in FORMULAS.items():
        rows = read(data / "formulas" / f"{name}.csv")
        assert all(formula(row) == row["description"] for row in rows), name
        model = train(rows[:30] + [row | {"description": ""} for row in rows[30:]])
        results = regular(model, rows[30:], lambda row, text, own=formula: own(row) and own(row) == text, range(3))
        yield from (f"{name:12}{line}" for line in results)
    for name, style in styles.STYLES.items():
        model, rows = train(list(styles.sheet(style, 30))), list(styles.sheet(style, 1500, 77, 0))
        results = regular(model, rows, lambda row, text, own=style: styles.is_right(own, row, text), range(1))
        yield from (f"{name:12}{line}" for line in results)


def quotes(text: str, cell: str) -> bool:
    """Whether the text has the cell as whole words, in any case and with any spaces."""
    plain = html.unescape(re.sub("<[^>]*>", " ", text))
    words = r"\s*".join(map(re.escape, re.findall(r"\d+|[^\W\d]+|\S", cell)))
    return bool(words and re.search(rf"(?<!\w)(?<!\d[.,]){words}(?!\w)(?![.,]\d)", plain, re.IGNORECASE))


def real(
    data: Path, train: Train, scratch: Path, fixes: list[dict[str, Any]], only: Collection[str] = ()
) -> Iterator[str]:
    """Each model has learned from 100 texts. Every fix is added to `fixes`, for reading."""
    paths = {name: (data / "catalogues" / f"{name}.csv", column) for name, column in CATALOGUES.items()}
    for name, (path, column) in (paths | {"laptops": (data / "laptops" / "valid.jsonl", "text")}).items():
        if only and name not in only:
            continue
        rows = read(path)
        described = [index for index, row in enumerate(rows) if row[column].strip()]
        kept = set(random.Random(0).sample(described, 100))
        taught = [row if index in kept else row | {column: ""} for index, row in enumerate(rows)]
        model = t2t.load(train(write(scratch / f"{name}.csv", taught), text_column=column))
        old = write(scratch / "old.csv", rows)

        def note(kind: str, rows: list[Row], before: list[Row], findings: list[Any]) -> None:
            for row, was, finding in zip(rows, before, findings, strict=True):
                cells = {key: cell for key, cell in row.items() if 0 < len(cell) < 200 and key != column}  # noqa: B023
                changed = {key: was[key] for key in row if was[key] != row[key]}
                case = {"kind": kind, "catalogue": name, "row": cells, "was": changed}  # noqa: B023
                fixes.extend([case | {"before": finding.text, "after": finding.fixed}] * bool(finding.fixed))

        findings = model.check(old)
        note("unchanged", rows, rows, findings)
        counts = Counter(texts=len(described), listed=0, fixed=0, unread=sum(each.unchecked for each in findings))
        counts.update("fixed" if each.fixed else "listed" for each in findings if each.stale)
        yield f"{name:12}unchanged {dict(counts)}"

        counts = Counter()
        for seed in range(2):  # any cell, and then one that the text quotes

            def may_change(row: Row, field: str, value: str) -> bool:
                is_short = all(0 < len(each.strip()) <= LONGEST_CELL for each in (value, row[field]))
                is_structure = field == "Handle" or re.fullmatch(r"Option\d Name", field)
                return is_short and not is_structure and (not seed or quotes(row[column], row[field]))  # noqa: B023

            changed, fields = with_changes(rows, column, seed, may_change)
            findings = model.check(write(scratch / "new.csv", changed), since=old)
            note("since", changed, rows, findings)
            for index, finding in enumerate(findings):
                if not (field := fields.get(index)):
                    counts["alarms on unchanged rows"] += bool(finding.stale)
                elif quotes(rows[index][column], rows[index][field]):
                    counts.update(
                        quoting=1, found=bool(finding.stale), fixed=bool(finding.fixed), unpaired=finding.unchecked
                    )
                else:
                    counts.update(
                        {"others": 1, "others found": bool(finding.stale), "others fixed": bool(finding.fixed)}
                    )
        yield f"{name:12}--since   {dict(counts)}"


def _run(*arguments: object) -> tuple[float, float]:
    """The seconds and the megabytes of one command."""
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True); "
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    command = [sys.executable, "-c", measure, sys.executable, "-m", "t2t", *map(str, arguments)]
    peak = int(subprocess.run(command, capture_output=True, check=True).stdout)
    return time.perf_counter() - start, peak / 1024


def speed(styles: Any, train: Train, scratch: Path, sizes: Collection[int] = (25_000, 100_000)) -> Iterator[str]:
    """Whole commands on bags, of which a fifth have changed. Each is the best of three, run in turn."""
    style = styles.STYLES["bags"]
    model = train(list(styles.sheet(style, 30)))
    for size in sizes:
        rows = list(styles.sheet(style, size, 5, 0))
        old = write(scratch / "old.csv", rows)
        new = write(
            scratch / "new.csv", with_changes(rows, "description", 0, lambda row, x, value: value and row[x])[0]
        )
        empty = write(scratch / "empty.csv", [row | {"description": ""} for row in rows])
        commands = {
            "--fill": ("generate", model, empty, "--fill", "--out", scratch / "out.csv"),
            "--since": ("check", model, new, "--since", old),
            "--since --fix": ("check", model, new, "--since", old, "--fix", "--out", scratch / "out.csv"),
        }
        runs = [{name: _run(*command) for name, command in commands.items()} for _ in range(3)]
        best = {name: min(run[name] for run in runs) for name in commands}
        for name, (seconds, megabytes) in best.items():
            yield f"{size} rows, {name:14}{seconds:6.1f} s, {seconds / best['--fill'][0]:.1f} times, {megabytes:.0f} MB"
